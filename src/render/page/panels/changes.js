// What changed between the two ends of the range.

import { facts, html, note, swatch } from '../dom.js';
import { formatChange, formatCounted, formatSize } from '../format.js';
import { highest, remembered } from '../model/arrays.js';
import { Census } from '../model/census.js';
import { UNKNOWN } from '../model/trace.js';
import { pickLink } from '../selection.js';
import { card } from './card.js';
import { listTable, RowLimit, sizeColumn } from './list.js';
import { requestColumns } from './requests.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {{name: string, before: number, after: number, count: number}} Shift */

/** @param {number | undefined} before @param {number | undefined} after */
function describeShift(before, after) {
  if (before === undefined || after === undefined) return 'failed';
  return `${formatSize(before)} → ${formatSize(after)} (${formatChange(after - before)})`;
}

/** @param {Census} before @param {Census} after @param {'tag' | 'line'} kind @returns {Shift[]} */
function shiftsBy(before, after, kind) {
  const [earlier, later] = [before, after].map((census) =>
    census.groupedBy((origin) => origin[kind]),
  );
  return [...new Set([...earlier.keys(), ...later.keys()])]
    .map((name) => ({
      name,
      before: earlier.get(name)?.bytes ?? 0,
      after: later.get(name)?.bytes ?? 0,
      count: (later.get(name)?.count ?? 0) - (earlier.get(name)?.count ?? 0),
    }))
    .filter((shift) => shift.before !== shift.after || shift.count !== 0);
}

/** @param {Scene} scene @param {'tag' | 'line'} kind @param {Shift[]} shifts @param {RowLimit} limit */
function shiftTable({ colours }, kind, shifts, limit) {
  if (shifts.every(({ name }) => name === UNKNOWN)) return [];
  const change = (/** @type {Shift} */ shift) => shift.after - shift.before;
  /** @type {import('./list.js').ListColumn<Shift>[]} */
  const columns = [
    {
      title: kind,
      cell: ({ name }) =>
        pickLink({ [kind]: name }, kind === 'tag' && swatch(colours.of(name)), name),
    },
    { title: 'change', value: change, cell: (shift) => formatChange(change(shift)) },
    sizeColumn('before', (shift) => shift.before),
    sizeColumn('after', (shift) => shift.after),
    {
      title: 'requests',
      value: ({ count }) => count,
      cell: ({ count }) => `${count > 0 ? '+' : ''}${count}`,
    },
  ];
  const largest = highest(shifts, limit.rows, (shift) => Math.abs(change(shift)));
  return [listTable(`Changes by ${kind}`, columns, largest), limit.footer(shifts.length, kind)];
}

export function changesCard() {
  return card('changes', true, (redraw) => {
    const limits = [0, 1, 2].map(() => new RowLimit(6, redraw));
    const written = remembered();
    /** @param {Scene} scene */
    const write = (scene) => {
      const { trace, filter, from, to, sides } = scene;
      const [before, after] = [from, to].map((moment) => new Census(filter, moment));
      const made = after.requests.filter((request) => trace.first[request] > from);
      const largest = highest(made, limits[2].rows, (request) => trace.bytes[request]);
      /** @type {[string, string][]} */
      const reserved = sides.map((side) => [
        `reserved by ${side.name}`,
        describeShift(side.reservedAt(from), side.reservedAt(to)),
      ]);
      const kept = after.summed.count > 0 ? 'kept request' : 'request';
      const madeTitle = `Made in the range and still live at its end: ${formatCounted(made.length, kept)}`;
      return [
        html(
          'h3',
          {},
          `What changed from ${trace.unit} ${trace.timeOf(from)} to ${trace.timeOf(to)}`,
        ),
        facts([
          [
            filter.isActive ? 'live and matching' : 'live',
            describeShift(before.total.bytes, after.total.bytes),
          ],
          ...reserved,
        ]),
        ...shiftTable(scene, 'tag', shiftsBy(before, after, 'tag'), limits[0]),
        ...shiftTable(scene, 'line', shiftsBy(before, after, 'line'), limits[1]),
        html('h4', {}, madeTitle),
        made.length > 0 && listTable(madeTitle, requestColumns(scene), largest),
        limits[2].footer(made.length, kept),
        after.shares.some(({ origin }) => trace.origins[origin].isFolded) &&
          note('Small owners are summed, so a row may lack some of them.'),
      ];
    };
    return (scene) => {
      const { trace, parts, filter, from, to, sides } = scene;
      const isPicked = (parts.from ?? parts.to) !== undefined && to - from + 1 < trace.momentCount;
      if (!isPicked) return undefined;
      return written([filter, from, to, sides, ...limits.map(({ rows }) => rows)], () =>
        write(scene),
      );
    };
  });
}
