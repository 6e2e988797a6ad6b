/** Opens a pack. @param {string} pack */
export async function unpack(pack) {
  const letters = atob(pack);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'));
  return new Response(stream).text();
}

/** @param {Column} column */
export function numbersOf({ unit, values, isSteps }) {
  const numbers = new Float64Array(values.length);
  for (let place = 0, number = 0; place < numbers.length; place++) {
    number = (isSteps ? number : 0) + values[place] * unit;
    numbers[place] = number;
  }
  return numbers;
}

/** Turns steps into running totals, in place. @param {Float64Array} steps */
export function accumulate(steps) {
  for (let place = 1; place < steps.length; place++) steps[place] += steps[place - 1];
  return steps;
}

/** The number of entries below `value`. @param {ArrayLike<number>} sorted @param {number} value */
export function countBelow(sorted, value) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** The place of the last entry that is at most `value`, or -1. The entries are whole numbers.
 * @param {ArrayLike<number>} sorted @param {number} value */
export function lastAtMost(sorted, value) {
  return countBelow(sorted, Math.floor(value) + 1) - 1;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** The numbers below `count` that pass. @param {number} count @param {(place: number) => unknown} passes */
export function placesWhere(count, passes) {
  const places = new Uint32Array(count);
  let found = 0;
  for (let place = 0; place < count; place++) {
    if (passes(place)) places[found++] = place;
  }
  return places.subarray(0, found);
}

/**
 * The `count` items with the highest score, highest first. Of equals, the earlier comes first.
 * @template T
 * @param {ArrayLike<T>} items @param {number} count @param {(item: T) => number} score
 */
export function highest(items, count, score) {
  /** @type {{item: T, score: number}[]} */
  let best = [];
  let toBeat = Number.NEGATIVE_INFINITY;
  const prune = () => {
    best = best.sort((a, b) => b.score - a.score).slice(0, count);
    if (best.length === count) toBeat = best[count - 1].score;
  };
  for (let place = 0; place < items.length; place++) {
    const value = score(items[place]);
    if (value <= toBeat) continue;
    if (best.push({ item: items[place], score: value }) > 4 * count + 1000) prune();
  }
  prune();
  return best.map(({ item }) => item);
}

/**
 * Returns a function that computes its value again only when its keys change.
 * @returns {<T>(keys: unknown[], compute: () => T) => T}
 */
export function remembered() {
  /** @type {unknown[] | undefined} */
  let lastKeys;
  /** @type {unknown} */
  let value;
  return (keys, compute) => {
    if (keys.length !== lastKeys?.length || keys.some((key, place) => key !== lastKeys?.[place])) {
      value = compute();
      lastKeys = keys;
    }
    return /** @type {ReturnType<typeof compute>} */ (value);
  };
}
