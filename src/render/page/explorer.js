// The panels of one view. The view that the selection names has them all, and any other shows only
// its charts over time.

import { HAS_D3, NO_D3 } from './charts/axes.js';
import { BlockHistory } from './charts/block_history.js';
import { FlameGraph } from './charts/flame_graph.js';
import { LiveByTag } from './charts/live_by_tag.js';
import { ReservedOverTime } from './charts/reserved.js';
import { button, fill, html, note } from './dom.js';
import { drawAllNow, queueDrawing } from './drawing.js';
import { remembered } from './model/arrays.js';
import { changesCard } from './panels/changes.js';
import { Controls, SelectionBar } from './panels/controls.js';
import { lifeCard } from './panels/life.js';
import { ownerCards } from './panels/owners.js';
import { requestsCard } from './panels/requests.js';
import { SideCard } from './panels/sides.js';
import { selection, withoutViewParts } from './selection.js';

/** @typedef {import('./model/view.js').Scene} Scene */
/** @typedef {{element: HTMLElement, update: (scene: Scene, layout: Layout) => void}} Panel */

/** A plan leads with its offsets. @param {import('./model/view.js').View} view @returns {Panel[]} */
function chartsOf({ data, replays }) {
  if (data.isPlan) return [new BlockHistory(), new LiveByTag()];
  return replays.length > 0 ? [new LiveByTag(), new ReservedOverTime()] : [new LiveByTag()];
}

export class Explorer {
  /**
   * @param {HTMLElement} figure @param {import('./model/view.js').View} view
   * @param {boolean} isOneOfMany If so, it has only one chart while it is closed.
   */
  constructor(figure, view, isOneOfMany) {
    this.figure = figure;
    this.view = view;
    this.scene = view.scene({});
    this.isOneOfMany = isOneOfMany;
    this.charts = HAS_D3 ? chartsOf(view) : [];
    /** Panels elsewhere on the page that follow this view. @type {Panel[]} */
    this.followers = [];
    this.opener = html(
      'p',
      { class: 'opener wide' },
      button(`Explore ${view.name}`, () => {
        selection.pick({ view: view.name });
        this.reveal(false);
      }),
    );
    this.before = html('div', { class: 'cards details' });
    this.after = html('div', { class: 'cards details' });
    const charts = this.charts.map(({ element }) => element);
    this.chartCards = html('div', { class: 'cards' }, HAS_D3 ? charts : note(NO_D3), this.opener);
    fill(figure, this.before, this.chartCards, this.after).ariaLabel = view.name;
    this.updated = remembered();
  }

  /** The panels that only an open view has. They are made when it first opens. */
  get details() {
    if (this.madeDetails) return this.madeDetails;
    const { view } = this;
    const scene = () => this.scene;
    const bar = new SelectionBar(scene, view.trace.unit);
    const controls = new Controls(scene, view.trace.unit);
    const life = lifeCard();
    const sides = view.replays.slice(0, 2).map((_, side) => new SideCard(view, side));
    const history = HAS_D3 && sides.length > 0 && !view.data.isPlan ? [new BlockHistory()] : [];
    const owners = [...(HAS_D3 ? [new FlameGraph()] : []), ...ownerCards(view.trace)];
    /** @type {Panel[]} */
    const below = view.data.isPlan
      ? [requestsCard(), life, changesCard(), ...sides, ...owners]
      : [...sides, changesCard(), ...owners, requestsCard(), life, ...history];
    this.figure.prepend(bar.element);
    fill(this.before, controls.element);
    fill(
      this.after,
      below.map(({ element }) => element),
    );
    this.madeDetails = { bar, life, panels: [bar, controls, ...below] };
    return this.madeDetails;
  }

  /** @param {Layout} layout */
  update(layout) {
    const isOpen = selection.view === this.view.name;
    const parts = isOpen ? selection.parts : withoutViewParts(selection.parts);
    this.updated([isOpen, JSON.stringify(parts), layout], () => {
      this.scene = this.view.scene(parts);
      const details = isOpen ? this.details.panels : [];
      this.figure.classList.toggle('open', isOpen);
      if (this.charts.length > 1) this.charts[0].element.hidden = this.isOneOfMany && !isOpen;
      const charts = this.charts.filter(({ element }) => !element.hidden);
      for (const panel of [...charts, ...details, ...this.followers]) {
        queueDrawing(panel.element, () => panel.update(this.scene, layout));
      }
    });
  }

  /** Scrolls to the open view, or to its picked request. @param {boolean} showsRequest */
  reveal(showsRequest) {
    const { bar, life } = this.details;
    drawAllNow();
    if (showsRequest) {
      life.element.tabIndex = -1;
      life.element.scrollIntoView({ block: 'nearest' });
    } else {
      this.figure.scrollIntoView();
    }
    (showsRequest ? life : bar).element.focus({ preventScroll: true });
  }
}
