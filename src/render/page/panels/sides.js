// Two policies side by side on the picked moment.

import { BlockMap } from '../charts/block_map.js';
import { copyButton } from '../document/copy.js';
import { facts, fill, html, keepingFocus, note, swatch } from '../dom.js';
import { formatCounted, formatExactSize, formatSize, shorten } from '../format.js';
import { highest, placesWhere, remembered } from '../model/arrays.js';
import { FREE_COLOUR, STRANDED_COLOUR } from '../model/colours.js';
import { pickLink, selection } from '../selection.js';
import { countColumn, listTable, RowLimit, sizeColumn } from './list.js';
import { requestLink } from './requests.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {import('../model/replay.js').Replay} Replay */
/** @typedef {import('../model/replay.js').Holding} Holding */

export class SideCard {
  /** @param {import('../model/view.js').View} view @param {number} side */
  constructor(view, side) {
    this.side = side;
    this.chooser = html(
      'select',
      { 'aria-label': side === 0 ? 'Policy' : 'Policy to compare with' },
      view.replays.map(({ name }) => html('option', { value: name }, shorten(name, 60))),
    );
    this.chooser.addEventListener('change', () => this.choose());
    this.title = html('div', { class: 'title-row' });
    this.figures = html('div');
    this.map = new BlockMap();
    this.measured = remembered();
    this.pins = html('div');
    this.element = html(
      'div',
      {
        class: view.replays.length > 1 ? 'card' : 'card wide',
        'data-panel': ['policy', 'versus'][side],
      },
      [this.title, this.figures, html('div', {}, this.map.element), this.pins],
    );
    this.copy = html('span');
    fill(this.title, [
      html(
        'h3',
        {},
        view.replays.length > 1 ? 'Blocks under' : `Blocks under ${view.replays[0].name}`,
      ),
      view.replays.length > 1 && this.chooser,
      this.copy,
    ]);
    /** @type {Scene | undefined} */
    this.scene = undefined;
    this.limit = new RowLimit(4, () =>
      keepingFocus(this.element, () => this.scene && this.draw(this.scene)),
    );
  }

  /** Choosing the other side's policy swaps the two. */
  choose() {
    if (!this.scene) return;
    const names = this.scene.sides.map(({ name }) => name);
    if (names[1 - this.side] === this.chooser.value) names.reverse();
    names[this.side] = this.chooser.value;
    selection.pick({ policy: names[0], versus: names[1], at: this.scene.time });
  }

  /** @param {Scene} scene @param {Layout} layout */
  update(scene, layout) {
    this.measured([layout], () => this.map.measure());
    this.draw(scene);
  }

  /** @param {Scene} scene */
  draw(scene) {
    this.scene = scene;
    const { trace, moment, census, sides, view } = scene;
    const replay = sides[this.side];
    const { failure, option, isPlaced } = replay.data;
    this.chooser.value = replay.name;
    fill(this.copy, option && !view.data.isPlan && copyButton(option));
    const holding = replay.holdingAt(moment, census.allRequests);
    this.map.element.hidden = !holding;
    if (!holding) {
      const at = failure?.event ?? 0;
      fill(
        this.figures,
        html(
          'p',
          { class: 'bad' },
          'It failed before this, at ',
          pickLink({ at }, `event ${at}`),
          '.',
        ),
      );
      fill(this.pins);
      return;
    }

    const holes = holding.isComplete && isPlaced ? replay.largestHoles(holding) : undefined;
    const refused = replay.refusedAt(scene.time);
    fill(this.figures, this.describe(holding, isPlaced, holes));
    // Both maps have one scale, so that the larger footprint looks larger.
    const extents = sides.map(
      (side) => (side.reservedAt(moment) ?? 0) + (trace.bytes[side.refusedAt(scene.time)] ?? 0),
    );
    this.map.draw(scene, replay, holding, Math.max(...extents), trace.bytes[refused] ?? 0);
    const key = [
      html('span', {}, html('i', { class: 'swatch edge' }), 'start of a block'),
      holes && html('span', {}, swatch(STRANDED_COLOUR), 'stranded'),
      holes && html('span', {}, swatch(FREE_COLOUR), 'idle'),
      refused >= 0 &&
        html(
          'span',
          {},
          html('i', { class: 'swatch refused' }),
          requestLink(trace, refused, 'the refused request'),
        ),
    ];
    fill(
      this.pins,
      html('div', { class: 'legend' }, key),
      failure?.event === scene.time &&
        html('p', { class: 'bad' }, `It fails here: ${failure.message}`),
      holes && this.pinnedBlocks(scene, replay, holding, holes),
      !isPlaced &&
        note(
          "These are the blocks that the program's own allocator held. Only a replay shows the requests in them.",
        ),
      isPlaced &&
        !holes &&
        note(
          'The figures are exact. The map lacks the smaller requests or blocks, so grey is not all free.',
        ),
    );
  }

  /** @param {Holding} holding @param {boolean} isPlaced @param {Float64Array | undefined} holes */
  describe(holding, isPlaced, holes) {
    const parts = /** @type {const} */ (['live', 'padding', 'stranded', 'idle']);
    /** @type {(name: string, bytes: number, text?: string) => [string, HTMLElement]} */
    const figure = (name, bytes, text = formatSize(bytes)) => [
      name,
      html('data', { value: bytes, 'data-figure': name, title: formatExactSize(bytes) }, text),
    ];
    const blocks = formatCounted(holding.blockCount, 'block');
    return facts([
      figure('reserved', holding.reserved, `${formatSize(holding.reserved)} in ${blocks}`),
      ...(isPlaced ? parts.map((part) => figure(part, holding[part])) : []),
      ...(holes
        ? [
            figure(
              'largest hole',
              holes.reduce((a, b) => Math.max(a, b), 0),
            ),
          ]
        : []),
    ]);
  }

  /** @param {Scene} scene @param {Replay} replay @param {Holding} holding @param {Float64Array} holes */
  pinnedBlocks({ trace }, { layout, name }, { blocks, used, pieces, hosts }, holes) {
    const oldest = new Int32Array(blocks.length).fill(-1);
    const counts = new Uint32Array(blocks.length);
    pieces.forEach((piece, place) => {
      if (counts[hosts[place]]++ === 0) oldest[hosts[place]] = layout.pieces.request[piece];
    });
    const free = (/** @type {number} */ place) => layout.blocks.size[blocks[place]] - used[place];
    const withRoom = placesWhere(blocks.length, (place) => free(place) > 0);
    if (withRoom.length === 0) return [];
    const pin = (/** @type {number} */ place) => {
      const request = oldest[place];
      if (request < 0) return 'nothing';
      const text = `${shorten(trace.originOf(request).tag, 40)}, ${formatSize(trace.bytes[request])}`;
      return [
        requestLink(trace, request, text),
        counts[place] > 1 && ` and ${counts[place] - 1} more`,
      ];
    };
    /** @type {import('./list.js').ListColumn<number>[]} */
    const columns = [
      { title: 'pinned by', cell: pin },
      sizeColumn('free', free),
      sizeColumn('largest hole', (place) => holes[place]),
      sizeColumn('size', (place) => layout.blocks.size[blocks[place]]),
      countColumn('block', (place) => layout.blocks.number[blocks[place]]),
    ];
    return [
      listTable(
        `Blocks of ${name} with the most free bytes`,
        columns,
        highest(withRoom, this.limit.rows, free),
      ),
      this.limit.footer(withRoom.length, 'free or partly free block'),
    ];
  }
}
