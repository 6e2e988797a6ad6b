// The selection in words, and the controls that change it without a chart.

import { pickMoment, pickRange, pickWholeTrace, zoom } from '../charts/gestures.js';
import { commandLine, copyButton } from '../document/copy.js';
import { button, fill, html, note } from '../dom.js';
import {
  capitalise,
  formatCounted,
  formatExactSize,
  formatNumber,
  formatSize,
  shorten,
} from '../format.js';
import { FILTER_PARTS, selection } from '../selection.js';

/** @typedef {import('../model/view.js').Scene} Scene */

/** @param {string} label @param {(time: number) => void} choose */
function timeField(label, choose) {
  const field = html('input', {
    inputmode: 'numeric',
    class: 'time',
    'aria-label': label,
    autocomplete: 'off',
  });
  field.addEventListener('change', () => {
    const digits = field.value.replace(/[\s,_]/g, '');
    const isNumber = /^-?\d{1,16}$/.test(digits);
    field.setCustomValidity(isNumber ? '' : 'Type a whole number.');
    if (isNumber) choose(Number(digits));
    else field.reportValidity();
  });
  return field;
}

/** @param {HTMLInputElement} field @param {number} time */
function showTime(field, time) {
  field.value = String(time);
  field.setCustomValidity('');
}

/** It stays in view while the panels scroll. */
export class SelectionBar {
  /** @param {() => Scene} scene @param {string} unit */
  constructor(scene, unit) {
    this.field = timeField(`Picked ${unit}`, (at) => selection.pick({ at }));
    this.summary = html('output', { 'aria-live': 'polite' });
    this.chips = html('span', { class: 'chips' });
    const step = (/** @type {number} */ by) => () => pickMoment(scene(), scene().moment + by, true);
    this.element = html(
      'div',
      { class: 'selection-bar', role: 'group', 'aria-label': 'Selection', tabindex: -1 },
      [
        html('span', { class: 'stepper' }, [
          capitalise(unit),
          button('‹', step(-1), { 'aria-label': 'Previous moment' }),
          this.field,
          button('›', step(1), { 'aria-label': 'Next moment' }),
        ]),
        this.summary,
        this.chips,
        copyButton(() => selection.link(), 'Copy link'),
      ],
    );
  }

  /** @param {Scene} scene */
  update({ view, trace, moment, time, askedTime, census, filter, parts, sides }) {
    showTime(this.field, time);
    const { bytes, count } = census.total;
    const phase = trace.phaseName(trace.phaseAt(time));
    fill(this.summary, [
      html(
        'data',
        { value: bytes, class: 'strong', title: formatExactSize(bytes) },
        formatSize(bytes),
      ),
      filter.isActive ? ` of ${formatSize(view.everything.totals[moment])} live` : ' live',
      ` in ${formatCounted(count, 'request')}`,
      sides.some((side) => census.requests.includes(side.refusedAt(time))) &&
        ', the refused one included',
      phase && `, in '${shorten(phase, 60)}'`,
      askedTime !== time &&
        html('span', { class: 'warning' }, ` (the page's nearest to ${askedTime})`),
    ]);
    const chips = FILTER_PARTS.filter((part) => parts[part] !== undefined).map((part) => {
      const name =
        part === 'frames' ? `under: ${filter.path.at(-1) ?? ''}` : `${part}: ${parts[part]}`;
      const clear = () => {
        selection.pick({ [part]: undefined });
        this.element.focus({ preventScroll: true });
      };
      return button(`${shorten(name, 48)} ×`, clear, {
        'aria-label': `Clear ${shorten(name, 200)}`,
      });
    });
    fill(this.chips, chips);
  }
}

export class Controls {
  /** @param {() => Scene} scene @param {string} unit */
  constructor(scene, unit) {
    const momentFor = (/** @type {number} */ time) => scene().trace.momentFor(time);
    const last = () => scene().trace.momentCount - 1;
    const start = (/** @type {number} */ from) =>
      pickRange(scene(), from, from > scene().to ? last() : scene().to);
    const end = (/** @type {number} */ to) =>
      pickRange(scene(), to < scene().from ? 0 : scene().from, to);
    this.from = timeField(`First ${unit} of the range`, (time) => start(momentFor(time)));
    this.to = timeField(`Last ${unit} of the range`, (time) => end(momentFor(time)));
    this.search = html('input', {
      type: 'search',
      'aria-label': 'Search by tag, frame, id, shape or size',
      placeholder: 'a tag, frame, id, shape or size, such as >1MB',
      autocapitalize: 'off',
      spellcheck: 'false',
    });
    const search = () => {
      const words = this.search.value.trim() || undefined;
      if (words !== selection.parts.search) selection.pick({ search: words }, true);
    };
    let timer = 0;
    this.search.addEventListener('input', () => {
      clearTimeout(timer);
      timer = setTimeout(search, 150);
    });
    this.search.addEventListener('change', () => {
      clearTimeout(timer);
      search();
    });
    this.landmarks = html('span');
    this.notes = html('div');
    /** @type {(name: string, ...controls: HTMLElement[]) => HTMLElement} */
    const row = (name, ...controls) =>
      html(
        'div',
        { class: 'control-row', role: 'group', 'aria-label': name },
        html('b', {}, name),
        controls,
      );
    this.element = html('div', { class: 'card wide', 'data-panel': 'controls' }, [
      row('Go to', this.landmarks),
      row(
        'Range',
        html('span', {}, [
          html('span', { class: 'stepper' }, this.from, 'to', this.to),
          button('Start here', () => start(scene().moment)),
          button('End here', () => end(scene().moment)),
          button('Zoom in', () => zoom(scene(), 0.5)),
          button('Zoom out', () => zoom(scene(), 2)),
          button('Whole trace', () => pickWholeTrace(scene())),
        ]),
      ),
      row('Search', this.search),
      this.notes,
    ]);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { view, trace, sides, parts, time, filter } = scene;
    showTime(this.from, trace.timeOf(scene.from));
    showTime(this.to, trace.timeOf(scene.to));
    if (this.search.value.trim() !== (parts.search ?? '')) this.search.value = parts.search ?? '';
    const landmarks = view.landmarks(sides);
    if (filter.isActive) {
      landmarks.push({
        label: 'Peak of what matches',
        event: trace.timeOf(filter.peakBetween(scene.from, scene.to)),
      });
    }
    fill(
      this.landmarks,
      landmarks.map(({ label, event }) =>
        button(shorten(label, 50), () => selection.pick({ at: event }), {
          'aria-current': event === time && 'true',
        }),
      ),
    );

    const { command } = view.data;
    const inTrace = Math.min(Math.max(scene.askedTime, 0), trace.end - 1);
    const thinning = [
      `This trace is too large for one page, which keeps ${formatNumber(trace.momentCount)} of its moments, `,
      'the highest of each stretch among them. A pick goes to the nearest, and its figures are exact.',
      command &&
        ' This command reaches any event, and with -o FILE.html it makes a page that has it:',
    ];
    fill(
      this.notes,
      !trace.isWhole && note(...thinning),
      command && commandLine(`${command}${sides[0]?.data.words ?? ''} --at ${inTrace}`),
      filter.mayMissSums &&
        note('A search by id, shape or size finds only the requests that the page keeps singly.'),
    );
  }
}
