import { fill, html, keepingFocus } from '../dom.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {import('../dom.js').Child} Child */

/**
 * A panel that is made anew from each scene. `write` returns its contents, or nothing to hide it.
 * @param {string} name @param {boolean} isWide
 * @param {(redraw: () => void) => (scene: Scene) => Child[] | undefined} makeWriter
 */
export function card(name, isWide, makeWriter) {
  const element = html('div', { class: isWide ? 'card wide' : 'card', 'data-panel': name });
  /** @type {Scene | undefined} */
  let shown;
  const write = makeWriter(() => keepingFocus(element, () => shown && update(shown)));
  /** @param {Scene} scene */
  function update(scene) {
    shown = scene;
    const contents = write(scene);
    fill(element, contents ?? []).hidden = !contents;
  }
  return { element, update };
}
