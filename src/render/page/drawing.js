// A pick draws the panels that are in view at once, and the others after the next frame.

import { keepingFocus } from './dom.js';

/** @type {Map<HTMLElement, () => void>} */
const staleCards = new Map();
/** @type {WeakSet<Element>} */
const cardsOutOfView = new WeakSet();
const viewWatch = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting || !target.checkVisibility()) cardsOutOfView.delete(target);
    else cardsOutOfView.add(target);
  }
});
let isCatchingUp = false;

/** @param {HTMLElement} element @param {() => void} draw */
export function queueDrawing(element, draw) {
  viewWatch.observe(element);
  staleCards.set(element, draw);
}

/**
 * What the reader is using stays where it is, although cards above it change their height.
 * @param {() => void} change
 */
export function holdingStill(change) {
  const inUse = [
    document.activeElement?.closest('.card'),
    ...document.querySelectorAll('.card:hover'),
  ];
  const anchor = inUse.find((element) => {
    const area = element?.getBoundingClientRect();
    return area && area.bottom > 0 && area.top < innerHeight;
  });
  const top = anchor?.getBoundingClientRect().top ?? 0;
  change();
  if (anchor?.checkVisibility()) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

/** @param {(element: HTMLElement) => boolean} isWanted */
function drawStale(isWanted) {
  for (const [element, draw] of staleCards) {
    if (!isWanted(element)) continue;
    staleCards.delete(element);
    keepingFocus(element, draw);
  }
  document.body.ariaBusy = String(staleCards.size > 0);
}

export function drawAllNow() {
  drawStale(() => true);
}

export function drawWhatIsInView() {
  drawStale((element) => !cardsOutOfView.has(element));
  if (staleCards.size === 0 || isCatchingUp) return;
  isCatchingUp = true;
  requestAnimationFrame(() =>
    setTimeout(() => {
      isCatchingUp = false;
      holdingStill(drawAllNow);
    }),
  );
}
