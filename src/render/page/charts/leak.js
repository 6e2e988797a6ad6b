// The leaked bytes alone. Beside all that is live, a leak is often too thin to see.

import { html, svg } from '../dom.js';
import { capitalise, formatSize } from '../format.js';
import { remembered } from '../model/arrays.js';
import { Filter } from '../model/filter.js';
import { followPointer, showTooltip } from '../tooltip.js';
import { pickMoment } from './gestures.js';
import { TimePlot } from './time_plot.js';

export class LeakChart {
  /** @param {import('../model/trace.js').Trace} trace @param {string} slope */
  constructor(trace, slope) {
    this.filter = new Filter(trace, { search: 'is:leak' });
    this.plot = new TimePlot('The leak over time');
    this.element = html('div', { 'data-panel': 'leak' }, [
      this.plot.element,
      html('p', { class: 'faint' }, `The dashed line is the leak's slope: ${slope}.`),
    ]);
    this.drawn = remembered();
    const momentAt = (/** @type {MouseEvent} */ pointer) =>
      this.plot.samples?.moments[this.plot.columnAt(pointer)] ?? 0;
    followPointer(
      this.plot.element,
      (pointer) =>
        showTooltip(pointer, capitalise(trace.describeTime(trace.timeOf(momentAt(pointer)))), [
          ['leaked so far', formatSize(this.filter.totals[momentAt(pointer)])],
        ]),
      (pointer) => this.plot.scene && pickMoment(this.plot.scene, momentAt(pointer)),
    );
  }

  /** @param {import('../model/view.js').Scene} scene @param {Layout} layout */
  update(scene, layout) {
    this.drawn([scene.from, scene.to, scene.sides, layout], () => this.draw(scene));
    this.plot.follow(scene);
  }

  /** @param {import('../model/view.js').Scene} scene */
  draw(scene) {
    const { plot, filter } = this;
    const { trace } = scene;
    const { totals } = filter;
    const values = plot.layOut(scene, filter).moments.map((moment) => totals[moment]);
    const first = totals.findIndex((bytes) => bytes > 0);
    const last = filter.peakBetween(0, trace.momentCount - 1);
    const rise = d3
      .scaleLinear()
      .domain([trace.timeOf(first), trace.timeOf(last)])
      .range([totals[first], totals[last]]);
    const ends = [Math.max(first, scene.from), Math.min(last, scene.to)].map((moment) =>
      trace.timeOf(moment),
    );
    plot.y.domain([0, 1.06 * Math.max(...values, rise(ends[1]), 1)]);
    const points = ends.map((time) => `${plot.x(time)},${plot.y(rise(time))}`).join(' ');
    const slope = ends[0] < ends[1] ? [svg('polyline', { class: 'guide slope', points })] : [];
    plot.draw(scene, [plot.area([], values, '#d9536f'), ...slope]);
  }
}
