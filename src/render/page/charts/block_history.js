// Each block as a band from its allocation to its release, with its requests at their offsets.

import { fill, html } from '../dom.js';
import { clamp, remembered } from '../model/arrays.js';
import { FREE_COLOUR } from '../model/colours.js';
import { selection } from '../selection.js';
import { followPointer, hideTooltip } from '../tooltip.js';
import { pickMoment } from './gestures.js';
import { freshContext, Painter } from './painter.js';
import { guidesOf } from './reserved.js';
import { TimePlot } from './time_plot.js';
import { describeBlock, describePiece, requestColour } from './tips.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {(item: number, left: number, top: number, right: number, bottom: number) => void} BoxVisitor */

export class BlockHistory {
  constructor() {
    this.title = html('h3');
    this.plot = new TimePlot('Blocks and offsets over time', true);
    this.outlines = html('div');
    this.plot.element.append(this.outlines);
    this.caption = html('p', { class: 'faint' });
    this.element = html('div', { class: 'card wide', 'data-panel': 'history' }, [
      this.title,
      this.plot.element,
      this.caption,
    ]);
    this.drawn = remembered();
    followPointer(
      this.plot.element,
      (pointer) => this.describe(pointer),
      (pointer) => this.choose(pointer),
    );
  }

  /** @param {Scene} scene @param {Layout} layout */
  update(scene, layout) {
    const { filter, from, to, sides, parts, request } = scene;
    this.drawn([filter, from, to, sides, parts.offsets, layout], () => this.draw(scene));
    this.plot.follow(scene);
    fill(this.outlines);
    if (request < 0) return;
    const { firstPiece } = sides[0].layout;
    /** @type {BoxVisitor} */
    const outline = (_, left, top, right, bottom) => {
      const style = `left:${left}px;top:${top}px;width:${right - left}px;height:${bottom - top}px`;
      this.outlines.append(html('div', { class: 'outline', style }));
    };
    this.visitPieces(scene, outline, firstPiece[request], firstPiece[request + 1]);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { plot } = this;
    const { trace, filter, parts } = scene;
    const [replay] = scene.sides;
    fill(this.title, `Blocks and offsets over time, under ${replay.name}`);
    fill(
      this.caption,
      'Each grey band is a block, and each coloured box is a request. ',
      !trace.isWhole && 'Only the requests that the page keeps are drawn. ',
      !replay.data.isPlaced && 'The trace does not say where its own allocator put each request. ',
      html('span', { class: 'hint' }, 'Click a box to pick it, or drag a box to zoom both ways.'),
    );

    plot.layOut(scene, scene.view.everything);
    const guides = replay.data.failure ? guidesOf([replay]) : [];
    const { blocks } = replay.layout;
    const height = blocks.base.reduce((most, base, block) => {
      const isInRange = blocks.first[block] <= scene.to && blocks.last[block] > scene.from;
      return isInRange ? Math.max(most, base + blocks.size[block]) : most;
    }, 1);
    const [low, high] = (parts.offsets ?? '').split('-').map(Number);
    const whole = [0, 1.1 * Math.max(height, ...guides.map(({ bytes }) => bytes))];
    plot.y.domain(low >= 0 && low < high && Number.isFinite(high) ? [low, high] : whole);
    plot.draw(scene, [], guides);

    const context = freshContext(plot.canvas, plot.width, plot.height);
    const bands = new Painter(context, plot.width, plot.height);
    this.visitBlocks(scene, (_, left, top, right, bottom) =>
      bands.box(left, top, right, bottom, FREE_COLOUR),
    );
    bands.finish();
    const boxes = new Painter(context, plot.width, plot.height);
    const { request } = replay.layout.pieces;
    this.visitPieces(scene, (piece, left, top, right, bottom) => {
      // What a search finds must show, however small it is.
      const least = filter.isActive && filter.requests[request[piece]] ? 1.5 : 0;
      const colour = requestColour(scene, request[piece]);
      boxes.box(left, top, Math.max(right, left + least), Math.max(bottom, top + least), colour);
    });
    boxes.finish();
  }

