// Footprint against reuse.

import { copyable } from '../document/copy.js';
import { fill, html, note, svg } from '../dom.js';
import { formatCounted, formatNumber, formatPercent, formatSize } from '../format.js';
import { remembered } from '../model/arrays.js';
import { selection } from '../selection.js';
import { followPointer, hideTooltip, showTooltip } from '../tooltip.js';
import { AXIS_WIDTH, bottomAxis, sizeAxis } from './axes.js';

/** @typedef {{left: number, top: number, right: number, bottom: number}} Area */
/** @typedef {{x: number, y: number, points: ScatterPoint[]}} Spot Points in one place, best first. */

const SCATTER_LETTER = 7.2;

/** Pools differ in the last percent, so the axis counts the nines. @param {number} reuse */
function nines(reuse) {
  return -Math.log10(Math.max(1 - reuse, 1e-6));
}

/** @param {Area} a @param {Area} b */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/**
 * The free area nearest to a spot, or undefined if the chart is full.
 * @param {Spot} spot @param {number} width @param {Area} frame @param {Area[]} taken
 */
function placeLabel({ x, y }, width, frame, taken) {
  for (let distance = 12; distance < 400; distance += 7) {
    for (const turn of [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4]) {
      const [across, down] = [Math.cos((turn * Math.PI) / 6), Math.sin((turn * Math.PI) / 6)];
      const left =
        x + across * distance + ((Math.max(Math.min(across * 2, 1), -1) - 1) * width) / 2;
      const top = y + down * (distance + 6) - 8;
      const area = { left, top, right: left + width, bottom: top + 16 };
      const isInside =
        left >= frame.left &&
        area.right <= frame.right &&
        top >= frame.top &&
        area.bottom <= frame.bottom;
      if (isInside && !taken.some((other) => overlap(area, other))) return area;
    }
  }
  return undefined;
}

