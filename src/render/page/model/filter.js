// The requests that the selection narrows the page to.

import { OWNER_PARTS } from '../selection.js';
import { searchTerms } from './search.js';
import { UNKNOWN } from './trace.js';

/** @typedef {import('./trace.js').Trace} Trace */
/** @typedef {import('./trace.js').Origin} Origin */

/** The boxes above an origin's requests in the flame graph, outermost first. @param {Origin} origin */
export function pathOf({ stack, role, module, tag, family }) {
  const tags = family === tag ? [tag] : [family, tag];
  if (stack.frames.length > 0)
    return [...stack.frames.slice(stack.commonFrames).reverse(), ...tags];
  return [...[role, ...module.split('.')].filter((name) => name !== UNKNOWN), ...tags];
}

/**
 * The path that the part `frames` names, as an origin and a depth.
 * @param {Trace} trace @param {string | undefined} frames
 */
export function pathNamed(trace, frames) {
  const [origin, depth] = (frames ?? '').split('-').map((number) => Number.parseInt(number, 10));
  return trace.origins[origin] ? pathOf(trace.origins[origin]).slice(0, depth) : [];
}

export class Filter {
  /** @param {Trace} trace @param {import('../selection.js').Chosen} parts */
  constructor(trace, parts) {
    this.trace = trace;
    const terms = searchTerms(trace, parts.search ?? '');
    for (const part of OWNER_PARTS) {
      const name = parts[part];
      if (name === undefined) continue;
      if (part === 'shape') terms.push({ shape: (shape) => trace.shapeName(shape) === name });
      else if (part === 'tag')
        terms.push({ origin: ({ tag, family }) => tag === name || family === name });
      else terms.push({ origin: (origin) => origin[part] === name });
    }
    this.path = pathNamed(trace, parts.frames);
    if (this.path.length > 0) {
      const isBelow = (/** @type {string[]} */ own) =>
        this.path.every((box, at) => own[at] === box);
      terms.push({ origin: (origin) => isBelow(pathOf(origin)) });
    }
    this.isActive = terms.length > 0;
    /** Summed requests have only an origin, so such a filter may miss some. */
    this.mayMissSums = trace.sums.moment.length > 0 && terms.some((term) => term.shape || term.id);

    /** It is 1 where every request of the origin matches. */
    this.origins = new Uint8Array(trace.origins.length).fill(1);
    /** It is 1 where the request matches. */
    this.requests = new Uint8Array(trace.bytes.length).fill(1);
    for (const term of terms) this.narrow(term);
    const same = (/** @type {number} */ moment) => moment;
    /** The matching live bytes at each moment. */
    this.totals = trace.series(this, () => 0, 1, same, trace.momentCount)[0];
  }

  /** @param {import('./search.js').Term} term */
  narrow(term) {
    const { trace, requests } = this;
    const byOrigin = trace.origins.map((origin) => term.origin?.(origin));
    const byShape = Array.from(trace.shapeBytes, (_, shape) => term.shape?.(shape));
    this.origins = this.origins.map((matches, origin) => (byOrigin[origin] ? matches : 0));
    for (let each = 0; each < requests.length; each++) {
      const matches =
        byOrigin[trace.origin[each]] || byShape[trace.shape[each]] || term.id?.(trace.id[each]);
      if (!matches) requests[each] = 0;
    }
  }

  /** The first moment of a range with the most matching bytes. @param {number} from @param {number} to */
  peakBetween(from, to) {
    const { totals } = this;
    let peak = from;
    for (let moment = from + 1; moment <= to; moment++) {
      if (totals[moment] > totals[peak]) peak = moment;
    }
    return peak;
  }
}
