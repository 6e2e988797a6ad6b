// These are mid-tones, which read on light and dark alike, so that a canvas needs no theme.

import { highest } from './arrays.js';
import { Census } from './census.js';

const PALETTE = (
  '#3b7ddd #e8833a #2fa878 #d9536f #9a6fd8 #21a7bd #c2a22b #d873bd #7a9a2e #a9714b #6470c9 ' +
  '#e2624a #4f9d9a #b5539c #8c8c3a #7b6fa8 #c76b2b'
).split(' ');
export const GREY = '#8a929e';
export const LIVE_COLOUR = PALETTE[0];
export const UNMATCHED_COLOUR = `${GREY}59`;
export const FREE_COLOUR = `${GREY}30`;
export const STRANDED_COLOUR = '#e8993a38';
const LEADING_TAGS = 9;

/** Blue and orange mean live and stranded bytes wherever policies are shown. @param {number} place */
export function policyColour(place) {
  return PALETTE[2 + (place % (PALETTE.length - 2))];
}

/** A colour for each of the tags that hold the most, over the whole run or at its peak. */
export class TagColours {
  /**
   * @param {import('./filter.js').Filter} filter
   * @param {TagColours} [usual] A tag keeps the colour that it has there.
   */
  constructor(filter, usual) {
    const { trace } = filter;
    const areas = new Float64Array(trace.origins.length);
    trace.bytes.forEach((bytes, request) => {
      const moments = filter.requests[request] * (trace.last[request] - trace.first[request]);
      areas[trace.origin[request]] += bytes * moments;
    });
    trace.sums.origin.forEach((origin, row) => {
      const moments = filter.origins[origin] * (trace.momentCount - trace.sums.moment[row]);
      areas[origin] += trace.sums.bytes[row] * moments;
    });
    const wholeArea = areas.reduce((sum, area) => sum + area, 0);
    const peak = new Census(filter, filter.peakBetween(0, trace.momentCount - 1));

    const families = new Set(
      trace.origins.filter((_, at) => areas[at] > 0).map(({ family }) => family),
    );
    /** Within one family, each tag gets a colour of its own. @type {'tag' | 'family'} */
    this.kind = families.size > 1 ? 'family' : 'tag';

    /** @type {Map<string, number>} */
    const weights = new Map();
    /** @type {(origin: number, weight: number) => void} */
    const weigh = (origin, weight) => {
      const tag = trace.origins[origin][this.kind];
      if (weight > 0) weights.set(tag, (weights.get(tag) ?? 0) + weight);
    };
    for (const [origin, area] of areas.entries()) weigh(origin, area / wholeArea);
    for (const { origin, bytes } of peak.shares) weigh(origin, bytes / peak.total.bytes);

    this.leading = highest([...weights], LEADING_TAGS, ([, weight]) => weight).map(([tag]) => tag);
    this.hasOthers = weights.size > this.leading.length;
    const kept = this.leading.map((tag) =>
      usual?.leading.includes(tag) ? usual.of(tag) : undefined,
    );
    const free = PALETTE.filter((colour) => !kept.includes(colour));
    /** @type {Map<string, string>} */
    this.byTag = new Map(this.leading.map((tag, at) => [tag, kept[at] ?? free.shift() ?? GREY]));
    this.byOrigin = trace.origins.map((origin) => this.of(origin[this.kind]));
    for (const [place, { tag }] of trace.origins.entries())
      this.byTag.set(tag, this.byOrigin[place]);
  }

  /** @param {string} tag */
  of(tag) {
    return this.byTag.get(tag) ?? GREY;
  }
}
