// What one policy did with a trace.

import { accumulate, countBelow, numbersOf, placesWhere } from './arrays.js';

/** @typedef {import('./trace.js').Trace} Trace */

/**
 * @typedef {object} Holding What a policy holds at one moment.
 * @property {number} reserved
 * @property {number} blockCount
 * @property {number} live
 * @property {number} padding
 * @property {number} stranded
 * @property {number} idle
 * @property {boolean} isComplete True if the page has every block and piece of this moment.
 * @property {Uint32Array} blocks
 * @property {Float64Array} starts Where each of the `blocks` begins when they lie end to end.
 * @property {Float64Array} used The bytes that the pieces take in each of the `blocks`.
 * @property {number[]} pieces
 * @property {Uint32Array} hosts The place in `blocks` of each of the `pieces`.
 */

export class Replay {
  /** @param {ReplayData} data @param {string} text The opened pack. @param {Trace} trace */
  constructor(data, text, trace) {
    this.data = data;
    this.name = data.name;
    this.trace = trace;
    this.text = text;
    /** @type {ReturnType<Replay['read']> | undefined} */
    this.readLayout = undefined;
    /** The moment after the last one that the policy reached. */
    this.end = trace.momentCount;
    if (data.failure) {
      this.end = trace.momentsFrom(Float64Array.of(data.failure.event + 1))[0];
    }
  }

  /** Most replays of a comparison are never looked at, so each is read on first use. */
  get layout() {
    this.readLayout ??= this.read(JSON.parse(this.text));
    return this.readLayout;
  }

  /** @param {ReplayPack} pack */
  read(pack) {
    const { trace } = this;
    const born = numbersOf(pack.blocks.born);
    const end = this.data.failure ? this.data.failure.event + 1 : trace.end;
    const ended = numbersOf(pack.blocks.life).map((life, block) =>
      life < 0 ? end : born[block] + life,
    );
    const blocks = {
      number: numbersOf(pack.blocks.number),
      size: numbersOf(pack.blocks.size),
      base: numbersOf(pack.blocks.base),
      born,
      ended,
      first: trace.momentsFrom(born),
      last: trace.momentsFrom(ended),
    };
    const request = new Uint32Array(numbersOf(pack.pieces.request));
    const pieces = {
      request,
      block: new Uint32Array(numbersOf(pack.pieces.block)),
      offset: numbersOf(pack.pieces.offset),
      size: numbersOf(pack.pieces.padding).map((more, piece) => more + trace.bytes[request[piece]]),
    };
    const firstPiece = new Uint32Array(trace.bytes.length + 1);
    for (const owner of request) firstPiece[owner + 1]++;
    for (let each = 1; each < firstPiece.length; each++) firstPiece[each] += firstPiece[each - 1];

    let reserved = numbersOf(pack.totals.reserved);
    if (trace.isWhole) {
      reserved = new Float64Array(trace.momentCount + 1);
      for (let block = 0; block < born.length; block++) {
        reserved[blocks.first[block]] += blocks.size[block];
        reserved[blocks.last[block]] -= blocks.size[block];
      }
      accumulate(reserved);
    }
    const totals = {
      blocks: numbersOf(pack.totals.blocks),
      live: numbersOf(pack.totals.live),
      required: numbersOf(pack.totals.required),
      idle: numbersOf(pack.totals.idle),
    };
    const spikes = { moment: numbersOf(pack.spikes.moment), bytes: numbersOf(pack.spikes.bytes) };
    return { blocks, pieces, firstPiece, reserved, totals, spikes };
  }

  /** It is undefined after a failure. @param {number} moment */
  reservedAt(moment) {
    return moment < this.end ? this.layout.reserved[moment] : undefined;
  }

  /** The most that is reserved from one moment until just before another.
   * @param {number} from @param {number} until */
  mostReserved(from, until) {
    const { reserved, spikes } = this.layout;
    let most = 0;
    for (let moment = from; moment < Math.min(until, this.end); moment++) {
      most = Math.max(most, reserved[moment]);
    }
    for (let spike = countBelow(spikes.moment, from); spikes.moment[spike] < until; spike++) {
      most = Math.max(most, spikes.bytes[spike]);
    }
    return most;
  }

  /** A request has several pieces if it was stitched, and none if it was not served.
   * @param {number} request */
  piecesOf(request) {
    const { firstPiece } = this.layout;
    const length = firstPiece[request + 1] - firstPiece[request];
    return Array.from({ length }, (_, piece) => firstPiece[request] + piece);
  }

  /**
   * @param {number} moment @param {Uint32Array} liveRequests
   * @returns {Holding | undefined} It is undefined after a failure.
   */
  holdingAt(moment, liveRequests) {
    if (moment >= this.end) return undefined;
    const { blocks: all, pieces: allPieces, firstPiece, totals, reserved } = this.layout;
    const blocks = placesWhere(countBelow(all.first, moment + 1), (b) => all.last[b] > moment);
    const starts = new Float64Array(blocks.length + 1);
    const placeOfBlock = new Uint32Array(all.size.length);
    blocks.forEach((block, place) => {
      starts[place + 1] = starts[place] + all.size[block];
      placeOfBlock[block] = place;
    });

    const pieces = [];
    let live = 0;
    for (const request of liveRequests) {
      if (firstPiece[request] < firstPiece[request + 1]) live += this.trace.bytes[request];
      for (let piece = firstPiece[request]; piece < firstPiece[request + 1]; piece++) {
        pieces.push(piece);
      }
    }
    const hosts = new Uint32Array(pieces).map((piece) => placeOfBlock[allPieces.block[piece]]);
    const used = new Float64Array(blocks.length);
    pieces.forEach((piece, place) => {
      used[hosts[place]] += allPieces.size[piece];
    });
    const drawn = used.reduce((sum, bytes) => sum + bytes, 0);
    const emptyBytes = blocks.reduce((sum, b, place) => sum + (used[place] ? 0 : all.size[b]), 0);

    const required = totals.required[moment] ?? drawn;
    const idle = totals.idle[moment] ?? emptyBytes;
    live = totals.live[moment] ?? live;
    return {
      reserved: reserved[moment],
      blockCount: totals.blocks[moment] ?? blocks.length,
      live,
      padding: required - live,
      stranded: Math.max(reserved[moment] - required - idle, 0),
      idle,
      isComplete: drawn === required && starts[blocks.length] === reserved[moment],
      blocks,
      starts,
      used,
      pieces,
      hosts,
    };
  }

  /** The largest hole in each block that is held. @param {Holding} holding */
  largestHoles({ blocks, starts, pieces, hosts }) {
    const { offset, size } = this.layout.pieces;
    const begins = new Float64Array(pieces).map((piece, at) => starts[hosts[at]] + offset[piece]);
    // Pieces do not overlap, so their beginnings and their ends sort alike.
    const ends = begins.map((begin, at) => begin + size[pieces[at]]).sort();
    begins.sort();
    let next = 0;
    return new Float64Array(blocks.length).map((_, place) => {
      let covered = starts[place];
      let largest = 0;
      for (; begins[next] < starts[place + 1]; next++) {
        largest = Math.max(largest, begins[next] - covered);
        covered = ends[next];
      }
      return Math.max(largest, starts[place + 1] - covered);
    });
  }

  /** The request that the policy was refused at this time, or -1. @param {number} time */
  refusedAt(time) {
    const { born } = this.trace;
    const request = countBelow(born, time);
    return this.data.failure?.event === time && born[request] === time ? request : -1;
  }
}
