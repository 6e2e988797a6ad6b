// The live bytes at one moment, split by stack from the outermost frame down.

import { button, fill, html, note } from '../dom.js';
import { formatCounted, formatPercent, formatSize, shorten } from '../format.js';
import { sumOf } from '../model/census.js';
import { GREY } from '../model/colours.js';
import { pathOf } from '../model/filter.js';
import { selection } from '../selection.js';
import { hideTooltip, showTooltip } from '../tooltip.js';

/** @typedef {import('../model/view.js').Scene} Scene */
/** @typedef {import('../model/trace.js').OriginShare & {path: string[]}} PathShare */
/**
 * @typedef {object} Flame
 * @property {string} name
 * @property {number} count
 * @property {number} bytes
 * @property {'frame' | 'line' | 'folded' | 'tag' | 'shape'} kind
 * @property {import('../selection.js').Picks} picks
 * @property {Flame[]} children
 * @property {string} [tag]
 */

const FLAME_ROW_HEIGHT = 24;
const LEAST_FLAME_WIDTH = 4;

/** Grows the boxes that are wide enough to see. */
class FlameTree {
  /** @param {Scene} scene @param {number} leastBytes */
  constructor(scene, leastBytes) {
    this.scene = scene;
    this.leastBytes = leastBytes;
    this.hiddenBytes = 0;
    /** Without stacks or modules there is little to split by, so shapes follow the tags. */
    this.showsShapes = scene.census.shares.every(
      ({ origin }) => scene.trace.origins[origin].stack.frames.length === 0,
    );
  }

  /** @param {PathShare[]} shares @param {number} depth @returns {Flame[]} */
  below(shares, depth) {
    /** @type {Map<string, PathShare[]>} */
    const groups = new Map();
    for (const share of shares) {
      const name = share.path[depth];
      if (name !== undefined && !groups.get(name)?.push(share)) groups.set(name, [share]);
    }
    const flames = [...groups].map(([name, members]) => ({ name, members, ...sumOf(members) }));
    return this.wideEnough(flames).map(({ name, members, count, bytes }) => {
      const [{ origin, path }] = members;
      const { tag, family, line } = this.scene.trace.origins[origin];
      const isTag = depth + 1 === path.length;
      const picks = { frames: `${origin}-${depth + 1}`, shape: undefined };
      const children = this.below(members, depth + 1);
      if (isTag && this.showsShapes) children.push(...this.shapes(members, depth, picks));
      const kind = isTag || name === family ? 'tag' : name === line ? 'line' : 'frame';
      return { name, count, bytes, kind, picks, children, tag };
    });
  }

  /** @param {PathShare[]} members @param {number} depth @param {{frames: string}} above @returns {Flame[]} */
  shapes(members, depth, { frames }) {
    const { census, trace } = this.scene;
    const isMember = new Uint8Array(trace.origins.length);
    for (const { origin, path } of members) isMember[origin] = path.length === depth + 1 ? 1 : 0;
    const requests = census.requests.filter((request) => isMember[trace.origin[request]]);
    const { tag } = trace.origins[members[0].origin];
    return this.wideEnough(census.byShape(requests)).map(({ key, count, bytes }) => {
      const name = trace.shapeName(key);
      return {
        name,
        count,
        bytes,
        kind: 'shape',
        picks: { frames, shape: name },
        children: [],
        tag,
      };
    });
  }

  /** @template {{bytes: number}} T @param {T[]} boxes */
  wideEnough(boxes) {
    for (const { bytes } of boxes) this.hiddenBytes += bytes < this.leastBytes ? bytes : 0;
    return boxes.filter(({ bytes }) => bytes >= this.leastBytes).sort((a, b) => b.bytes - a.bytes);
  }
}

/**
 * Folds each run of frames that only pass all their bytes on. Returns true if it found any.
 * @param {Flame} flame @returns {boolean}
 */
function foldRuns(flame) {
  const passesOn = (/** @type {Flame} */ each) => each.children[0]?.bytes === each.bytes;
  let last = flame;
  let length = 0;
  while (passesOn(last) && last.children[0].kind === 'frame' && passesOn(last.children[0])) {
    [last] = last.children;
    length++;
  }
  if (length > 1) flame.children = [{ ...last, name: `… ${length} frames`, kind: 'folded' }];
  return (length > 1 ? last : flame).children.map(foldRuns).includes(true) || length > 1;
}

