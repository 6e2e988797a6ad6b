// The words of a search. A request must match each of them, by its origin, its shape or its id.

import { KB } from '../format.js';
import { UNKNOWN } from './trace.js';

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
  const decimals = Math.max(digits.split('.')[1]?.length ?? 0, 1);
  return (bytes) => Math.abs(bytes - size) <= unit / 10 ** decimals / 2;
}

/** A * stands for any text, and an x also for the × of an image's extent. @param {string} text */
function textTest(text) {
  const plain = (/** @type {string} */ name) => name.toLowerCase().replaceAll('×', 'x');
  const pieces = plain(text).split('*');
  return (/** @type {string} */ name) => {
    const whole = plain(name);
    let from = 0;
    return pieces.every((piece) => {
      const at = whole.indexOf(piece, from);
      from = at + piece.length;
      return at >= 0;
    });
  };
}

/** @param {Trace} trace @param {string} word @returns {Term} */
function termOf(trace, word) {
  if (word === 'is:leak') return { origin: (origin) => origin.leaks };
  const [, field, rest] =
    word.match(/^(tag|frame|line|module|role|shape|id|size):(?!:)(.+)$/) ?? [];
  const text = (rest ?? word).replaceAll('"', '');
  const has = textTest(text);
  const shapeHas = (/** @type {number} */ shape) => has(trace.texts[trace.shapeNames[shape]]);
  const number = /^(\d+|0x[\da-f]+)$/.test(text) ? Number(text) : Number.NaN;
  const isSize = sizeTest(text);
  const id = (/** @type {number} */ each) => {
    if (each >= 0) return each === number;
    const name = trace.texts[-1 - each];
    return field || /^\d+$/.test(text) ? name.toLowerCase() === text : has(name);
  };
  const size = (/** @type {number} */ shape) => isSize?.(trace.shapeBytes[shape]) ?? false;

  if (field === 'tag' || field === 'line' || field === 'module' || field === 'role')
    return { origin: (origin) => has(origin[field]) };
  if (field === 'shape') return { shape: shapeHas };
  if (field === 'frame') return { origin: (origin) => origin.stack.frames.some(has) };
  if (field === 'id') return { id };
  if (field === 'size' || (isSize && /^[<>=]/.test(text))) return { shape: size };
  return {
    origin: ({ tag, role, module, stack }) =>
      has(tag) ||
      [role, module].some((name) => name !== UNKNOWN && has(name)) ||
      stack.frames.some(has),
    shape: (shape) => size(shape) || shapeHas(shape),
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
