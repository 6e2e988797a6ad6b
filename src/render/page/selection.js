// The one selection that the whole page follows. It lives in the address, after the #.

import { breakable, html } from './dom.js';

/** These narrow the page to the requests that have this name. */
export const OWNER_PARTS = /** @type {const} */ (['tag', 'line', 'module', 'role', 'shape']);
/** These are the parts that narrow the page. `frames` is a box of the flame graph. */
export const FILTER_PARTS = /** @type {const} */ ([...OWNER_PARTS, 'frames', 'search']);
/**
 * These mean something in one view only. `at` is the moment, `from` and `to` are the range, and
 * `offsets` is the part of the map's height in view. `request` counts the trace's requests from 0.
 */
const VIEW_PARTS = /** @type {const} */ (['at', 'from', 'to', 'offsets', 'frames', 'request']);
/** `lines` lists the policies that are charted, and `list` is "live" or "all". */
const SHOWN_PARTS = /** @type {const} */ (['view', 'policy', 'versus', 'lines', 'list']);

/** @typedef {(typeof FILTER_PARTS | typeof VIEW_PARTS | typeof SHOWN_PARTS)[number]} Part */
/** @typedef {Partial<Record<Part, string>>} Chosen */
/** @typedef {Partial<Record<Part, string | number>>} Picks An undefined part is cleared. */

/** @type {Part[]} */
const ALL_PARTS = [...new Set([...SHOWN_PARTS, ...VIEW_PARTS, ...FILTER_PARTS])];

/** @param {string} fragment */
export function parseAddress(fragment) {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ''));
  /** @type {Chosen} */
  const parts = {};
  for (const part of ALL_PARTS) {
    const value = parameters.get(part);
    if (value) parts[part] = value;
  }
  return parts;
}

/** @param {Picks} parts */
function addressOf(parts) {
  const parameters = new URLSearchParams();
  for (const part of ALL_PARTS) {
    if (parts[part] !== undefined) parameters.set(part, String(parts[part]));
  }
  return `#${parameters}`;
}

/** @param {Chosen} parts */
export function withoutViewParts(parts) {
  const rest = { ...parts };
  for (const part of VIEW_PARTS) delete rest[part];
  return rest;
}

export const selection = {
  parts: parseAddress(location.hash),
  /** The view that is open while the address names none. */
  firstView: '',
  /** @type {(() => void)[]} */
  listeners: [],

  get view() {
    return this.parts.view ?? this.firstView;
  },

  /**
   * Changes some parts. A run of `passing` changes, such as the steps of a held key, is one entry
   * in the browser's history.
   * @param {Picks} picks
   */
  pick(picks, passing = false) {
    const isSameView = (picks.view ?? this.view) === this.view;
    const parts = { ...(isSameView ? this.parts : withoutViewParts(this.parts)), ...picks };
    const address = addressOf(
      parts.view === this.firstView ? { ...parts, view: undefined } : parts,
    );
    try {
      history[passing && history.state === true ? 'replaceState' : 'pushState'](
        passing,
        '',
        address,
      );
    } catch {
      // A sandboxed frame has no history, and the page works without it.
    }
    this.show(address);
  },

  /** @param {string} address */
  show(address) {
    this.parts = parseAddress(address);
    for (const listener of this.listeners) listener();
  },

  link() {
    return location.href.replace(/#.*/, '') + addressOf(this.parts);
  },
};

/**
 * A link that adds these parts to the selection. document/links.js follows it.
 * @param {Picks} picks @param {(import('./dom.js').Child)[]} content
 */
export function pickLink(picks, ...content) {
  const children = content.map((each) => (typeof each === 'string' ? breakable(each) : each));
  return html('a', { href: addressOf(picks) }, ...children);
}
