// Follows the links that change the selection.

import { FILTER_PARTS, parseAddress, selection } from '../selection.js';

/** @typedef {import('../explorer.js').Explorer} Explorer */

/**
 * The explorer that a link means: the one that it names, or else the nearest. In a summary that
 * is the next one on the page, because each device's traces follow its summary.
 * @param {HTMLAnchorElement} link @param {Explorer[]} explorers
 */
function explorerFor(link, explorers) {
  const { view } = parseAddress(link.hash);
  if (view !== undefined) return explorers.find((explorer) => explorer.view.name === view);
  const section = link.closest('section');
  const follows = (/** @type {Explorer} */ { figure }) =>
    link.compareDocumentPosition(figure) & Node.DOCUMENT_POSITION_FOLLOWING;
  return (
    explorers.find(({ figure }) => section?.contains(figure)) ??
    explorers.find(follows) ??
    explorers[0]
  );
}

/** @param {HTMLAnchorElement} link @param {Explorer} explorer */
function follow(link, explorer) {
  /** @type {import('../selection.js').Picks} */
  const picks = { ...parseAddress(link.hash), view: explorer.view.name };
  const isInside = explorer.figure.contains(link);
  if (!isInside) {
    // A link in the report promises certain figures, which an earlier pick must not narrow.
    for (const part of [...FILTER_PARTS, /** @type {const} */ ('request')])
      picks[part] ??= undefined;
    if (Object.keys(parseAddress(link.hash)).some((part) => !['view', 'policy'].includes(part)))
      picks.at ??= undefined;
    if (picks.request !== undefined || picks.policy !== undefined) {
      Object.assign(picks, { from: picks.from, to: picks.to });
    }
  }
  selection.pick(picks);
  if (!isInside || picks.request !== undefined) explorer.reveal(picks.request !== undefined);
}

/** @param {Explorer[]} explorers @param {boolean} hasScatter */
export function followLinks(explorers, hasScatter) {
  for (const link of document.querySelectorAll('a')) {
    const picksPoint = hasScatter && Object.keys(parseAddress(link.hash)).join() === 'policy';
    if (!picksPoint && !explorerFor(link, explorers)) link.replaceWith(...link.childNodes);
  }
  document.addEventListener('click', (click) => {
    const link = click.target instanceof Element && click.target.closest('a');
    if (!link || click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    const explorer = explorerFor(link, explorers);
    if (explorer) follow(link, explorer);
    else selection.pick(parseAddress(link.hash));
  });
}
