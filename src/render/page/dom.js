// Text reaches the page only as text nodes and attribute values, so a trace cannot add markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | false | undefined>} Attributes */

/**
 * @template {Element} T
 * @param {T} element @param {Attributes} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  return element;
}

/**
 * @template {Element} T
 * @param {T} element @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat()) {
    if (child) fragment.append(child);
  }
  element.replaceChildren(fragment);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(setAttributes(document.createElement(tag), attributes), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  return fill(setAttributes(element, attributes), ...children);
}

/** @param {Child | Child[]} content @param {() => void} action @param {Attributes} attributes */
export function button(content, action, attributes = {}) {
  const element = html('button', { type: 'button', ...attributes }, content);
  element.addEventListener('click', action);
  return element;
}

/** Lets a long name break between its parts, and not in the middle of one. @param {string} name */
export function breakable(name) {
  if (!/\S{16}/.test(name)) return [name];
  return name.split(/(?<=::|[_/.])(?=[a-z])/i).flatMap((part) => [part, html('wbr')]);
}

/** @param {(Child | Child[])[]} content */
export function note(...content) {
  return html('p', { class: 'faint' }, ...content);
}

/** @param {string} colour */
export function swatch(colour) {
  return html('i', { class: 'swatch', style: `background:${colour}` });
}

/** @param {[string, Child | Child[]][]} entries Those without a value are left out. */
export function facts(entries) {
  const rows = entries
    .filter(([, value]) => value)
    .map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value)));
  return html('dl', { class: 'facts' }, rows);
}

/**
 * Redraws a part of the page, and gives the keyboard's focus to the control that takes the place of
 * the one that had it.
 * @param {HTMLElement} region @param {() => void} redraw
 */
export function keepingFocus(region, redraw) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement) || !region.contains(focused)) return redraw();
  const controls = () => [...region.querySelectorAll('a, button, select, summary')];
  const place = controls().indexOf(focused);
  redraw();
  if (focused.isConnected) return;
  const now = controls();
  const heir =
    now.find((control) => control.textContent === focused.textContent && focused.textContent) ??
    now[Math.min(place, now.length - 1)];
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}
