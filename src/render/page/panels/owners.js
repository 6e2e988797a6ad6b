// Who holds the live bytes at the picked moment.

import { html, note, swatch } from '../dom.js';
import { formatCounted, formatPercent, formatSize } from '../format.js';
import { highest } from '../model/arrays.js';
import { sumOf } from '../model/census.js';
import { UNKNOWN } from '../model/trace.js';
import { pickLink } from '../selection.js';
import { card } from './card.js';
import { countColumn, listTable, RowLimit, sizeColumn } from './list.js';
import { foldedStack } from './stack.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {import('../model/trace.js').Amount} Amount */

/**
 * @template {Amount} Group
 * @param {string} kind @param {(scene: Scene) => Group[] | undefined} groupsOf
 * @param {(group: Group, scene: Scene) => import('../dom.js').Child | import('../dom.js').Child[]} nameOf
 */
function ownersCard(kind, groupsOf, nameOf) {
  return card(kind, kind === 'stack', (redraw) => {
    const limit = new RowLimit(kind === 'stack' ? 5 : 8, redraw);
    return (scene) => {
      const groups = groupsOf(scene);
      if (!groups) return undefined;
      const title = `Live by ${kind}`;
      const share = (/** @type {Group} */ { bytes }) => bytes / scene.census.total.bytes;
      /** @type {import('./list.js').ListColumn<Group>[]} */
      const columns = [
        { title: kind, cell: (group) => nameOf(group, scene) },
        sizeColumn('size', (group) => group.bytes),
        { title: 'share', value: share, cell: (group) => formatPercent(share(group)) },
        countColumn('requests', (group) => group.count),
      ];
      const largest = highest(groups, limit.rows, (group) => group.bytes);
      return [
        html('h3', {}, title),
        groups.length > 0 ? listTable(title, columns, largest) : note(scene.census.whyEmpty),
        limit.footer(groups.length, kind),
        gapIn(kind, scene),
      ];
    };
  });
}

/** Says what the page's sums hide from one table. @param {string} kind @param {Scene} scene */
function gapIn(kind, { census, trace }) {
  const { summed, shares } = census;
  if (kind === 'shape') {
    const amount = `${formatCounted(summed.count, 'smaller request')} (${formatSize(summed.bytes)})`;
    return summed.count > 0 && note(`This leaves out ${amount}, whose shapes the page lacks.`);
  }
  const folded = shares.filter(({ origin }) => {
    const { isFolded, tag, line } = trace.origins[origin];
    return isFolded && (kind !== 'tag' || tag === line);
  });
  const size = formatSize(sumOf(folded).bytes);
  return (
    folded.length > 0 && note(`Small owners of ${size} are summed, so a row may lack some of them.`)
  );
}

/** A card for each kind of owner that the trace knows of. @param {import('../model/trace.js').Trace} trace */
export function ownerCards(trace) {
  const known = trace.origins.filter((origin) => !origin.isFolded);
  const named = /** @type {const} */ (['tag', 'line', 'module', 'role'])
    .filter((kind) => known.some((origin) => origin[kind] !== UNKNOWN))
    .map((kind) =>
      ownersCard(
        kind,
        ({ census, colours }) => [
          ...census.groupedBy((origin) => origin[kind === 'tag' ? colours.kind : kind]).values(),
        ],
        ({ key }, { colours }) =>
          pickLink({ [kind]: key }, kind === 'tag' && swatch(colours.of(key)), key),
      ),
    );
  const byShape = ownersCard(
    'shape',
    ({ census }) => census.byShape(),
    ({ key }) => pickLink({ shape: trace.shapeName(key) }, trace.shapeName(key)),
  );
  const byStack = ownersCard(
    'stack',
    ({ census }) => [...census.groupedBy((origin) => origin.stack).values()],
    ({ origin }) => foldedStack(trace.origins[origin]),
  );
  const hasStacks = known.some((origin) => origin.stack.frames.length > 0);
  return [...named, byShape, ...(hasStacks ? [byStack] : [])];
}
