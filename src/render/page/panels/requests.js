// The requests themselves: those that are live at the moment, or all of the range.

import { button, html, note, swatch } from '../dom.js';
import { formatCounted, formatNumber } from '../format.js';
import { highest, remembered } from '../model/arrays.js';
import { UNKNOWN } from '../model/trace.js';
import { pickLink, selection } from '../selection.js';
import { card } from './card.js';
import { countColumn, listTable, RowLimit, sizeColumn } from './list.js';

/** @typedef {import('../model/view.js').Scene} Scene */

/** @param {number} time */
export function timeLink(time) {
  return pickLink({ at: time }, String(time));
}

/** @param {import('../model/trace.js').Trace} trace @param {number} request */
export function requestLink(trace, request, text = trace.idOf(request)) {
  return pickLink({ request: trace.number[request] }, text);
}

/** @param {Scene} scene */
export function requestColumns({ view, trace, colours }) {
  const isEvent = trace.unit === 'event';
  const tagOf = (/** @type {number} */ request) => trace.originOf(request).tag;
  const lineOf = (/** @type {number} */ request) => trace.originOf(request).line;
  const shapeOf = (/** @type {number} */ request) => trace.shapeName(trace.shape[request]);
  /** @type {(import('./list.js').ListColumn<number> | false)[]} */
  const columns = [
    { title: 'id', cell: (request) => requestLink(trace, request) },
    sizeColumn('size', (request) => trace.bytes[request]),
    isEvent && {
      title: 'tag',
      cell: (request) =>
        pickLink({ tag: tagOf(request) }, swatch(colours.of(tagOf(request))), tagOf(request)),
    },
    { title: 'shape', cell: (request) => pickLink({ shape: shapeOf(request) }, shapeOf(request)) },
    trace.origins.some(({ line, isFolded }) => line !== UNKNOWN && !isFolded) && {
      title: 'line',
      cell: (request) => pickLink({ line: lineOf(request) }, lineOf(request)),
    },
    {
      title: isEvent ? 'made at' : 'from',
      value: (request) => trace.born[request],
      cell: (request) => timeLink(trace.born[request]),
    },
    {
      title: isEvent ? 'returned at' : 'until',
      value: (request) => trace.ended[request],
      cell: (request) =>
        trace.ended[request] === trace.end ? 'never' : timeLink(trace.ended[request]),
    },
  ];
  if (view.data.isPlan) {
    const { firstPiece, pieces, blocks } = view.replays[0].layout;
    const arenaOf = (/** @type {number} */ request) =>
      blocks.number[pieces.block[firstPiece[request]]];
    columns.push(
      blocks.number.length > 1 && countColumn('arena', arenaOf),
      countColumn('offset', (request) => pieces.offset[firstPiece[request]]),
    );
  }
  return columns.filter((column) => !!column);
}

export function requestsCard() {
  return card('requests', true, (redraw) => {
    const limit = new RowLimit(10, redraw);
    const inRange = remembered();
    const sorting = {
      title: 'size',
      order: 'descending',
      choose(/** @type {string} */ title) {
        const isDescending = title === this.title ? this.order === 'ascending' : title === 'size';
        Object.assign(this, { title, order: isDescending ? 'descending' : 'ascending' });
        redraw();
      },
    };
    return (scene) => {
      const { view, trace, census, filter, from, to, parts } = scene;
      const all = inRange([filter, from, to], () =>
        trace.liveBetween(from, to).filter((request) => filter.requests[request]),
      );
      const usual = view.data.isPlan || (parts.search && census.total.count === 0) ? 'all' : 'live';
      const listsAll = (parts.list ?? usual) === 'all';
      const requests = listsAll ? all : census.requests;
      const isPartial = listsAll ? !trace.isWhole : census.summed.count > 0;

      const columns = requestColumns(scene);
      const value = columns.find(({ title }) => title === sorting.title)?.value ?? (() => 0);
      const sign = sorting.order === 'descending' ? 1 : -1;
      const rows = highest(requests, limit.rows, (request) => sign * value(request));
      /** @type {(list: string, text: string) => HTMLElement} */
      const tab = (list, text) =>
        button(text, () => selection.pick({ list }), {
          'aria-pressed': String(listsAll === (list === 'all')),
        });
      const title = filter.isActive ? 'Matching requests' : 'Requests';
      return [
        html('div', { class: 'title-row' }, [
          html('h3', {}, title),
          tab('live', `Live at this moment (${formatNumber(census.total.count)})`),
          tab(
            'all',
            `Anywhere in the range (${formatNumber(all.length)}${trace.isWhole ? '' : ' kept'})`,
          ),
        ]),
        rows.length > 0 ? listTable(title, columns, rows, sorting) : note('There are none.'),
        limit.footer(requests.length, isPartial ? 'kept request' : 'request'),
        isPartial &&
          note(
            `The page keeps ${formatNumber(trace.bytes.length)} of the trace's `,
            `${formatCounted(trace.requestCount, 'request')} singly. They include the `,
            `${trace.certainRequests} largest at each moment that can be picked.`,
          ),
      ];
    };
  });
}
