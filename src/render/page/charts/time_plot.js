// What every chart over time shares: its axes, the phases, the failure, and the picked moment.

import { fill, html, setAttributes, svg } from '../dom.js';
import { formatSize, shorten } from '../format.js';
import { clamp, countBelow, lastAtMost } from '../model/arrays.js';
import { AXIS_WIDTH, sizeAxis, timeAxis } from './axes.js';
import { listenForDrags, listenForKeys, pickRange } from './gestures.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {[x: number, y: number]} Point */

const PLOT_TOP = 18;
const PLOT_RIGHT = 10;
const PLOT_BOTTOM = 22;
const LETTER_WIDTH = 6.4;

/**
 * The moments that a chart draws. Each column shows one of its moments, that with the most live
 * bytes, so a column's figures belong together and no peak is lost.
 */
class Samples {
  /** @param {Scene} scene @param {import('../model/filter.js').Filter} filter @param {d3.Scale} x */
  constructor({ trace, from, to }, filter, x) {
    const COLUMN_WIDTH = 2;
    /** The first moment of each column, and then the one after the range. */
    this.firsts = [from];
    for (let left = x(trace.timeOf(from)); left < x(trace.timeOf(to + 1)); left += COLUMN_WIDTH) {
      const time = Math.ceil(x.invert(left));
      const first = trace.times ? countBelow(trace.times, time) : time;
      if (first > this.firsts[this.firsts.length - 1] && first <= to) this.firsts.push(first);
    }
    this.firsts.push(to + 1);
    this.moments = this.firsts
      .slice(1)
      .map((until, column) => filter.peakBetween(this.firsts[column], until - 1));
    this.times = this.firsts.map((first) => trace.timeOf(first));
    this.trace = trace;
  }

  /** For each moment, the first column whose moment is not before it. */
  columnsFrom() {
    const columns = new Uint16Array(this.trace.momentCount + 1);
    this.moments.forEach((moment, column) => {
      columns.fill(column + 1, moment + 1, (this.moments[column + 1] ?? columns.length) + 1);
    });
    return columns;
  }
}

export class TimePlot {
  /** @param {string} label @param {boolean} zoomsOffsets True if a drag also picks a height. */
  constructor(label, zoomsOffsets = false) {
    this.zoomsOffsets = zoomsOffsets;
    this.canvas = html('canvas');
    this.picture = svg('svg', { 'aria-hidden': 'true' });
    this.life = html('div', { class: 'life', hidden: '' });
    this.cursor = html('div', { class: 'cursor' });
    this.dragBox = html('div', { class: 'drag', hidden: '' });
    this.element = html(
      'div',
      { class: 'plot', tabindex: 0, role: 'slider', 'aria-label': `Moment in: ${label}` },
      [zoomsOffsets && this.canvas, this.picture, this.life, this.cursor, this.dragBox],
    );
    /** @type {Scene | undefined} */
    this.scene = undefined;
    /** @type {Samples | undefined} */
    this.samples = undefined;
    /** @type {{xs: number[], ys: number[] | undefined} | undefined} */
    this.dragged = undefined;
    this.x = d3.scaleLinear();
    this.y = d3.scaleLinear();
    this.width = 0;
    this.height = 0;
    this.plotWidth = 0;
    this.bottom = 0;
    listenForKeys(this);
    listenForDrags(this);
  }

  /** Fits the range to the width, and samples it.
   * @param {Scene} scene @param {import('../model/filter.js').Filter} filter */
  layOut(scene, filter) {
    const { clientWidth, clientHeight } = this.element;
    [this.width, this.height] = [clientWidth, clientHeight];
    this.plotWidth = Math.max(clientWidth - AXIS_WIDTH - PLOT_RIGHT, 1);
    this.bottom = clientHeight - PLOT_BOTTOM;
    this.x
      .domain([scene.trace.timeOf(scene.from), scene.trace.timeOf(scene.to + 1)])
      .range([AXIS_WIDTH, AXIS_WIDTH + this.plotWidth]);
    this.y.range([this.bottom, PLOT_TOP]);
    this.samples = new Samples(scene, filter, this.x);
    return this.samples;
  }

  /** Call it once `y` has its domain.
   * @param {Scene} scene @param {SVGElement[]} shapes @param {{label: string, bytes: number}[]} guides */
  draw(scene, shapes, guides = []) {
    fill(
      this.picture,
      this.phases(scene.trace),
      sizeAxis(this.y, this.plotWidth),
      shapes,
      timeAxis(this.x, this.bottom),
      this.guides(guides),
      this.failures(scene),
    );
  }

