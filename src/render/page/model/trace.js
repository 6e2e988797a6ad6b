// A trace as the page holds it. A moment is a place among the times that can be picked, and a
// request is a place among those that the page kept.

import { formatCounted } from '../format.js';
import { accumulate, clamp, countBelow, lastAtMost, numbersOf, placesWhere } from './arrays.js';

/**
 * @typedef {object} Origin Who made a request.
 * @property {string} tag
 * @property {string} family The tag, with a * for each number if many tags differ only in those.
 * @property {string} line
 * @property {string} role
 * @property {string} module
 * @property {Stack} stack
 * @property {boolean} leaks
 * @property {boolean} isFolded True if it stands for many small origins.
 */
/** @typedef {{frames: string[], commonFrames: number}} Stack The innermost frame is first. */
/** @typedef {{count: number, bytes: number}} Amount */
/** @typedef {Amount & {origin: number}} OriginShare */

export const UNKNOWN = 'unknown';

/** A renderer names each texture, and its textures matter only together. @param {Origin[]} origins */
function findFamilies(origins) {
  const LEAST_FAMILY = 10;
  const tags = [...new Set(origins.map(({ tag }) => tag))];
  const patterns = new Map(tags.map((tag) => [tag, tag.replace(/\d+/g, '*')]));
  /** @type {Map<string, number>} */
  const sizes = new Map();
  for (const pattern of patterns.values()) sizes.set(pattern, (sizes.get(pattern) ?? 0) + 1);
  for (const origin of origins) {
    const pattern = patterns.get(origin.tag) ?? '';
    if ((sizes.get(pattern) ?? 0) >= LEAST_FAMILY) origin.family = pattern;
  }
}

export class Trace {
  /** @param {TracePack} pack */
  constructor(pack) {
    const { texts, requests, sums, phases } = pack;
    this.unit = pack.unit;
    this.start = pack.start;
    this.end = pack.end;
    this.isWhole = pack.isWhole;
    this.requestCount = pack.requestCount;
    this.certainRequests = pack.certainRequests;
    this.texts = texts;
    this.times = pack.moments.values.length > 0 ? numbersOf(pack.moments) : null;
    this.momentCount = this.times?.length ?? pack.end;

    const stacks = pack.stacks.map(([frames, commonFrames]) => ({
      frames: frames.map((frame) => texts[frame]),
      commonFrames,
    }));
    /** @type {Origin[]} */
    this.origins = pack.origins.map(([tag, stack, line, role, module, leaks, isFolded]) => ({
      tag: texts[tag],
      family: texts[tag],
      line: texts[line] || UNKNOWN,
      role: texts[role] || UNKNOWN,
      module: texts[module] || UNKNOWN,
      stack: stacks[stack],
      leaks: leaks === 1,
      isFolded: isFolded === 1,
    }));
    findFamilies(this.origins);
    this.shapeNames = numbersOf(pack.shapes.name);
    this.shapeBytes = numbersOf(pack.shapes.bytes);

    this.number = numbersOf(requests.number);
    this.id = numbersOf(requests.id);
    this.origin = new Uint32Array(numbersOf(requests.origin));
    this.shape = new Uint32Array(numbersOf(requests.shape));
    this.bytes = this.number.map((_, request) => this.shapeBytes[this.shape[request]]);
    this.born = numbersOf(requests.born);
    this.ended = numbersOf(requests.life).map((life, request) =>
      life === 0 ? pack.end : this.born[request] + life,
    );
    this.usedFor = numbersOf(requests.usedFor);
    /** A request is live from its `first` moment until just before its `last`. */
    this.first = this.momentsFrom(this.born);
    this.last = this.momentsFrom(this.ended);

    this.sums = {
      moment: numbersOf(sums.moment),
      origin: new Uint32Array(numbersOf(sums.origin)),
      count: numbersOf(sums.count),
      bytes: numbersOf(sums.bytes),
    };
    this.phases = {
      start: numbersOf(phases.start),
      length: numbersOf(phases.length),
      name: numbersOf(phases.name),
    };
  }

  /** Also takes the moment after the last. @param {number} moment */
  timeOf(moment) {
    return this.times ? (this.times[moment] ?? this.end) : moment;
  }

