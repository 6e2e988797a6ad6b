import { fill, html, swatch } from './dom.js';

/** @typedef {[name: string, value: string, colour?: string]} TooltipRow */

const tooltipBox = html('div', { id: 'tooltip', hidden: '', 'aria-hidden': 'true' });
document.body.append(tooltipBox);

export function hideTooltip() {
  tooltipBox.hidden = true;
}

/** @param {MouseEvent} pointer @param {string} title @param {TooltipRow[]} rows */
export function showTooltip(pointer, title, rows) {
  fill(
    tooltipBox,
    html('b', {}, title),
    rows.map(([name, value, colour]) =>
      html('div', {}, html('span', {}, colour && swatch(colour), name), html('span', {}, value)),
    ),
  );
  tooltipBox.hidden = false;
  /** @type {(at: number, size: number, room: number) => string} */
  const beside = (at, size, room) => {
    const place = at + 20 + size > room ? at - 20 - size : at + 20;
    return `${Math.max(Math.min(place, room - size - 4), 4)}px`;
  };
  const { clientWidth, clientHeight } = document.documentElement;
  tooltipBox.style.left = beside(pointer.clientX, tooltipBox.offsetWidth, clientWidth);
  tooltipBox.style.top = beside(pointer.clientY, tooltipBox.offsetHeight, clientHeight);
}

/**
 * Shows a tooltip under a mouse, or after a tap. `describe` shows it, and `choose` acts on a click.
 * @param {HTMLElement} element
 * @param {(pointer: MouseEvent) => void} describe @param {(pointer: MouseEvent) => void} choose
 */
export function followPointer(element, describe, choose) {
  element.addEventListener('pointermove', (pointer) => {
    if (pointer.pointerType === 'mouse' && pointer.buttons === 0) describe(pointer);
  });
  element.addEventListener('pointerleave', (pointer) => {
    if (pointer.pointerType === 'mouse') hideTooltip();
  });
  element.addEventListener('click', (pointer) => {
    describe(pointer);
    choose(pointer);
  });
}

for (const type of ['pointerdown', 'keydown', 'wheel', 'beforeprint']) {
  addEventListener(type, hideTooltip, { capture: true, passive: true });
}
