import { button, html } from '../dom.js';
import { shorten } from '../format.js';

const announcer = html('div', { class: 'unseen', role: 'status' });
document.body.append(announcer);

/** The newer clipboard interface is missing where a CI server shows a page over plain HTTP.
 * @param {string} text */
function copyText(text) {
  const supply = (/** @type {ClipboardEvent} */ copy) => {
    copy.clipboardData?.setData('text/plain', text);
    copy.preventDefault();
  };
  document.addEventListener('copy', supply);
  const isCopied = document.execCommand('copy');
  document.removeEventListener('copy', supply);
  return isCopied;
}

/** With no `label` it is an icon. @param {string | (() => string)} source */
export function copyButton(source, label = '') {
  const textNow = () => (typeof source === 'string' ? source : source());
  const copy = () => {
    const isCopied = copyText(textNow());
    announcer.textContent = isCopied ? 'Copied' : 'The browser refused to copy';
    element.dataset.outcome = isCopied ? 'Copied' : 'Not copied';
    setTimeout(() => {
      delete element.dataset.outcome;
      announcer.textContent = '';
    }, 1500);
  };
  const name = label ? undefined : `Copy ${shorten(textNow(), 80)}`;
  const element = button(label, copy, {
    class: label ? 'copy' : 'copy icon',
    'aria-label': name,
    title: name,
  });
  return element;
}

/** A command or a setting within a line of text. @param {string} text */
export function copyable(text) {
  return html('span', { class: 'copyable' }, html('code', {}, text), copyButton(text));
}

/** A command on a line of its own. @param {string} text */
export function commandLine(text) {
  return html('div', { class: 'command' }, html('pre', {}, text), copyButton(text));
}
