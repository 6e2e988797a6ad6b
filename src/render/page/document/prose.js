// Makes the commands and settings in vkpool's sentences copyable, and their events pickable.

import { fill, html } from '../dom.js';
import { pickLink } from '../selection.js';
import { commandLine, copyable } from './copy.js';

const PROSE_PATTERNS = [
  /`(?<command>vkpool [^`]+)`|`(?<word>[\w-]+)`/,
  // A variable of the environment, an option with its value, and a policy with its options.
  /(?<setting>\b[A-Z][A-Z_]{4,}=\S*[^\s.,;)]|(?<=^|[\s(])(?:-[pd] [\w:=,./-]*\w(?<=[:=-][\w./]+)|-lvkpool\w*|--[a-z-]+ (?:\d[\w.]*\w%?|\d%?|'[^']*'))|\b(?:[a-z-]+:)?[a-z_]+=[\w.,=]*\w)/,
  /\bevent (?<event>\d+)\b(?!,\d)/,
  // What vkpool quotes is a user's text, so nothing in it is taken for a command.
  /(?<=^|[\s(])'.*?'(?=$|[\s.,;:)])/,
];
const PROSE = new RegExp(PROSE_PATTERNS.map((pattern) => pattern.source).join('|'), 'g');

/** @param {Element} element @param {boolean} linksEvents @param {string[]} names */
function markUp(element, linksEvents, names) {
  const text = element.textContent ?? '';
  /** @type {(Node | string)[]} */
  const pieces = [];
  let done = 0;
  for (const { 0: match, index, groups = {} } of text.matchAll(PROSE)) {
    const code = groups.command ?? groups.setting;
    const isEvent = groups.event !== undefined && linksEvents;
    // A name can hold quotes, and so seem to end before something that looks like a command.
    if (names.some((name) => name.includes(match))) continue;
    const piece =
      (code && copyable(code)) ||
      (isEvent && pickLink({ at: groups.event }, match)) ||
      (groups.word && html('code', {}, groups.word));
    if (!piece) continue;
    pieces.push(text.slice(done, index), piece);
    done = index + match.length;
  }
  fill(element, pieces, text.slice(done));
}

/**
 * @param {Element} section @param {boolean} linksEvents False if an event could be any trace's.
 * @param {string[]} names The users' names that hold a quote.
 */
export function markUpProse(section, linksEvents, names) {
  for (const element of section.querySelectorAll('p, li')) {
    if (element.childElementCount === 0) markUp(element, linksEvents, names);
  }
  for (const line of section.querySelectorAll('pre')) {
    line.replaceWith(commandLine(line.textContent ?? ''));
  }
}
