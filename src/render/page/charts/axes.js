import { svg } from '../dom.js';
import { formatNumber, KB, MB } from '../format.js';

export const HAS_D3 = 'd3' in globalThis;
export const NO_D3 =
  'This chart needs D3, which this build of vkpool lacks. Build it with node-d3 installed.';

/** The plot of every chart starts here, so that their events line up. */
export const AXIS_WIDTH = 68;

/** Sizes up the left side, with lines across `width`. @param {d3.Scale} scale @param {number} width */
export function sizeAxis(scale, width) {
  const [low, high] = scale.domain();
  const [unit, name] = high >= MB ? [MB, 'MB'] : high >= KB ? [KB, 'KB'] : [1, 'B'];
  const count = Math.max(Math.abs(scale(low) - scale(high)) / 45, 2);
  const values = d3
    .ticks(low / unit, high / unit, count)
    .filter((value) => unit > 1 || Number.isInteger(value));
  const digits = Math.min(
    Math.max(-Math.floor(Math.log10(values[1] - values[0]) + 1e-9) || 0, 0),
    4,
  );
  const group = svg('g', { class: 'axis grid', transform: `translate(${AXIS_WIDTH})` });
  d3.select(group).call(
    d3
      .axisLeft(scale)
      .tickValues(values.map((value) => value * unit))
      .tickFormat((bytes) => `${formatNumber(bytes / unit, digits)} ${name}`)
      .tickSize(-width),
  );
  return group;
}

/**
 * @param {d3.Scale} scale @param {number} y @param {number[]} values
 * @param {(value: number) => string} format
 */
export function bottomAxis(scale, y, values, format) {
  const group = svg('g', { class: 'axis', transform: `translate(0,${y})` });
  d3.select(group).call(
    d3.axisBottom(scale).tickValues(values).tickFormat(format).tickSizeOuter(0),
  );
  return group;
}

/** @param {d3.Scale} scale @param {number} y */
export function timeAxis(scale, y) {
  const [low, high] = scale.domain();
  const labelWidth = Math.max(formatNumber(low).length, formatNumber(high).length) * 7;
  const values = d3
    .ticks(low, high, Math.max((scale(high) - scale(low)) / (labelWidth * 1.5 + 40), 2))
    .filter((time) => Number.isInteger(time) && scale(time) + labelWidth / 2 < scale(high) + 10);
  return bottomAxis(scale, y, values, (time) => formatNumber(time));
}
