'use strict';
// What every chart uses. Text from a trace reaches the page through textContent only.

// Mid-tones, which read on light and dark alike, so that a canvas needs no theme.
const PALETTE = [
  '#3b7ddd', '#e8833a', '#2fa878', '#d9536f', '#9a6fd8', '#21a7bd', '#c2a22b', '#d873bd', '#7a9a2e',
  '#a9714b', '#6470c9', '#e2624a', '#4f9d9a', '#b5539c', '#8c8c3a', '#7b6fa8', '#c76b2b'
];
const GREY = '#8a929e';
const GRID = 'rgba(138, 146, 158, 0.22)';
const MB = 2 ** 20;
// The room for a chart's vertical axis; equal everywhere, so that their events line up.
const AXIS_WIDTH = 72;

const colourOf = (index) => PALETTE[index % PALETTE.length];
// Blue and orange mean live and stranded bytes wherever policies are shown.
const policyColour = (index) => PALETTE[2 + index % (PALETTE.length - 2)];
const formatNumber = (value, digits = 0) =>
    value.toLocaleString('en-US', {minimumFractionDigits: digits, maximumFractionDigits: digits});
const formatPercent = (share) => formatNumber(share * 100, 2) + '%';

function formatSize(bytes) {
  if (bytes < 1024) return formatNumber(bytes) + ' B';
  return bytes < MB ? formatNumber(bytes / 1024, 1) + ' KB' : formatNumber(bytes / MB, 1) + ' MB';
}

/** Round values from low to high, about `count` of them. */
function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / Math.max(count, 1), least);
  if (!(rough > 0)) return [];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const values = [];
  for (let n = Math.ceil(low / step); n * step <= high && values.length < 50; n++) {
    values.push(n * step);
  }
  return values;
}

function sizeTicks(low, high, count) {
  const [unit, name] = high >= MB ? [MB, 'MB'] : high >= 1024 ? [1024, 'KB'] : [1, 'B'];
  return ticks(low / unit, high / unit, count, 1 / unit)
      .map((value) => ({
             v: value * unit,
             label: `${value.toLocaleString('en-US', {maximumFractionDigits: 4})} ${name}`,
           }));
}

function eventTicks(low, high, pixels) {
  return ticks(low, high, pixels / 110, 1).map((v) => ({v, label: formatNumber(v)}));
}

/** The index of the last entry that is at most `value`, or -1. */
function lastAtMost(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low - 1;
}

function add(parent, tag, className = '', text = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.className = className;
  element.textContent = text;
  return element;
}

function addKey(parent, tag, colour, text) {
  const key = add(parent, tag, 'key');
  add(key, 'i').style.background = colour;
  key.append(text);
  return key;
}

function phaseName(trace, event) {
  const {events, names, thinned} = trace.phases;
  const index = lastAtMost(events, event);
  if (index < 0 || names.length < 2) return '';
  return (thinned ? 'in or after ' : '') + names[index];
}

/** Marks where the phases start, and names as many as there is room for. */
function drawPhases(context, trace, area, toX) {
  const {events, names} = trace.phases;
  if (events.length < 2) return;
  context.save();
  context.font = '11px sans-serif';
  context.textBaseline = 'top';
  let free = area.x;
  events.forEach((start, index) => {
    const left = Math.max(toX(start), area.x);
    const right = Math.min(toX(events[index + 1] ?? trace.events), area.x + area.w);
    if (right <= left) return;
    context.fillStyle = 'rgba(138, 146, 158, 0.06)';
    if (index % 2 && right - left >= 12) context.fillRect(left, area.y, right - left, area.h);
    const end = left + context.measureText(names[index]).width + 4;
    const named = left >= free && end < area.x + area.w;
    context.fillStyle = GREY;
    if (named || right - left >= 3) context.fillRect(left, area.y, 0.6, named ? 15 : 3);
    if (!named) return;
    context.fillText(names[index], left + 4, area.y + 5);
    free = end + 24;
  });
  context.restore();
}

const tooltip = {
  element: Object.assign(add(document.body, 'div'), {id: 'tooltip'}),

  /** `rows` are [name, value, colour]. */
  show(pointer, title, rows) {
    const box = this.element;
    box.replaceChildren();
    add(box, 'b', '', title);
    for (const [name, value, colour] of rows) {
      const row = add(box, 'div');
      if (colour) {
        addKey(row, 'span', colour, name);
      } else {
        add(row, 'span', 'faint', name);
      }
      add(row, 'span', '', value);
    }
    box.style.display = 'block';
    const beside = (at, size, room) =>
        Math.max(0, at + 16 + size > room ? at - 16 - size : at + 16);
    box.style.left = beside(pointer.clientX, box.offsetWidth, innerWidth - 16) + 'px';
    box.style.top = beside(pointer.clientY, box.offsetHeight, innerHeight) + 'px';
  },

  hide() {
    this.element.style.display = 'none';
  },
};

/** The stretch of events that all of one trace's charts show. */
class Zoom {
  constructor(events) {
    this.whole = [0, Math.max(events, 1)];
    this.range = this.whole;
    this.listeners = [];
  }

  set(low, high) {
    const from = Math.min(Math.max(Math.floor(low), 0), this.whole[1] - 1);
    this.range = [from, Math.min(Math.max(Math.ceil(high), from + 1), this.whole[1])];
    for (const listener of this.listeners) listener();
  }

  reset() {
    this.set(...this.whole);
  }
}
