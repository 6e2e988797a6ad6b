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

const MAP_ROWS = 8;
const MAP_ROW_GAP = 5;

export class BlockMap {
  constructor() {
    this.element = html('canvas', { class: 'block-map', role: 'img' });
    /** @type {{replay: Replay, holding: Holding, rowBytes: number} | undefined} */
    this.shown = undefined;
    this.width = 0;
    this.rowHeight = 0;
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
    this.shown = { replay, holding, rowBytes: Math.max(fullBytes, 1) / MAP_ROWS };
    this.element.ariaLabel = `The blocks of ${replay.name}. The table below lists them.`;
    this.width = this.element.clientWidth;
    this.rowHeight = this.element.clientHeight / MAP_ROWS;
    const context = freshContext(this.element);
    const { blocks, starts, used, pieces, hosts, isComplete } = holding;
    const { request, offset, size } = replay.layout.pieces;

    const bands = new Painter(context);
    for (let place = 0; place < blocks.length; place++) {
      const colour = used[place] > 0 && isComplete ? STRANDED_COLOUR : FREE_COLOUR;
      this.wrap(starts[place], starts[place + 1], (left, top, right, bottom) =>
        bands.box(left, top, right, bottom, colour),
      );
    }
    bands.finish();

    const boxes = new Painter(context);
    /** @type {number[][]} */
    const picked = [];
    pieces.forEach((piece, place) => {
      const start = starts[hosts[place]] + offset[piece];
      const colour = requestColour(scene, request[piece]);
      const least = scene.filter.isActive && scene.filter.requests[request[piece]] ? 1.5 : 0;
      this.wrap(start, start + size[piece], (left, top, right, bottom) =>
        boxes.box(left, top, Math.min(Math.max(right, left + least), this.width), bottom, colour),
      );
      if (request[piece] === scene.request) picked.push([start, start + size[piece]]);
    });
    boxes.finish();

    const style = getComputedStyle(this.element);
    this.markBlockStarts(context, starts, style.color);
    for (const [start, end] of picked) this.outline(context, start, end, style.color);
    context.setLineDash([4, 3]);
    const end = starts[blocks.length];
    this.outline(context, end, end + refusedBytes, style.getPropertyValue('--bad'));
  }

  /** @param {CanvasRenderingContext2D} context @param {Float64Array} starts @param {string} colour */
  markBlockStarts(context, starts, colour) {
    const leastBytes = ((this.shown?.rowBytes ?? 0) / this.width) * 4;
    context.fillStyle = colour;
    for (let place = 0; place + 1 < starts.length; place++) {
      if (starts[place + 1] - starts[place] < leastBytes) continue;
      this.wrap(starts[place], starts[place] + leastBytes / 100, (left, top, _, bottom) =>
        context.fillRect(left, top - 2, 1.2, bottom - top + 3),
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
    this.wrap(start, end, (left, top, right, bottom) =>
      context.strokeRect(left + 1, top, Math.max(right - left - 2, 1), bottom - top),
    );
  }

  /**
   * Visits the box that a stretch of bytes has in each row.
   * @param {number} start @param {number} end
   * @param {(left: number, top: number, right: number, bottom: number) => void} visit
   */
  wrap(start, end, visit) {
    const { width, rowHeight } = this;
    const from = start / (this.shown?.rowBytes ?? 1);
    const to = Math.min(end / (this.shown?.rowBytes ?? 1), MAP_ROWS);
    for (let row = Math.floor(from); row < to && from < to; row++) {
      const top = row * rowHeight + 2;
      const [left, right] = [Math.max(from - row, 0) * width, Math.min(to - row, 1) * width];
      visit(left, top, right, top + rowHeight - MAP_ROW_GAP);
    }
  }

  /** The block and the piece under a pointer, each of which may be -1. @param {MouseEvent} pointer */
  under(pointer) {
    if (!this.shown) return [-1, -1];
    const { replay, holding, rowBytes } = this.shown;
    const { left, top } = this.element.getBoundingClientRect();
    const row = Math.floor((pointer.clientY - top) / this.rowHeight);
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
