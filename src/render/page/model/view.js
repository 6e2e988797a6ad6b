// One trace on one device, and what a selection means for it.

import { FILTER_PARTS } from '../selection.js';
import { clamp, remembered, unpack } from './arrays.js';
import { Census } from './census.js';
import { TagColours } from './colours.js';
import { Filter } from './filter.js';
import { Replay } from './replay.js';
import { Trace } from './trace.js';

/**
 * @typedef {object} Scene All that the panels draw. A member is a new object only when it changes.
 * @property {View} view
 * @property {Trace} trace
 * @property {import('../selection.js').Chosen} parts
 * @property {number} moment
 * @property {number} time The time that is shown for the moment.
 * @property {number} askedTime It differs from `time` if the page lacks that one.
 * @property {number} from The first moment of the range.
 * @property {number} to The last moment of the range.
 * @property {Filter} filter
 * @property {TagColours} colours
 * @property {Census} census
 * @property {number} request The picked request, or -1.
 * @property {Replay[]} sides The one or two replays that are side by side.
 */

/** @param {string | undefined} text */
function wholeNumber(text) {
  return /^-?\d+$/.test(text ?? '') ? Number(text) : undefined;
}

export class View {
  /** @param {ViewData} data */
  static async open(data) {
    const [trace, ...replays] = await Promise.all(
      [data, ...data.replays].map(({ pack }) => unpack(pack)),
    );
    return new View(data, new Trace(JSON.parse(trace)), replays);
  }

  /** @param {ViewData} data @param {Trace} trace @param {string[]} replayTexts */
  constructor(data, trace, replayTexts) {
    this.data = data;
    this.name = data.name;
    this.trace = trace;
    this.replays = data.replays.map((each, place) => new Replay(each, replayTexts[place], trace));
    this.everything = new Filter(trace, {});
    this.usualColours = new TagColours(this.everything);
    this.peak = this.everything.peakBetween(0, trace.momentCount - 1);
    this.known = { filter: remembered(), census: remembered(), sides: remembered() };
  }

  /** The page opens at the first of these. @param {Replay[]} sides @returns {Landmark[]} */
  landmarks(sides) {
    const { data, trace } = this;
    /** @type {(side: Replay | undefined) => Landmark[]} */
    const troublesOf = (side) => {
      if (!side) return [];
      const { failure, landmarks } = side.data;
      return failure
        ? [{ label: `Failure of ${side.name}`, event: failure.event }, ...landmarks]
        : landmarks;
    };
    const footprints = sides.flatMap(({ name, data: { peakEvent } }) =>
      peakEvent === null || data.isPlan ? [] : [{ label: `Peak of ${name}`, event: peakEvent }],
    );
    const all = [
      ...data.landmarks,
      ...troublesOf(sides[0]),
      ...(data.refusal ? [data.refusal] : []),
      { label: 'Live peak', event: trace.timeOf(this.peak) },
      ...troublesOf(sides[1]),
      ...footprints,
      { label: 'End', event: trace.timeOf(trace.momentCount - 1) },
    ];
    return all.filter(({ label }, place) => all.findIndex((one) => one.label === label) === place);
  }

  /** @param {import('../selection.js').Chosen} parts */
  sidesFor(parts) {
    const { replays, data } = this;
    const named = (/** @type {string | undefined} */ name) =>
      replays.find((replay) => replay.name === name);
    const first = named(parts.policy) ?? replays[data.policy];
    const second = [
      named(parts.versus),
      replays[data.versus],
      replays[data.policy],
      ...replays,
    ].find((replay) => replay && replay !== first);
    return this.known.sides([first, second], () => [first, second].filter((side) => !!side));
  }

  /** @param {import('../selection.js').Chosen} parts @returns {Scene} */
  scene(parts) {
    const { trace, known } = this;
    const sides = this.sidesFor(parts);
    const [filter, colours] = known.filter(
      FILTER_PARTS.map((part) => parts[part]),
      () => {
        const own = FILTER_PARTS.some((part) => parts[part]) ? new Filter(trace, parts) : null;
        return own?.isActive
          ? /** @type {const} */ ([own, new TagColours(own, this.usualColours)])
          : /** @type {const} */ ([this.everything, this.usualColours]);
      },
    );

    // A run that failed early would be a sliver of the whole trace.
    const failure = sides[0]?.data.failure?.event;
    const usualEnd = failure === undefined ? trace.end : Math.ceil(failure * 1.15) + 1;
    const ends = [wholeNumber(parts.from) ?? trace.start, wholeNumber(parts.to) ?? usualEnd];
    let [from, to] = ends.map((time) => trace.momentFor(time)).sort((a, b) => a - b);

    const request = trace.requestNumbered(wholeNumber(parts.request) ?? -1);
    let askedTime = wholeNumber(parts.at);
    if (askedTime === undefined) {
      askedTime = this.landmarks(sides)[0].event;
      const opening = trace.momentFor(askedTime);
      if (request >= 0 && (opening < trace.first[request] || opening >= trace.last[request])) {
        askedTime = trace.timeOf(trace.first[request]);
      }
      const usual = trace.momentFor(askedTime);
      const isOutside = usual < from || usual > to;
      if (isOutside || (filter.isActive && request < 0 && filter.totals[usual] === 0)) {
        const peak = filter.peakBetween(from, to);
        if (isOutside || filter.totals[peak] > 0) askedTime = trace.timeOf(peak);
      }
    }
    const moment = trace.momentFor(askedTime);
    if (moment < from || moment > to) [from, to] = [0, trace.momentCount - 1];
    const time = trace.isWhole
      ? clamp(askedTime, trace.start, trace.end - 1)
      : trace.timeOf(moment);
    const census = known.census([filter, moment], () => new Census(filter, moment));
    return {
      view: this,
      trace,
      parts,
      moment,
      time,
      askedTime,
      from,
      to,
      filter,
      colours,
      census,
      request,
      sides,
    };
  }
}
