// What the two maps say of a request or a block under the pointer.

import { formatNumber, formatSize, shorten } from '../format.js';
import { UNMATCHED_COLOUR } from '../model/colours.js';
import { showTooltip } from '../tooltip.js';

/** @typedef {import('../model/replay.js').Replay} Replay */

/** @param {import('../model/view.js').Scene} scene @param {number} request */
export function requestColour({ trace, filter, colours }, request) {
  return filter.requests[request] ? colours.byOrigin[trace.origin[request]] : UNMATCHED_COLOUR;
}

/** @param {MouseEvent} pointer @param {Replay} replay @param {number} piece */
export function describePiece(pointer, { trace, layout: { pieces, blocks } }, piece) {
  const request = pieces.request[piece];
  const block = pieces.block[piece];
  const ended = trace.ended[request];
  const life = `${trace.born[request]} ${ended === trace.end ? 'on, never returned' : `to ${ended}`}`;
  showTooltip(pointer, shorten(trace.originOf(request).tag, 200), [
    ['id', shorten(trace.idOf(request), 60)],
    ['shape', shorten(trace.shapeName(trace.shape[request]), 60)],
    ['size', formatSize(trace.bytes[request])],
    ['live', `from ${trace.unit} ${life}`],
    ['block', `${blocks.number[block]}, of ${formatSize(blocks.size[block])}`],
    ['offset', formatNumber(pieces.offset[piece])],
  ]);
}

/** @param {MouseEvent} pointer @param {Replay} replay @param {number} block */
export function describeBlock(pointer, replay, block) {
  const { blocks } = replay.layout;
  const lastOne = replay.data.failure ? 'the failure' : 'the end';
  const until = blocks.last[block] >= replay.end ? lastOne : blocks.ended[block];
  showTooltip(pointer, `Block ${blocks.number[block]}`, [
    ['size', formatSize(blocks.size[block])],
    ['held', `from ${replay.trace.unit} ${blocks.born[block]} to ${until}`],
  ]);
}
