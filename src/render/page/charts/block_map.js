// A policy's blocks at one moment, end to end and wrapped into rows like lines of text.

import { html } from '../dom.js';
import { countBelow } from '../model/arrays.js';
import { FREE_COLOUR, STRANDED_COLOUR } from '../model/colours.js';
import { selection } from '../selection.js';
import { followPointer, hideTooltip } from '../tooltip.js';
import { freshContext, Painter } from './painter.js';
import { describeBlock, describePiece, requestColour } from './tips.js';

/** @typedef {import('../model/replay.js').Replay} Replay */
/** @typedef {import('../model/replay.js').Holding} Holding */
/** @typedef {(left: number, right: number, row: number) => void} RowVisitor */

const MAP_ROWS = 8;
const MAP_ROW_HEIGHT = 23;
const MAP_ROW_GAP = 2.5;

export class BlockMap {
  constructor() {
    this.element = html('canvas', {
      class: 'block-map',
      role: 'img',
      style: `height:${MAP_ROWS * MAP_ROW_HEIGHT}px`,
    });
    /** @type {{replay: Replay, holding: Holding} | undefined} */
    this.shown = undefined;
    this.width = 0;
    this.rowBytes = 1;
    this.ink = '';
    this.alarm = '';
    followPointer(
      this.element,
      (pointer) => {
        const [block, piece] = this.under(pointer);
        if (!this.shown || block < 0) hideTooltip();
        else if (piece < 0) describeBlock(pointer, this.shown.replay, block);
        else describePiece(pointer, this.shown.replay, piece);
      },
      (pointer) => {
        const [, piece] = this.under(pointer);
        if (!this.shown || piece < 0) return;
        const { trace, layout } = this.shown.replay;
        selection.pick({ request: trace.number[layout.pieces.request[piece]] });
      },
    );
  }

  /**
   * @param {import('../model/view.js').Scene} scene @param {Replay} replay @param {Holding} holding
   * @param {number} fullBytes What fills the whole map.
   * @param {number} refusedBytes The size of the request that failed at this moment, or 0.
   */
  draw(scene, replay, holding, fullBytes, refusedBytes) {
    this.shown = { replay, holding };
    this.rowBytes = Math.max(fullBytes, 1) / MAP_ROWS;
    this.element.ariaLabel = `The blocks of ${replay.name}. The table below lists them.`;
    const context = freshContext(this.element, this.width, MAP_ROWS * MAP_ROW_HEIGHT);
    context.save();
    context.scale(1, MAP_ROW_HEIGHT);
    this.paintBlocks(context, holding);
    this.paintPieces(context, scene, replay, holding);
    context.restore();
    for (let row = 0; row <= MAP_ROWS; row++) {
      context.clearRect(0, row * MAP_ROW_HEIGHT - MAP_ROW_GAP, this.width, 2 * MAP_ROW_GAP);
    }

    const { blocks, starts, pieces, hosts } = holding;
    this.markBlockStarts(context, starts);
    const { offset, size } = replay.layout.pieces;
    for (const piece of scene.request < 0 ? [] : replay.piecesOf(scene.request)) {
      const start = starts[hosts[pieces.indexOf(piece)]] + offset[piece];
      this.outline(context, start, start + size[piece], this.ink);
    }
    context.setLineDash([4, 3]);
    const end = starts[blocks.length];
    this.outline(context, end, end + refusedBytes, this.alarm);
  }

  /** Asking for these lays the page out, which is too slow to do for each moment. */
  measure() {
    const style = getComputedStyle(this.element);
    [this.ink, this.alarm] = [style.color, style.getPropertyValue('--bad')];
    this.width = this.element.parentElement?.clientWidth ?? 0;
  }

  /** @param {CanvasRenderingContext2D} context @param {Holding} holding */
  paintBlocks(context, { blocks, starts, used, isComplete }) {
    const painter = new Painter(context, this.width, MAP_ROWS, true);
    for (let place = 0; place < blocks.length; place++) {
      const colour = used[place] > 0 && isComplete ? STRANDED_COLOUR : FREE_COLOUR;
      this.wrap(starts[place], starts[place + 1], (left, right, row) =>
        painter.box(left, row, right, row + 1, colour),
      );
    }
    painter.finish();
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {import('../model/view.js').Scene} scene
   * @param {Replay} replay @param {Holding} holding
   */
  paintPieces(context, scene, replay, { starts, pieces, hosts }) {
    const { request, offset, size } = replay.layout.pieces;
    const { filter } = scene;
    const painter = new Painter(context, this.width, MAP_ROWS, true);
    let colour = '';
    let least = 0;
    /** @type {RowVisitor} */
    const paint = (left, right, row) =>
      painter.box(left, row, Math.max(right, left + least), row + 1, colour);
    pieces.forEach((piece, place) => {
      const start = starts[hosts[place]] + offset[piece];
      colour = requestColour(scene, request[piece]);
      // What a search finds must show, however small it is.
      least = filter.isActive && filter.requests[request[piece]] ? 1.5 : 0;
      this.wrap(start, start + size[piece], paint);
    });
    painter.finish();
  }

  /** @param {CanvasRenderingContext2D} context @param {Float64Array} starts */
  markBlockStarts(context, starts) {
    const leastBytes = (this.rowBytes / this.width) * 4;
    context.fillStyle = this.ink;
    for (let place = 0; place + 1 < starts.length; place++) {
      if (starts[place + 1] - starts[place] < leastBytes) continue;
      this.wrap(starts[place], starts[place] + leastBytes / 100, (left, _, row) =>
        context.fillRect(left, row * MAP_ROW_HEIGHT + 1, 1.2, MAP_ROW_HEIGHT - 2),
      );
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {number} start @param {number} end
   * @param {string} colour
   */
  outline(context, start, end, colour) {
    context.strokeStyle = colour;
    context.lineWidth = 2;
    const height = MAP_ROW_HEIGHT - 2 * MAP_ROW_GAP;
    this.wrap(start, end, (left, right, row) =>
      context.strokeRect(
        left + 1,
        row * MAP_ROW_HEIGHT + MAP_ROW_GAP,
        Math.max(right - left - 2, 1),
        height,
      ),
    );
  }

  /** Visits the part that a stretch of bytes has in each row.
   * @param {number} start @param {number} end @param {RowVisitor} visit */
  wrap(start, end, visit) {
    const from = start / this.rowBytes;
    const to = Math.min(end / this.rowBytes, MAP_ROWS);
    for (let row = Math.floor(from); row < to && from < to; row++) {
      visit(Math.max(from - row, 0) * this.width, Math.min(to - row, 1) * this.width, row);
    }
  }

  /** The block and the piece under a pointer, each of which may be -1. @param {MouseEvent} pointer */
  under(pointer) {
    if (!this.shown) return [-1, -1];
    const { replay, holding } = this.shown;
    const { rowBytes } = this;
    const { left, top } = this.element.getBoundingClientRect();
    const row = Math.floor((pointer.clientY - top) / MAP_ROW_HEIGHT);
    const byte = (row + (pointer.clientX - left) / this.width) * rowBytes;
    const { offset, size } = replay.layout.pieces;
    let nearest = -1;
    let reach = (rowBytes / this.width) * 2;
    holding.pieces.forEach((piece, place) => {
      const start = holding.starts[holding.hosts[place]] + offset[piece];
      const distance = Math.max(start - byte, byte - start - size[piece], 0);
      if (distance < reach) [nearest, reach] = [piece, distance];
    });
    return [holding.blocks[countBelow(holding.starts, byte + 0.5) - 1] ?? -1, nearest];
  }
}