  /** Marks where the phases start, and names as many as there is room for.
   * @param {import('../model/trace.js').Trace} trace */
  phases(trace) {
    const [low, high] = this.x.domain();
    const { start, length } = trace.phases;
    const shapes = [];
    let free = AXIS_WIDTH;
    let lastTick = 0;
    for (let phase = Math.max(lastAtMost(start, low), 0); start[phase] < high; phase++) {
      const left = this.x(Math.max(start[phase], low));
      const width = this.x(Math.min(start[phase] + length[phase], high)) - left;
      if (width <= 0) continue;
      if (phase % 2 && width >= 12) {
        const height = this.bottom - PLOT_TOP;
        shapes.push(svg('rect', { class: 'phase', x: left, y: PLOT_TOP, width, height }));
      }
      const name = shorten(trace.phaseName(phase), 24);
      const nameWidth = name.length * LETTER_WIDTH + 4;
      // A name that outgrows its phase would seem to name the next. Among many narrow phases it
      // is a sample, and its tick says where it belongs.
      const isSample = start[phase] >= low && this.x(start[phase + 3]) < left + nameWidth;
      const isNamed =
        left >= free && left + nameWidth < this.x(high) && (nameWidth <= width || isSample);
      if (isNamed) {
        shapes.push(svg('text', { class: 'phase-name', x: left + 3, y: 11 }, name));
        free = left + nameWidth + (nameWidth <= width ? 0 : 30);
      }
      if (start[phase] >= low && (isNamed || left - lastTick >= 4)) {
        shapes.push(
          svg('path', { class: 'tick', d: `M${left} ${PLOT_TOP}v${isNamed ? -16 : -3}` }),
        );
        lastTick = left;
      }
    }
    return shapes;
  }

  /** @param {{label: string, bytes: number}[]} guides */
  guides(guides) {
    const [low, high] = this.y.domain();
    const shown = guides.filter(({ bytes }) => bytes >= low && bytes <= high);
    let free = 0;
    return shown
      .sort((a, b) => b.bytes - a.bytes)
      .flatMap(({ label, bytes }) => {
        const y = this.y(bytes);
        const textY = y - 4 >= free ? y - 4 : Math.max(y + 12, free);
        free = textY + 13;
        return [
          svg('path', { class: 'guide', d: `M${AXIS_WIDTH} ${y}h${this.plotWidth}` }),
          svg(
            'text',
            { class: 'label', x: AXIS_WIDTH + 4, y: textY },
            `${label} ${formatSize(bytes)}`,
          ),
        ];
      });
  }

  /** @param {Scene} scene */
  failures({ view, sides }) {
    const marks = sides.flatMap(({ name, data: { failure } }) =>
      failure ? [{ label: `${shorten(name, 20)} fails`, event: failure.event }] : [],
    );
    if (view.data.refusal) marks.push({ label: 'refused', event: view.data.refusal.event });
    const [low, high] = this.x.domain();
    return marks
      .filter(({ event }) => event >= low && event < high)
      .flatMap(({ label, event }, place) => {
        const x = this.x(event + 0.5);
        const isLeft = x + label.length * LETTER_WIDTH + 12 > this.x(high);
        const text = {
          class: 'label bad',
          x: x + (isLeft ? -6 : 6),
          y: this.bottom - 8 - 14 * place,
          'text-anchor': isLeft ? 'end' : 'start',
        };
        return [
          svg('path', { class: 'failure', d: `M${x} ${PLOT_TOP}V${this.bottom}` }),
          svg('text', text, label),
        ];
      });
  }

  /** Moves the marks of the moment and of the picked request. @param {Scene} scene */
  follow(scene) {
    this.scene = scene;
    const { trace, request, time, census } = scene;
    const [low, high] = this.x.domain();
    const xOf = (/** @type {number} */ each) => this.x(clamp(each, low, high));
    this.cursor.style.left = `${xOf(time + 0.5)}px`;
    this.life.hidden = request < 0 || trace.ended[request] <= low || trace.born[request] >= high;
    if (request >= 0) {
      this.life.style.left = `${xOf(trace.born[request])}px`;
      this.life.style.width = `${xOf(trace.ended[request]) - xOf(trace.born[request])}px`;
    }
    setAttributes(this.element, {
      'aria-valuemin': low,
      'aria-valuemax': high - 1,
      'aria-valuenow': time,
      'aria-valuetext': `${trace.describeTime(time)}: ${formatSize(census.total.bytes)} live`,
    });
  }