export class ScatterChart {
  /** @param {ScatterData} data */
  constructor(data) {
    this.data = data;
    this.picture = svg('svg', { 'aria-hidden': 'true' });
    this.ring = svg('circle', { class: 'ring', r: 10 });
    this.plot = html(
      'div',
      {
        class: 'plot scatter',
        tabindex: 0,
        role: 'slider',
        'aria-label': `Point in: ${data.bytesTitle} against ${data.reuseTitle}`,
        'aria-valuemin': 0,
      },
      this.picture,
    );
    this.details = html('div', { class: 'picked-point' });
    const hint = html('span', { class: 'hint' }, 'Pick a point, or step with the arrow keys.');
    this.element = html('div', { 'data-panel': 'scatter' }, [
      this.plot,
      this.details,
      note(
        'Lower and further right is better. No other beats a filled point on both counts. ',
        hint,
      ),
    ]);
    /** @type {Spot[]} */
    this.spots = [];
    this.place = 0;
    this.drawn = remembered();
    followPointer(
      this.plot,
      (pointer) => {
        const point = this.nearest(pointer);
        if (point) showTooltip(pointer, point.name, this.figuresOf(point));
        else hideTooltip();
      },
      (pointer) => {
        const point = this.nearest(pointer);
        if (point) selection.pick({ policy: point.name });
      },
    );
    this.plot.addEventListener('keydown', (press) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[press.key];
      const next = step && this.spots[this.place + step];
      if (step) press.preventDefault();
      if (next) selection.pick({ policy: next.points[0].name }, true);
    });
  }

  /** @param {ScatterPoint} point @returns {import('../tooltip.js').TooltipRow[]} */
  figuresOf({ bytes, reuse }) {
    return [
      [this.data.bytesTitle, formatSize(bytes)],
      [this.data.reuseTitle, formatPercent(reuse)],
    ];
  }

  /** @param {MouseEvent} pointer */
  nearest(pointer) {
    const { left, top } = this.plot.getBoundingClientRect();
    let best;
    let reach = 24;
    for (const { x, y, points } of this.spots) {
      const distance = Math.hypot(left + x - pointer.clientX, top + y - pointer.clientY);
      // Of points that nearly cover each other, the unbeaten one is drawn on top.
      const weighed = distance + (points[0].isUnbeaten ? 0 : 3);
      if (weighed < reach) [best, reach] = [points[0], weighed];
    }
    return best;
  }

  /** @param {Layout} layout */
  update(layout) {
    this.drawn([layout], () => this.draw());
    const { points } = this.data;
    const picked =
      points.find(({ name }) => name === selection.parts.policy) ??
      points.find(({ isRecommended }) => isRecommended) ??
      points[0];
    this.place = this.spots.findIndex((spot) => spot.points.includes(picked));
    const spot = this.spots[this.place];
    this.ring.setAttribute('transform', `translate(${spot.x},${spot.y})`);
    const figures = this.figuresOf(picked).map((row) => row.join(' '));
    this.plot.ariaValueMax = String(this.spots.length - 1);
    this.plot.ariaValueNow = String(this.place);
    this.plot.ariaValueText = `${picked.name}: ${figures.join(', ')}`;
    const equals = spot.points.length - 1;
    fill(
      this.details,
      picked.option ? copyable(picked.option) : html('b', {}, picked.name),
      ` ${figures.join(', ')}`,
      equals > 0 && `; ${formatCounted(equals, 'other')} in the same place`,
    );
  }

  draw() {
    const { points, floor, wantedReuse, isCloseUp, bytesTitle, reuseTitle } = this.data;
    const { clientWidth, clientHeight } = this.plot;
    const frame = { left: AXIS_WIDTH, top: 20, right: clientWidth - 4, bottom: clientHeight - 40 };
    const reuses = [...points.map(({ reuse }) => reuse), ...(wantedReuse > 0 ? [wantedReuse] : [])];
    const lastNine = Math.max(Math.ceil(nines(Math.max(...reuses)) + 0.05), 1);
    const firstNine = isCloseUp
      ? Math.min(Math.floor(nines(Math.min(...reuses))), lastNine - 1)
      : 0;
    const x = d3
      .scaleLinear()
      .domain([firstNine, lastNine])
      .range([frame.left + 12, frame.right - 28]);
    const most = Math.max(floor, ...points.map(({ bytes }) => bytes), 1);
    const lowest = isCloseUp ? Math.max(floor - (most - floor) * 0.15 - floor * 0.01, 0) : 0;
    const y = d3
      .scaleLinear()
      .domain([lowest, most + (most - lowest) * 0.1])
      .range([frame.bottom, frame.top]);

    /** @type {Map<string, Spot>} */
    const spots = new Map();
    const rank = (/** @type {ScatterPoint} */ point) =>
      +point.isRecommended * 2 + +point.isUnbeaten;
    for (const point of [...points].sort((a, b) => rank(b) - rank(a))) {
      const spot = { x: x(nines(point.reuse)), y: y(point.bytes), points: [point] };
      const key = `${point.reuse} ${point.bytes}`;
      if (!spots.get(key)?.points.push(point)) spots.set(key, spot);
    }
    const byRank = [...spots.values()];
    this.spots = [...byRank].sort((a, b) => a.x - b.x || a.y - b.y);

    const stride = Math.ceil(((lastNine - firstNine) * 60) / (frame.right - frame.left));
    const ticks = d3
      .ticks(firstNine, lastNine, 12)
      .filter((nine) => (nine - firstNine) % stride === 0);
    const percent = (/** @type {number} */ nine) =>
      `${formatNumber(100 - 100 * 10 ** -nine, Math.min(Math.max(nine - 2, 0), 4))}%`;
    const front = this.spots.filter((spot) => spot.points[0].isUnbeaten);
    const floorText = {
      left: frame.left + 4,
      top: y(floor) + 1,
      right: frame.left + 110,
      bottom: y(floor) + 16,
    };
    fill(this.picture, [
      sizeAxis(y, frame.right - frame.left),
      bottomAxis(x, frame.bottom, ticks, percent),
      svg('text', { x: 0, y: 11 }, bytesTitle),
      svg(
        'text',
        { x: frame.right, y: clientHeight - 5, 'text-anchor': 'end' },
        `${reuseTitle}, on a scale of nines`,
      ),
      svg('path', { class: 'guide', d: `M${frame.left} ${y(floor)}H${frame.right}` }),
      svg('text', { x: floorText.left, y: floorText.bottom - 3 }, 'floor: live bytes'),
      ...(wantedReuse > 0 ? this.wantedLine(x(nines(wantedReuse)), frame) : []),
      svg('polyline', {
        class: 'front',
        points: front.map((spot) => `${spot.x},${spot.y}`).join(' '),
      }),
      ...this.labels(byRank, frame, [floorText]),
      ...byRank
        .reverse()
        .map(({ x: cx, y: cy, points: [{ label, isUnbeaten, isRecommended }] }) => {
          const looks = `dot${isUnbeaten ? ' unbeaten' : ''}${isRecommended ? ' recommended' : ''}`;
          return svg('circle', { class: looks, cx, cy, r: label ? 5 : 3.5 });
        }),
      this.ring,
    ]);
  }

  /** @param {number} x @param {Area} frame */
  wantedLine(x, frame) {
    return [
      svg('path', { class: 'guide', d: `M${x} ${frame.top}V${frame.bottom}` }),
      svg(
        'text',
        { x: Math.min(Math.max(x, 170), frame.right - 44), y: 11, 'text-anchor': 'middle' },
        'wanted reuse',
      ),
    ];
  }

  /** @param {Spot[]} spots @param {Area} frame @param {Area[]} taken */
  labels(spots, frame, taken) {
    for (const { x, y } of spots)
      taken.push({ left: x - 6, top: y - 6, right: x + 6, bottom: y + 6 });
    return spots.flatMap((spot) => {
      const names = spot.points.map(({ label }) => label).filter(Boolean);
      const text = names.length > 2 ? `${names[0]} and ${names.length - 1} more` : names.join(', ');
      const area = text && placeLabel(spot, text.length * SCATTER_LETTER, frame, taken);
      if (!area) return [];
      taken.push(area);
      const nearX = Math.min(Math.max(spot.x, area.left), area.right);
      const nearY = Math.min(Math.max(spot.y, area.top + 2), area.bottom - 2);
      const isLeft = area.right <= spot.x;
      const place = { x: isLeft ? area.right : area.left, y: area.bottom - 4 };
      return [
        svg('path', { class: 'tick', d: `M${spot.x} ${spot.y}L${nearX} ${nearY}` }),
        svg(
          'text',
          { class: 'label name', ...place, 'text-anchor': isLeft ? 'end' : 'start' },
          text,
        ),
      ];
    });
  }
}