export class FlameGraph {
  constructor() {
    this.boxes = html('div', { class: 'flames', role: 'group', 'aria-label': 'Flame graph' });
    this.footer = html('div');
    this.element = html('div', { class: 'card wide', 'data-panel': 'flames' }, [
      html('h3', {}, 'Flame graph of the live bytes'),
      this.boxes,
      this.footer,
    ]);
    this.showsEveryFrame = false;
    this.boxes.addEventListener('keydown', (press) => this.moveFocus(press));
    this.boxes.addEventListener('pointerleave', hideTooltip);
  }

  /** @param {Scene} scene @param {Layout} layout */
  update(scene, layout) {
    const { census, trace, filter } = scene;
    const tree = new FlameTree(scene, (census.total.bytes * LEAST_FLAME_WIDTH) / layout.width);
    const shares = census.shares.map((share) => ({
      ...share,
      path: pathOf(trace.origins[share.origin]),
    }));
    /** @type {Flame} */
    const root = {
      name: filter.isActive ? 'all that matches' : 'all that is live',
      ...census.total,
      kind: 'frame',
      picks: { frames: undefined, shape: undefined },
      children: tree.below(shares, 0),
    };
    const hasFolded = !this.showsEveryFrame && foldRuns(root);

    const ownBytes = (/** @type {Flame} */ flame) => flame.bytes - sumOf(flame.children).bytes;
    const top = d3.partition()(d3.hierarchy(root).sum(ownBytes));
    /** @type {HTMLElement[]} */
    const boxes = [];
    if (root.bytes > 0) top.eachBefore((node) => boxes.push(this.box(scene, node)));
    fill(this.boxes, boxes).style.height =
      `${boxes.length && (top.height + 1) * FLAME_ROW_HEIGHT}px`;

    const toggle = () => {
      this.showsEveryFrame = !this.showsEveryFrame;
      this.update(scene, layout);
      this.footer.querySelector('button')?.focus();
    };
    fill(
      this.footer,
      note(
        root.bytes === 0 && `${scene.census.whyEmpty} `,
        tree.hiddenBytes > 0 && `Boxes too narrow to draw hold ${formatSize(tree.hiddenBytes)}. `,
        html('span', { class: 'hint' }, 'Pick a box to narrow the page to it. Arrow keys move. '),
        (hasFolded || this.showsEveryFrame) &&
          button(
            this.showsEveryFrame ? 'Fold the frames that do not branch' : 'Show every frame',
            toggle,
          ),
      ),
    );
  }

  /** @param {Scene} scene @param {d3.Node<Flame>} node */
  box({ census, colours }, { data: flame, depth, x0, x1 }) {
    const size = formatSize(flame.bytes);
    const isTinted = flame.kind === 'tag' || flame.kind === 'shape';
    const tint = isTinted ? `--tint:${colours.of(flame.tag ?? '')};` : `--tint:${GREY};`;
    const box = button([flame.name, html('small', {}, size)], () => selection.pick(flame.picks), {
      class: flame.kind,
      tabindex: depth === 0 ? 0 : -1,
      'aria-label': `${flame.name}: ${size}`,
      style: `${tint}left:${x0 * 100}%;width:${(x1 - x0) * 100}%;top:${depth * FLAME_ROW_HEIGHT}px`,
    });
    box.addEventListener('pointermove', (pointer) =>
      showTooltip(pointer, shorten(flame.name, 300), [
        [formatCounted(flame.count, 'request'), size],
        ['share', formatPercent(flame.bytes / census.total.bytes)],
      ]),
    );
    return box;
  }

  /** @param {KeyboardEvent} press */
  moveFocus(press) {
    const boxes = [...this.boxes.querySelectorAll('button')];
    const place = boxes.indexOf(/** @type {HTMLButtonElement} */ (press.target));
    const row = boxes[place].offsetTop;
    const [before, after] = [boxes.slice(0, place).reverse(), boxes.slice(place + 1)];
    // Each box comes just before those below it.
    /** @type {Record<string, HTMLElement | undefined>} */
    const neighbours = {
      ArrowLeft: before.find((box) => box.offsetTop === row),
      ArrowRight: after.find((box) => box.offsetTop === row),
      ArrowUp: before.find((box) => box.offsetTop < row),
      ArrowDown: after[0]?.offsetTop > row ? after[0] : undefined,
    };
    if (!(press.key in neighbours)) return;
    press.preventDefault();
    neighbours[press.key]?.focus();
  }
}