  /** The first moment that is not before each time. @param {Float64Array} times */
  momentsFrom(times) {
    const moments = this.times;
    if (!moments) return new Uint32Array(times);
    const found = new Uint32Array(times.length);
    // Neighbours often share their moment, which saves the search.
    for (let place = 0, moment = 0; place < times.length; place++) {
      const time = times[place];
      if (!(moments[moment] >= time && moments[moment - 1] < time))
        moment = countBelow(moments, time);
      found[place] = moment;
    }
    return found;
  }

  /** The moment that stands for a time. @param {number} time */
  momentFor(time) {
    const inside = clamp(time, this.start, this.end - 1);
    if (!this.times) return Math.floor(inside);
    const before = Math.max(lastAtMost(this.times, inside), 0);
    const isNextNearer = this.times[before + 1] - inside < inside - this.times[before];
    return !this.isWhole && isNextNearer ? before + 1 : before;
  }

  /** The requests that are live at any moment of a range. @param {number} from @param {number} to */
  liveBetween(from, to) {
    const { last } = this;
    return placesWhere(countBelow(this.first, to + 1), (request) => last[request] > from);
  }

  /** What each origin has live at a moment besides the kept requests. @param {number} moment */
  summedAt(moment) {
    const { origin, count, bytes } = this.sums;
    const counts = new Float64Array(this.origins.length);
    const sizes = new Float64Array(this.origins.length);
    const rows = countBelow(this.sums.moment, moment + 1);
    for (let row = 0; row < rows; row++) {
      counts[origin[row]] += count[row];
      sizes[origin[row]] += bytes[row];
    }
    return { counts, sizes };
  }

  /**
   * The live bytes of each group at each of some moments.
   * @param {import('./filter.js').Filter} filter
   * @param {(origin: number) => number} groupOf @param {number} groups
   * @param {(moment: number) => number} placeOf The place of the first wanted moment from this one.
   * @param {number} places
   * @returns {Float64Array[]}
   */
  series(filter, groupOf, groups, placeOf, places) {
    const steps = Array.from({ length: groups }, () => new Float64Array(places + 1));
    const { first, last, bytes, origin, sums } = this;
    const stepsByOrigin = this.origins.map((_, each) => steps[groupOf(each)]);
    for (let request = 0; request < first.length; request++) {
      if (!filter.requests[request]) continue;
      const own = stepsByOrigin[origin[request]];
      own[placeOf(first[request])] += bytes[request];
      own[placeOf(last[request])] -= bytes[request];
    }
    for (let row = 0; row < sums.moment.length; row++) {
      if (filter.origins[sums.origin[row]]) {
        stepsByOrigin[sums.origin[row]][placeOf(sums.moment[row])] += sums.bytes[row];
      }
    }
    return steps.map((own) => accumulate(own).subarray(0, places));
  }

  /** The place of the phase that holds a time, or -1. @param {number} time */
  phaseAt(time) {
    const phase = lastAtMost(this.phases.start, time);
    return time < this.phases.start[phase] + this.phases.length[phase] ? phase : -1;
  }

  /** @param {number} phase */
  phaseName(phase) {
    return phase < 0 ? '' : this.texts[this.phases.name[phase]];
  }

  /** Returns text such as "event 12, in 'step 1'". @param {number} time */
  describeTime(time) {
    const phase = this.phaseName(this.phaseAt(time));
    return `${this.unit} ${time}${phase && `, in '${phase}'`}`;
  }

  /** @param {number} request */
  idOf(request) {
    const id = this.id[request];
    return id < 0 ? this.texts[-1 - id] : String(id);
  }

  /** @param {number} request */
  originOf(request) {
    return this.origins[this.origin[request]];
  }

  /** @param {number} shape */
  shapeName(shape) {
    return this.texts[this.shapeNames[shape]] || formatCounted(this.shapeBytes[shape], 'byte');
  }

  /** The request with this number in the whole trace, or -1. @param {number} number */
  requestNumbered(number) {
    const request = countBelow(this.number, number);
    return this.number[request] === number ? request : -1;
  }
}
