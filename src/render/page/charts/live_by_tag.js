// Live memory over time, stacked by tag.

import { fill, html, swatch } from '../dom.js';
import { capitalise, formatSize, shorten } from '../format.js';
import { remembered } from '../model/arrays.js';
import { GREY } from '../model/colours.js';
import { pickLink } from '../selection.js';
import { followPointer, showTooltip } from '../tooltip.js';
import { GESTURE_HINT, pickMoment } from './gestures.js';
import { TimePlot } from './time_plot.js';

/** @typedef {import('../model/view.js').Scene} Scene */

const OTHER_TAGS = 'other tags';

export class LiveByTag {
  constructor(title = 'Live memory by tag') {
    this.plot = new TimePlot(title);
    this.legend = html('div', { class: 'legend' });
    this.element = html('div', { class: 'card wide', 'data-panel': 'tags' }, [
      html('h3', {}, title),
      this.plot.element,
      this.legend,
      html('p', { class: 'faint hint' }, GESTURE_HINT),
    ]);
    this.drawn = remembered();
    /** @type {{name: string, colour: string, values: Float64Array}[]} */
    this.layers = [];
    followPointer(
      this.plot.element,
      (pointer) => this.describe(pointer),
      (pointer) => {
        const { scene, samples } = this.plot;
        if (scene && samples) pickMoment(scene, samples.moments[this.plot.columnAt(pointer)]);
      },
    );
  }

  /** @param {Scene} scene @param {Layout} layout */
  update(scene, layout) {
    this.drawn([scene.filter, scene.from, scene.to, scene.sides, layout], () => this.draw(scene));
    this.plot.follow(scene);

    const byTag = scene.census.groupedBy((origin) => origin[scene.colours.kind]);
    let others = scene.census.total.bytes;
    const keys = scene.colours.leading.map((tag) => {
      const bytes = byTag.get(tag)?.bytes ?? 0;
      others -= bytes;
      const name = [swatch(scene.colours.of(tag)), shorten(tag, 60)];
      return html('span', {}, pickLink({ tag }, ...name), html('small', {}, formatSize(bytes)));
    });
    const last = html('span', {}, swatch(GREY), OTHER_TAGS, html('small', {}, formatSize(others)));
    fill(this.legend, keys, scene.colours.hasOthers && last);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { trace, filter, colours } = scene;
    const { plot } = this;
    const samples = plot.layOut(scene, filter);
    const columns = samples.columnsFrom();
    const layerOf = (/** @type {number} */ origin) => {
      const place = colours.leading.indexOf(trace.origins[origin][colours.kind]);
      return place < 0 ? colours.leading.length : place;
    };
    const count = samples.moments.length;
    this.layers = trace
      .series(filter, layerOf, colours.leading.length + 1, (moment) => columns[moment], count)
      .map((values, place) => {
        const tag = colours.leading[place];
        return { name: tag ?? OTHER_TAGS, colour: tag ? colours.of(tag) : GREY, values };
      });

    plot.y.domain([0, 1.06 * Math.max(...samples.moments.map((at) => filter.totals[at]), 1)]);
    let below = new Float64Array(count);
    const shapes = this.layers.map(({ values, colour }) => {
      const lows = below;
      below = lows.map((low, column) => low + values[column]);
      return plot.area(lows, below, colour);
    });
    plot.draw(scene, shapes);
  }

  /** @param {MouseEvent} pointer */
  describe(pointer) {
    const { scene, samples } = this.plot;
    if (!scene || !samples) return;
    const column = this.plot.columnAt(pointer);
    const moment = samples.moments[column];
    /** @type {import('../tooltip.js').TooltipRow[]} */
    const rows = this.layers
      .filter(({ values }) => values[column] > 0)
      .map(({ name, colour, values }) => [shorten(name, 60), formatSize(values[column]), colour]);
    showTooltip(pointer, capitalise(scene.trace.describeTime(scene.trace.timeOf(moment))), [
      [
        scene.filter.isActive ? 'live and matching' : 'live',
        formatSize(scene.filter.totals[moment]),
      ],
      ...rows.reverse(),
    ]);
  }
}
