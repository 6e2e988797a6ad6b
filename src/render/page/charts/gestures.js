// How a mouse, a finger and the keyboard change the moment and the range in a chart over time.

import { clamp, countBelow } from '../model/arrays.js';
import { selection } from '../selection.js';
import { hideTooltip } from '../tooltip.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {import('./time_plot.js').TimePlot} TimePlot */

export const GESTURE_HINT =
  'Click or tap to pick a moment, and drag sideways to pick a range. Shift-drag pans, and a ' +
  'double click shows the whole trace. Keys: arrows move (with Shift, by one event), Page Up and ' +
  'Page Down go by phase, [ and ] end the range here, + and − zoom, and Escape resets.';

/** @param {Scene} scene @param {number} moment */
export function pickMoment({ view, trace, from, to, sides }, moment, passing = false) {
  const inside = clamp(moment, 0, trace.momentCount - 1);
  // The range stays as it is shown, and follows a moment that steps out of it.
  const shift = inside - clamp(inside, from, to);
  const isUsual = to - from + 1 === trace.momentCount && !sides[0]?.data.failure;
  const [first, last] = isUsual ? [] : [from, to].map((end) => trace.timeOf(end + shift));
  selection.pick({ view: view.name, at: trace.timeOf(inside), from: first, to: last }, passing);
}

/** The moment stays if it is in the range, and otherwise goes to the range's peak.
 * @param {Scene} scene @param {number} from @param {number} to
 * @param {import('../selection.js').Picks} more */
export function pickRange({ view, trace, moment, time }, from, to, more = {}, passing = false) {
  const length = Math.min(Math.abs(to - from), trace.momentCount - 1);
  const first = clamp(Math.min(from, to), 0, trace.momentCount - 1 - length);
  const at = moment >= first && moment <= first + length ? time : undefined;
  const range = { from: trace.timeOf(first), to: trace.timeOf(first + length) };
  selection.pick({ view: view.name, at, ...range, ...more }, passing);
}

/** @param {Scene} scene */
export function pickWholeTrace(scene) {
  pickRange(scene, 0, scene.trace.momentCount - 1, { offsets: undefined });
}

/** Scales the range about the moment. @param {Scene} scene @param {number} factor */
export function zoom(scene, factor) {
  const half = Math.max(Math.round(((scene.to - scene.from + 1) * factor) / 2), 1);
  pickRange(scene, scene.moment - half, scene.moment + half);
}

/** @param {Scene} scene @param {number} direction */
function pickPhase(scene, direction) {
  const { trace, moment } = scene;
  const starts = trace.momentsFrom(trace.phases.start);
  const next = direction > 0 ? countBelow(starts, moment + 1) : countBelow(starts, moment) - 1;
  const tenth = Math.ceil((scene.to - scene.from + 1) / 10);
  pickMoment(scene, starts[next] ?? moment + direction * tenth, true);
}

/** @param {TimePlot} plot @param {Scene} scene @param {KeyboardEvent} press */
function actionFor(plot, scene, { key, shiftKey }) {
  const { moment, from, to } = scene;
  const step = (/** @type {number} */ direction) => () =>
    pickMoment(scene, shiftKey ? moment + direction : plot.momentBeside(direction), true);
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: step(-1),
    ArrowRight: step(1),
    PageUp: () => pickPhase(scene, -1),
    PageDown: () => pickPhase(scene, 1),
    Home: () => pickMoment(scene, from),
    End: () => pickMoment(scene, to),
    Enter: () => pickMoment(scene, moment),
    '[': () => pickRange(scene, moment, to),
    ']': () => pickRange(scene, from, moment),
    '+': () => zoom(scene, 0.5),
    '=': () => zoom(scene, 0.5),
    '-': () => zoom(scene, 2),
    Escape: () => pickWholeTrace(scene),
  };
  return actions[key];
}

/** @param {TimePlot} plot */
export function listenForKeys(plot) {
  plot.element.addEventListener('keydown', (press) => {
    // Some keyboards type a bracket with Ctrl and Alt together, or with Alt alone.
    const isShortcut =
      (press.ctrlKey || press.altKey || press.metaKey) && !'[]'.includes(press.key);
    const action = plot.scene && !isShortcut && actionFor(plot, plot.scene, press);
    if (!action) return;
    press.preventDefault();
    action();
  });
}

/** An upright swipe is left to the browser, which scrolls. @param {TimePlot} plot */
export function listenForDrags(plot) {
  const LEAST_DRAG = 8;
  const { element } = plot;
  /** @type {{start: [number, number], scene: Scene, pans: boolean, moved: boolean} | undefined} */
  let drag;
  let hasJustDragged = false;

  element.addEventListener('pointerdown', (pointer) => {
    hasJustDragged = false;
    if (!plot.scene || pointer.button !== 0 || !pointer.isPrimary) return;
    drag = { start: plot.locate(pointer), scene: plot.scene, pans: pointer.shiftKey, moved: false };
    element.setPointerCapture(pointer.pointerId);
  });
  element.addEventListener('pointermove', (pointer) => {
    if (!drag || !pointer.isPrimary) return;
    const { start, scene } = drag;
    const [x, y] = plot.locate(pointer);
    const wasMoving = drag.moved;
    drag.moved ||= Math.hypot(x - start[0], y - start[1]) > LEAST_DRAG;
    if (!drag.moved) return;
    hideTooltip();
    if (!drag.pans) return plot.showDrag(start, [x, y], pointer.pointerType === 'mouse');
    const shift = Math.round(((start[0] - x) / plot.plotWidth) * (scene.to - scene.from + 1));
    pickRange(scene, scene.from + shift, scene.to + shift, {}, wasMoving);
  });
  element.addEventListener('pointerup', () => {
    hasJustDragged = drag?.moved ?? false;
    drag = undefined;
    plot.endDrag(true);
  });
  element.addEventListener('pointercancel', () => {
    drag = undefined;
    plot.endDrag(false);
  });
  element.addEventListener(
    'click',
    (click) => {
      if (hasJustDragged) click.stopImmediatePropagation();
    },
    { capture: true },
  );
  element.addEventListener('dblclick', () => plot.scene && pickWholeTrace(plot.scene));
}
