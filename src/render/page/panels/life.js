// The life of the picked request.

import { button, facts, html, note, swatch } from '../dom.js';
import { formatCounted, formatExactSize, formatNumber, formatSize } from '../format.js';
import { UNKNOWN } from '../model/trace.js';
import { pickLink, selection } from '../selection.js';
import { card } from './card.js';
import { wholeStack } from './stack.js';

/** @param {import('../model/replay.js').Replay} replay @param {number} request */
function describePlacement(replay, request) {
  const { pieces, blocks } = replay.layout;
  const places = replay.piecesOf(request).map((piece) => {
    const block = pieces.block[piece];
    const where = `block ${blocks.number[block]} (${formatSize(blocks.size[block])})`;
    const isNew =
      blocks.born[block] === replay.trace.born[request] && replay.trace.unit === 'event';
    return `offset ${formatNumber(pieces.offset[piece])} of ${isNew ? 'the new ' : ''}${where}`;
  });
  if (places.length > 0) return places.join('; ');
  const failedAt = replay.data.failure?.event ?? Number.POSITIVE_INFINITY;
  if (replay.trace.born[request] === failedAt) return 'refused';
  return replay.trace.born[request] > failedAt ? 'made after the failure' : 'in no block';
}

/** @param {import('../model/view.js').Scene} scene */
function describeLife({ trace, request, colours, sides, moment }) {
  const origin = trace.originOf(request);
  const [born, ended] = [trace.born[request], trace.ended[request]];
  const when = (/** @type {number} */ time) => pickLink({ at: time }, trace.describeTime(time));
  const owner = (/** @type {'line' | 'module' | 'role'} */ kind) =>
    origin[kind] !== UNKNOWN && pickLink({ [kind]: origin[kind] }, origin[kind]);
  const shape = trace.shapeName(trace.shape[request]);
  const life = ended - born;
  const isLive = trace.first[request] <= moment && moment < trace.last[request];
  /** @type {[string, string][]} */
  const placements = sides
    .filter((side) => side.data.isPlaced)
    .map((side) => [`under ${side.name}`, describePlacement(side, request)]);
  return [
    !isLive && note('It is not live at the picked moment.'),
    facts([
      ['size', formatExactSize(trace.bytes[request])],
      ['shape', trace.shapeNames[trace.shape[request]] > 0 && pickLink({ shape }, shape)],
      ['tag', pickLink({ tag: origin.tag }, swatch(colours.of(origin.tag)), origin.tag)],
      ['line', owner('line')],
      ['module', owner('module')],
      ['role', owner('role')],
      ['made at', when(born)],
      ['last used at', trace.usedFor[request] > 0 && when(born + trace.usedFor[request])],
      ['returned at', ended === trace.end ? 'never' : when(ended)],
      [
        'lives for',
        ended < trace.end &&
          (trace.unit === 'event' ? formatCounted(life, 'event') : formatNumber(life)),
      ],
      ['leak', origin.leaks && pickLink({ search: 'is:leak' }, 'It is part of the leak.')],
      ...placements,
    ]),
    ...(origin.stack.frames.length > 0 ? wholeStack(origin) : []),
  ];
}

export function lifeCard() {
  return card('life', true, () => (scene) => {
    const { trace, request, parts } = scene;
    if (parts.request === undefined) return undefined;
    const close = button('Close', () => selection.pick({ request: undefined, at: scene.time }));
    if (request < 0) {
      const lack = trace.isWhole
        ? 'The trace has no such request.'
        : 'The page does not keep this request.';
      return [html('div', { class: 'title-row' }, html('h3', {}, lack), close)];
    }
    const margin = Math.ceil((trace.ended[request] - trace.born[request]) / 10);
    const zoom = button('Zoom to its life', () =>
      selection.pick({
        at: trace.timeOf(trace.first[request]),
        from: Math.max(trace.born[request] - margin, trace.start),
        to: Math.min(trace.ended[request] + margin, trace.end - 1),
      }),
    );
    const title = html('h3', {}, `Request ${trace.idOf(request)}`);
    return [html('div', { class: 'title-row' }, title, zoom, close), ...describeLife(scene)];
  });
}