  /** @param {MouseEvent} pointer @returns {Point} */
  locate(pointer) {
    const { left, top } = this.element.getBoundingClientRect();
    return [pointer.clientX - left, pointer.clientY - top];
  }

  /** The column of the samples under a pointer. @param {MouseEvent} pointer */
  columnAt(pointer) {
    const times = this.samples?.times ?? [];
    return clamp(lastAtMost(times, this.x.invert(this.locate(pointer)[0])), 0, times.length - 2);
  }

  /** The moment of a column a little way from the picked one. @param {number} direction */
  momentBeside(direction) {
    const STRIDE = 150;
    const { firsts, moments } = this.samples ?? { firsts: [], moments: [] };
    const moment = this.scene?.moment ?? 0;
    const column = lastAtMost(firsts, moment) + direction * Math.ceil(moments.length / STRIDE);
    return moments[column] ?? moment + direction;
  }

  /** @param {Point} start @param {Point} end @param {boolean} mayPickHeight */
  showDrag(start, end, mayPickHeight) {
    /** @type {(axis: number, low: number, high: number) => number[]} */
    const span = (axis, low, high) =>
      [start[axis], end[axis]].map((at) => clamp(at, low, high)).sort((a, b) => a - b);
    const ys = span(1, PLOT_TOP, this.bottom);
    const picksHeight = this.zoomsOffsets && mayPickHeight && ys[1] - ys[0] > 24;
    let xs = span(0, AXIS_WIDTH, AXIS_WIDTH + this.plotWidth);
    if (picksHeight && xs[1] - xs[0] < 8) xs = [AXIS_WIDTH, AXIS_WIDTH + this.plotWidth];
    const [top, bottom] = picksHeight ? ys : [PLOT_TOP, this.bottom];
    this.dragged = xs[1] - xs[0] < 8 ? undefined : { xs, ys: picksHeight ? ys : undefined };
    this.dragBox.hidden = !this.dragged;
    this.dragBox.style.cssText = `left:${xs[0]}px;width:${xs[1] - xs[0]}px;top:${top}px;height:${bottom - top}px`;
  }

  /** @param {boolean} isWanted */
  endDrag(isWanted) {
    const { dragged, scene } = this;
    this.dragged = undefined;
    this.dragBox.hidden = true;
    if (!isWanted || !dragged || !scene) return;
    const [from, to] = dragged.xs.map((x) => scene.trace.momentFor(this.x.invert(x)));
    const offsets = dragged.ys?.map((y) => Math.round(this.y.invert(y))).reverse();
    pickRange(scene, from, Math.min(to, scene.to), offsets ? { offsets: offsets.join('-') } : {});
  }

  /** A stepped area between two values for each column.
   * @param {ArrayLike<number>} lows @param {ArrayLike<number>} highs @param {string} colour */
  area(lows, highs, colour) {
    const last = highs.length - 1;
    const shape = this.stepped(d3.area())
      .y0((_, column) => this.yOf(lows[Math.min(column, last)] ?? 0))
      .y1((_, column) => this.yOf(highs[Math.min(column, last)]));
    return svg('path', { class: 'area', fill: colour, d: shape(this.samples?.times ?? []) ?? '' });
  }

  /** A stepped line that stops at a time.
   * @param {number[]} values @param {number} end @param {string} colour
   * @param {boolean} isDashed */
  line(values, end, colour, isDashed) {
    const times = (this.samples?.times ?? []).slice(0, values.length + 1);
    const shape = this.stepped(d3.line()).y((_, column) =>
      this.yOf(values[Math.min(column, values.length - 1)]),
    );
    const d = values.length > 0 && shape(times.map((time) => Math.min(time, end)));
    return svg('path', {
      class: 'line',
      stroke: colour,
      'stroke-dasharray': isDashed ? '5 5' : 'none',
      d: d || '',
    });
  }

  /** @param {d3.Shape<number>} shape */
  stepped(shape) {
    return shape.curve(d3.curveStepAfter).x((time) => Math.round(this.x(time) * 10) / 10);
  }

  /** @param {number} bytes */
  yOf(bytes) {
    return Math.round(this.y(bytes) * 10) / 10;
  }
}
