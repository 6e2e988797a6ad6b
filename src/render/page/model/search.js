// The words of a search. A request must match each of them, by its origin, its shape or its id.

import { KB } from '../format.js';

/** @typedef {import('./trace.js').Trace} Trace */
/** @typedef {import('./trace.js').Origin} Origin */
/**
 * @typedef {object} Term
 * @property {(origin: Origin) => boolean} [origin]
 * @property {(shape: number) => boolean} [shape]
 * @property {(id: number) => boolean} [id]
 */

/** Reads text such as ">=1.5MB". @param {string} word @returns {((bytes: number) => boolean) | undefined} */
function sizeTest(word) {
  const [, sign, digits, prefix] = word.match(/^([<>]?=?)(\d[\d,]*\.?\d*)([kmg]?)i?b?$/) ?? [];
  if (digits === undefined) return undefined;
  const unit = KB ** (prefix ? 'kmg'.indexOf(prefix) + 1 : 0);
  const size = Number(digits.replaceAll(',', '')) * unit;
  if (sign === '>') return (bytes) => bytes > size;
  if (sign === '<') return (bytes) => bytes < size;
  if (sign === '>=') return (bytes) => bytes >= size;
  if (sign === '<=') return (bytes) => bytes <= size;
  // A size as the page rounds it finds the requests that it stands for.
  return (bytes) => Math.abs(bytes - size) <= unit / 20;
}

/** @param {Trace} trace @param {string} word @returns {Term} */
function termOf(trace, word) {
  if (word === 'is:leak') return { origin: (origin) => origin.leaks };
  const [, field, rest] = word.match(/^(tag|frame|id|size):(?!:)(.+)$/) ?? [];
  const text = (rest ?? word).replaceAll('"', '');
  const has = (/** @type {string} */ name) => name.toLowerCase().includes(text);
  const number = /^(\d+|0x[\da-f]+)$/.test(text) ? Number(text) : Number.NaN;
  const isSize = sizeTest(text);
  const id = (/** @type {number} */ each) => {
    if (each >= 0) return each === number;
    const name = trace.texts[-1 - each];
    return field || /^\d+$/.test(text) ? name.toLowerCase() === text : has(name);
  };
  const size = (/** @type {number} */ shape) => isSize?.(trace.shapeBytes[shape]) ?? false;

  if (field === 'tag') return { origin: (origin) => has(origin.tag) };
  if (field === 'frame') return { origin: (origin) => origin.stack.frames.some(has) };
  if (field === 'id') return { id };
  if (field === 'size' || (isSize && /^[<>=]/.test(text))) return { shape: size };
  return {
    origin: ({ tag, role, module, stack }) =>
      [tag, role, module].some(has) || stack.frames.some(has),
    shape: (shape) => size(shape) || has(trace.texts[trace.shapeNames[shape]]),
    id,
  };
}

/** @param {Trace} trace @param {string} search */
export function searchTerms(trace, search) {
  const joined = search
    .toLowerCase()
    .replace(/(\d) +(?=([kmg]i?)?b( |$))/g, '$1')
    .replace(/(^| )([<>]=?|=) +(?=\d)/g, '$1$2');
  const words = joined.match(/(?:"[^"]*"?|[^\s"])+/g) ?? [];
  return words.map((word) => termOf(trace, word));
}