  /**
   * Returns a function that shows `visit` the part of a box that is in view.
   * @param {Scene} scene @param {BoxVisitor} visit
   * @returns {(item: number, first: number, last: number, base: number, size: number) => void}
   */
  clipping({ trace, from, to }, visit) {
    const { x, y } = this.plot;
    const [start, end] = x.domain();
    const [low, high] = y.domain();
    // D3's scales are too slow for a million boxes.
    const [x0, xStep] = [x(start), (x(end) - x(start)) / (end - start)];
    const [y0, yStep] = [y(low), (y(high) - y(low)) / (high - low)];
    return (item, first, last, base, size) => {
      if (last <= from || first > to || last <= first || base >= high || base + size <= low) return;
      visit(
        item,
        x0 + (trace.timeOf(Math.max(first, from)) - start) * xStep,
        y0 + (Math.min(base + size, high) - low) * yStep,
        x0 + (trace.timeOf(Math.min(last, to + 1)) - start) * xStep,
        y0 + (Math.max(base, low) - low) * yStep,
      );
    };
  }

  /** @param {Scene} scene @param {BoxVisitor} visit */
  visitBlocks(scene, visit) {
    const { first, last, base, size } = scene.sides[0].layout.blocks;
    const clipped = this.clipping(scene, visit);
    for (let block = 0; block < size.length; block++) {
      clipped(block, first[block], last[block], base[block], size[block]);
    }
  }

  /** @param {Scene} scene @param {BoxVisitor} visit */
  visitPieces(scene, visit, start = 0, end = scene.sides[0].layout.pieces.size.length) {
    const { trace, sides } = scene;
    const { blocks, pieces } = sides[0].layout;
    const clipped = this.clipping(scene, visit);
    for (let piece = start; piece < end; piece++) {
      const request = pieces.request[piece];
      const base = blocks.base[pieces.block[piece]] + pieces.offset[piece];
      const last = Math.min(trace.last[request], sides[0].end);
      clipped(piece, trace.first[request], last, base, pieces.size[piece]);
    }
  }

  /**
   * The nearest box within a few pixels of the pointer, or -1.
   * @param {MouseEvent} pointer @param {(visit: BoxVisitor) => void} visitAll
   */
  nearest(pointer, visitAll) {
    const [x, y] = this.plot.locate(pointer);
    let best = -1;
    let reach = 3;
    visitAll((item, left, top, right, bottom) => {
      const distance = Math.max(left - x, x - right, top - y, y - bottom, 0);
      if (distance < reach) [best, reach] = [item, distance];
    });
    return best;
  }

  /** @param {MouseEvent} pointer */
  describe(pointer) {
    const { scene } = this.plot;
    if (!scene) return;
    const piece = this.nearest(pointer, (visit) => this.visitPieces(scene, visit));
    if (piece >= 0) return describePiece(pointer, scene.sides[0], piece);
    const block = this.nearest(pointer, (visit) => this.visitBlocks(scene, visit));
    if (block >= 0) describeBlock(pointer, scene.sides[0], block);
    else hideTooltip();
  }

  /** @param {MouseEvent} pointer */
  choose(pointer) {
    const { scene, samples } = this.plot;
    if (!scene || !samples) return;
    const { trace } = scene;
    const moment = samples.moments[this.plot.columnAt(pointer)];
    const piece = this.nearest(pointer, (visit) => this.visitPieces(scene, visit));
    if (piece < 0) return pickMoment(scene, moment);
    const request = scene.sides[0].layout.pieces.request[piece];
    const at = trace.timeOf(clamp(moment, trace.first[request], trace.last[request] - 1));
    selection.pick({ at, request: trace.number[request] });
  }
}
