// Every table says when it hides rows or columns, and keeps its names in view.

import { breakable, button, fill, html } from '../dom.js';
import { formatNumber } from '../format.js';
import { copyButton } from './copy.js';

const SIDEWAYS_HINT = 'Scroll sideways for more columns →';
const overflowWatch = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest('.table');
    if (!target.isConnected) overflowWatch.unobserve(target);
    if (!(box instanceof HTMLElement)) continue;
    const overflows = box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle('overflows', overflows);
    // The keyboard can scroll only what it can reach.
    if (overflows) box.tabIndex = 0;
    else box.removeAttribute('tabindex');
  }
});

/** @param {HTMLElement} box An element of the class "table" that holds a table. @param {string} label */
export function fitTable(box, label) {
  const table = /** @type {HTMLTableElement} */ (box.querySelector('table'));
  const titles = [...table.rows[0].cells];
  const rows = [...table.tBodies[0].rows];
  const LONGEST_UNBROKEN = 22;
  let hasNames = false;
  titles.forEach((title, column) => {
    title.scope = 'col';
    if (title.matches('.number, .split')) return;
    const lengths = rows.map((row) => row.cells[column]?.textContent?.length ?? 0);
    const longest = lengths.reduce((most, length) => Math.max(most, length), 0);
    const hasIcons = rows.some((row) => row.cells[column]?.matches('[data-copy], :has(.swatch)'));
    title.style.setProperty(
      '--letters',
      String(Math.min(longest + (hasIcons ? 4 : 0), LONGEST_UNBROKEN)),
    );
    if (
      hasNames ||
      column > 1 ||
      longest === 0 ||
      (/^(rank)?$/.test(title.textContent ?? '') && longest < 6)
    )
      return;
    hasNames = true;
    for (const row of table.rows) row.cells[column]?.classList.add('names');
  });
  table.classList.add('fitted');
  table.classList.toggle('many-columns', titles.length > 11);
  table.ariaLabel = label;
  Object.assign(box, { role: 'group', ariaLabel: label });
  box.prepend(html('div', { class: 'sideways', 'aria-hidden': 'true' }, SIDEWAYS_HINT));
  overflowWatch.observe(box);
  overflowWatch.observe(table);
  return box;
}

/**
 * Makes a column's title a button.
 * @param {HTMLTableCellElement} title @param {() => void} sort
 */
export function sortBy(title, sort) {
  const label = title.textContent ? undefined : 'Sort by this column';
  fill(title, button([...title.childNodes], sort, { class: 'bare', 'aria-label': label }));
}

/** @param {HTMLTableElement} table */
function makeSortable(table) {
  const titles = [...table.rows[0].cells];
  const [body] = table.tBodies;
  const original = [...body.rows];
  const collator = new Intl.Collator('en', { numeric: true });
  titles.forEach((title, column) => {
    if (!title.textContent) return;
    const isNumeric = original.some((row) => row.cells[column]?.dataset.value);
    /** @type {(a: HTMLTableCellElement, b: HTMLTableCellElement) => number} */
    const compare = isNumeric
      ? (a, b) => Number(a.dataset.value ?? -1) - Number(b.dataset.value ?? -1)
      : (a, b) => collator.compare(a.textContent ?? '', b.textContent ?? '');
    // Each press takes the next order, and the last brings back the report's own.
    const orders = title.matches('.number')
      ? ['descending', 'ascending']
      : ['ascending', 'descending'];
    sortBy(title, () => {
      const order = orders[orders.indexOf(title.ariaSort ?? '') + 1];
      for (const other of titles) other.ariaSort = other === title ? (order ?? null) : null;
      const sign = { ascending: 1, descending: -1 }[order] ?? 0;
      fill(
        body,
        [...original].sort((a, b) => sign * compare(a.cells[column], b.cells[column])),
      );
    });
  });
}

/** A phone shows few columns, so the deciding ones follow the names. @param {HTMLTableElement} table */
function leadWithResults(table) {
  const titles = [...table.rows[0].cells].map((title) => title.textContent ?? '');
  const names = Math.max(titles.indexOf('policy'), titles.indexOf('block size'));
  const deciding = [...titles.keys()].filter((at) =>
    /^(status|footprint|pinned by)/.test(titles[at]),
  );
  if (names < 0) return;
  for (const { cells } of table.rows) cells[names].after(...deciding.map((at) => cells[at]));
}

/** For a table that vkpool wrote into the page. @param {HTMLElement} box */
export function enlivenTable(box) {
  // page.css folds a table to its first ten rows.
  const MOST_UNFOLDED_ROWS = 20;
  const table = /** @type {HTMLTableElement} */ (box.querySelector('table'));
  const heading =
    box.parentElement?.querySelector('h3') ?? box.closest('section')?.querySelector('h2');
  if (matchMedia('(max-width: 600px)').matches) leadWithResults(table);
  fitTable(box, heading?.textContent ?? '');
  for (const cell of table.querySelectorAll('td')) {
    const link = cell.querySelector('a');
    if (link) fill(link, breakable(link.textContent ?? ''));
    if (cell.dataset.copy) cell.append(copyButton(cell.dataset.copy));
  }
  const count = table.tBodies[0].rows.length;
  if (count > 2 && table.rows[0].cells.length > 2) makeSortable(table);
  if (count <= MOST_UNFOLDED_ROWS) return;
  const notable = [...table.tBodies[0].rows].filter((row) => row.querySelector('.strong'));
  if (notable.length === 1) notable[0].classList.add('notable');
  const toggle = button('', () => fold(!table.matches('.folded')), { class: 'more' });
  const fold = (/** @type {boolean} */ isFolded) => {
    table.classList.toggle('folded', isFolded);
    toggle.textContent = isFolded ? `Show all ${formatNumber(count)} rows` : 'Show fewer rows';
    toggle.ariaExpanded = String(!isFolded);
  };
  fold(true);
  box.after(toggle);
}
