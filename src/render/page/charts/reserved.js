// What each policy holds over time, above what is live.

import { button, fill, html, swatch } from '../dom.js';
import { capitalise, formatSize } from '../format.js';
import { remembered } from '../model/arrays.js';
import { LIVE_COLOUR, policyColour } from '../model/colours.js';
import { selection } from '../selection.js';
import { followPointer, showTooltip } from '../tooltip.js';
import { pickMoment } from './gestures.js';
import { TimePlot } from './time_plot.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {import('../model/replay.js').Replay} Replay */

/** The guides of some replays, each once. @param {Replay[]} replays */
export function guidesOf(replays) {
  const guides = replays.flatMap((replay) => replay.data.guides);
  return [...new Map(guides.map((guide) => [guide.label + guide.bytes, guide])).values()];
}

/** Many lines hide each other, so a long list starts with only the two sides. @param {Scene} scene */
function chartedReplays({ view, parts, sides }) {
  const MOST_LINES = 4;
  const named = parts.lines?.split('-');
  return view.replays.filter((replay, place) => {
    if (named) return named.includes(String(place));
    return view.replays.length <= MOST_LINES || sides.includes(replay);
  });
}

/** @param {Replay} replay @param {number} moment */
function describeReserved(replay, moment) {
  const bytes = replay.reservedAt(moment);
  return bytes === undefined ? 'failed' : formatSize(bytes);
}

export class ReservedOverTime {
  constructor() {
    const title = 'Live and reserved memory';
    this.plot = new TimePlot(title);
    this.legend = html('div', { class: 'legend' });
    this.element = html('div', { class: 'card wide', 'data-panel': 'reserved' }, [
      html('h3', {}, title),
      this.plot.element,
      this.legend,
    ]);
    this.drawn = remembered();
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
    const { view, moment } = scene;
    const charted = chartedReplays(scene);
    const keys = [scene.from, scene.to, scene.sides, scene.parts.lines, layout];
    this.drawn(keys, () => this.draw(scene, charted));
    this.plot.follow(scene);

    /** @type {(replays: Replay[]) => void} */
    const chart = (replays) => {
      const places = replays.map((replay) => view.replays.indexOf(replay));
      selection.pick({ lines: places.join('-') || 'none' }, true);
    };
    const toggles = view.replays.map((replay, place) => {
      const isOn = charted.includes(replay);
      const others = charted.filter((other) => other !== replay);
      const toggle = button(
        [swatch(policyColour(place)), replay.name],
        () => chart(isOn ? others : [...others, replay]),
        { 'aria-pressed': String(isOn), class: 'bare' },
      );
      return html('span', {}, toggle, isOn && html('small', {}, describeReserved(replay, moment)));
    });
    const live = html('small', {}, formatSize(view.everything.totals[moment]));
    fill(
      this.legend,
      html('span', {}, swatch(LIVE_COLOUR), 'live', live),
      toggles,
      charted.length < view.replays.length &&
        button(`Chart all ${view.replays.length}`, () => chart(view.replays)),
    );
  }

  /** @param {Scene} scene @param {Replay[]} charted */
  draw(scene, charted) {
    const { view, trace } = scene;
    const { plot } = this;
    const { firsts, moments } = plot.layOut(scene, view.everything);
    const live = moments.map((moment) => view.everything.totals[moment]);
    const lines = charted.map((replay) =>
      firsts
        .slice(0, -1)
        .filter((first) => first < replay.end)
        .map((first, column) => replay.mostReserved(first, firsts[column + 1])),
    );
    const most = Math.max(...[live, ...lines].map((values) => Math.max(...values)), 1);
    // A limit far above would flatten the lines, unless it is what a policy ran into.
    const hasFailed = charted.some((replay) => replay.data.failure);
    const guides = guidesOf(scene.sides).filter(({ bytes }) => hasFailed || bytes <= 2 * most);
    plot.y.domain([0, 1.12 * Math.max(most, ...guides.map(({ bytes }) => bytes))]);
    // The program's own allocator is often one of the policies, whose line it would hide.
    const shapes = charted.map((replay, place) =>
      plot.line(
        lines[place],
        trace.timeOf(replay.end),
        policyColour(view.replays.indexOf(replay)),
        !replay.data.isPlaced,
      ),
    );
    if (charted[0]?.data.isPlaced === false) shapes.reverse();
    plot.draw(scene, [plot.area([], live, `${LIVE_COLOUR}55`), ...shapes], guides);
  }

  /** @param {MouseEvent} pointer */
  describe(pointer) {
    const { scene, samples } = this.plot;
    if (!scene || !samples) return;
    const { view, trace } = scene;
    const moment = samples.moments[this.plot.columnAt(pointer)];
    /** @type {import('../tooltip.js').TooltipRow[]} */
    const rows = chartedReplays(scene).map((replay) => [
      replay.name,
      describeReserved(replay, moment),
      policyColour(view.replays.indexOf(replay)),
    ]);
    showTooltip(pointer, capitalise(trace.describeTime(trace.timeOf(moment))), [
      ['live', formatSize(view.everything.totals[moment]), LIVE_COLOUR],
      ...rows,
    ]);
  }
}
