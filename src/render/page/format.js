// Numbers as the rest of vkpool's output writes them.

export const KB = 1024;
export const MB = 1024 * KB;

const NUMBER_FORMATS = [0, 1, 2, 3, 4].map(
  (digits) =>
    new Intl.NumberFormat('en-US', {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: 'halfEven',
    }),
);

/** @param {number} value */
export function formatNumber(value, digits = 0) {
  return NUMBER_FORMATS[digits].format(value);
}

/** @param {number} count @param {string} noun */
export function formatCounted(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} bytes */
export function formatSize(bytes) {
  if (bytes < KB) return `${formatNumber(bytes)} B`;
  return bytes < MB ? `${formatNumber(bytes / KB, 1)} KB` : `${formatNumber(bytes / MB, 1)} MB`;
}

/** @param {number} bytes */
export function formatExactSize(bytes) {
  const exact = formatCounted(bytes, 'byte');
  return bytes < KB ? exact : `${formatSize(bytes)} (${exact})`;
}

/** @param {number} bytes */
export function formatChange(bytes) {
  return bytes === 0 ? '0' : `${bytes < 0 ? '−' : '+'}${formatSize(Math.abs(bytes))}`;
}

/** It never rounds to 0% or 100% from a share that is neither. @param {number} share */
export function formatPercent(share) {
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.0001), 0.9999) : share;
  return `${formatNumber(shown * 100, 2)}%`;
}

/** @param {string} text @param {number} length */
export function shorten(text, length) {
  const letters = [...text];
  return letters.length <= length ? text : `${letters.slice(0, length - 1).join('')}…`;
}

/** @param {string} text */
export function capitalise(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
