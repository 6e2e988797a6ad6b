// Who is live at one moment.

/** @typedef {import('./trace.js').Amount} Amount */
/** @typedef {import('./trace.js').OriginShare} OriginShare */

export class Census {
  /** @param {import('./filter.js').Filter} filter @param {number} moment */
  constructor(filter, moment) {
    const { trace } = filter;
    this.trace = trace;
    /** This ignores the filter. */
    this.allRequests = trace.liveBetween(moment, moment);
    this.requests = filter.isActive
      ? this.allRequests.filter((request) => filter.requests[request])
      : this.allRequests;
    const { counts, sizes } = trace.summedAt(moment);
    /** The part that the page holds only as sums. */
    this.summed = { count: 0, bytes: 0 };
    filter.origins.forEach((matches, origin) => {
      if (matches) addTo(this.summed, counts[origin], sizes[origin]);
      else counts[origin] = sizes[origin] = 0;
    });
    for (const request of this.requests) {
      counts[trace.origin[request]]++;
      sizes[trace.origin[request]] += trace.bytes[request];
    }
    /** @type {OriginShare[]} */
    this.shares = [];
    counts.forEach((count, origin) => {
      if (count > 0) this.shares.push({ origin, count, bytes: sizes[origin] });
    });
    this.total = sumOf(this.shares);
    this.whyEmpty = filter.isActive ? 'Nothing that matches is live now.' : 'Nothing is live.';
  }

  /**
   * @template Key
   * @param {(origin: import('./trace.js').Origin) => Key} keyOf
   */
  groupedBy(keyOf) {
    /** @type {Map<Key, OriginShare & {key: Key}>} */
    const groups = new Map();
    for (const { origin, count, bytes } of this.shares) {
      const key = keyOf(this.trace.origins[origin]);
      const group = groups.get(key);
      if (group) addTo(group, count, bytes);
      else groups.set(key, { key, origin, count, bytes });
    }
    return groups;
  }

  /** This leaves out the summed requests. @param {Iterable<number>} requests */
  byShape(requests = this.requests) {
    /** @type {Map<number, Amount & {key: number}>} */
    const groups = new Map();
    for (const request of requests) {
      const key = this.trace.shape[request];
      const group = groups.get(key);
      if (group) addTo(group, 1, this.trace.bytes[request]);
      else groups.set(key, { key, count: 1, bytes: this.trace.bytes[request] });
    }
    return [...groups.values()];
  }
}

/** @param {Amount} amount @param {number} count @param {number} bytes */
function addTo(amount, count, bytes) {
  amount.count += count;
  amount.bytes += bytes;
}

/** @param {Amount[]} amounts */
export function sumOf(amounts) {
  const sum = { count: 0, bytes: 0 };
  for (const { count, bytes } of amounts) addTo(sum, count, bytes);
  return sum;
}
