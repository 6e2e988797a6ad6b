// A table that shows its first rows, and says how many more there are.

import { fitTable, sortBy } from '../document/tables.js';
import { button, html, note } from '../dom.js';
import { formatCounted, formatNumber, formatSize } from '../format.js';

/** @typedef {import('../dom.js').Child} Child */
/**
 * @template T
 * @typedef {object} ListColumn
 * @property {string} title
 * @property {(item: T) => Child | Child[]} cell
 * @property {(item: T) => number} [value] A column with values holds numbers.
 */

/**
 * @template T
 * @param {string} title @param {(item: T) => number} value @returns {ListColumn<T>}
 */
export function sizeColumn(title, value) {
  return { title, value, cell: (item) => formatSize(value(item)) };
}

/**
 * @template T
 * @param {string} title @param {(item: T) => number} value @returns {ListColumn<T>}
 */
export function countColumn(title, value) {
  return { title, value, cell: (item) => formatNumber(value(item)) };
}

/**
 * @template T
 * @param {string} label @param {ListColumn<T>[]} columns @param {T[]} items
 * @param {{title: string, order: string, choose: (title: string) => void}} [sorting]
 */
export function listTable(label, columns, items, sorting) {
  const titles = columns.map(({ title, value }) => {
    const order = title === sorting?.title && sorting.order;
    const cell = html('th', { class: value && 'number', 'aria-sort': order }, title);
    if (sorting && value) sortBy(cell, () => sorting.choose(title));
    return cell;
  });
  const rows = items.map((item) =>
    html(
      'tr',
      {},
      columns.map(({ cell, value }) =>
        html('td', { class: value && 'number', 'data-value': value?.(item) }, cell(item)),
      ),
    ),
  );
  const table = html(
    'table',
    {},
    html('thead', {}, html('tr', {}, titles)),
    html('tbody', {}, rows),
  );
  return fitTable(html('div', { class: 'table' }, table), label);
}

/** How many rows of one list the reader has asked for. */
export class RowLimit {
  /** @param {number} first @param {() => void} redraw */
  constructor(first, redraw) {
    this.first = first;
    this.rows = first;
    this.redraw = redraw;
  }

  /** @param {number} count The length of the whole list. @param {string} noun */
  footer(count, noun) {
    if (count <= this.first) return undefined;
    const change = (/** @type {number} */ rows) => () => {
      this.rows = rows;
      this.redraw();
    };
    return note(
      `${formatNumber(Math.min(this.rows, count))} of ${formatCounted(count, noun)}. `,
      count > this.rows && button('Show more', change(this.rows + Math.min(this.rows * 3, 500))),
      this.rows > this.first && button('Show fewer', change(this.first)),
    );
  }
}
