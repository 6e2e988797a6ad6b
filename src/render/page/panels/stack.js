import { copyButton } from '../document/copy.js';
import { html } from '../dom.js';
import { formatCounted } from '../format.js';
import { pickLink } from '../selection.js';

/** @typedef {import('../model/trace.js').Origin} Origin */

/** Every frame, innermost first. @param {Origin} origin */
export function wholeStack({ stack: { frames, commonFrames }, line }) {
  const items = frames.map((frame, depth) => {
    const looks = frame === line ? 'strong' : depth < commonFrames && 'faint';
    const search = `frame:"${frame.split('"')[0]}"`;
    return html('li', { class: looks }, pickLink({ search }, frame));
  });
  return [html('ol', { class: 'stack' }, items), copyButton(frames.join('\n'), 'Copy the stack')];
}

/** The program's own line and its callers, which open into the whole stack. @param {Origin} origin */
export function foldedStack(origin) {
  const { frames, commonFrames } = origin.stack;
  if (frames.length === 0) return '(no stack)';
  const first = Math.max(frames.indexOf(origin.line), commonFrames);
  const lead = frames.slice(first, first + 2).join(' ← ');
  const count = html('span', { class: 'faint' }, ` (${formatCounted(frames.length, 'frame')})`);
  const details = html('details', {}, html('summary', {}, html('code', {}, lead), count));
  details.addEventListener('toggle', () => details.append(...wholeStack(origin)), { once: true });
  return details;
}
