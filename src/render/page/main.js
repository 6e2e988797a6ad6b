// Brings the page to life. Its text and tables can be read without this.

import { HAS_D3, NO_D3 } from './charts/axes.js';
import { LeakChart } from './charts/leak.js';
import { ScatterChart } from './charts/scatter.js';
import { followLinks } from './document/links.js';
import { addMenu } from './document/menu.js';
import { markUpProse } from './document/prose.js';
import { enlivenTable } from './document/tables.js';
import { fill, note } from './dom.js';
import { drawAllNow, drawWhatIsInView, holdingStill } from './drawing.js';
import { Explorer } from './explorer.js';
import { View } from './model/view.js';
import { selection } from './selection.js';

const mainElement = /** @type {HTMLElement} */ (document.querySelector('main'));

/** Each figure of one kind, with its data. @param {string} kind */
function figuresOf(kind) {
  return [...mainElement.querySelectorAll('figure')]
    .filter((figure) => figure.dataset.chart === kind)
    .map((figure) => ({ figure, data: JSON.parse(figure.firstChild?.textContent ?? '') }));
}

async function start() {
  const views = figuresOf('explorer');
  const opened = await Promise.all(views.map(({ data }) => View.open(data)));
  for (const fallback of mainElement.querySelectorAll('.fallback')) fallback.remove();
  const names = opened.flatMap(({ name, trace }) =>
    [name, ...trace.texts].filter((text) => text.includes("'")),
  );
  for (const section of mainElement.querySelectorAll('section')) {
    markUpProse(
      section,
      views.length === 1 || views.some(({ figure }) => section.contains(figure)),
      names,
    );
  }
  for (const table of mainElement.querySelectorAll('div')) {
    if (table.matches('.table')) enlivenTable(table);
  }
  addMenu();

  const explorers = views.map(
    ({ figure }, place) => new Explorer(figure, opened[place], views.length > 4),
  );
  for (const { figure, data } of figuresOf('leak')) {
    const chart = HAS_D3 && new LeakChart(opened[0].trace, data.slope);
    fill(figure, chart ? chart.element : note(NO_D3));
    if (chart) explorers[0].followers.push(chart);
  }
  const scatters = figuresOf('scatter').flatMap(({ figure, data }) => {
    const chart = HAS_D3 && new ScatterChart(data);
    fill(figure, chart ? chart.element : note(NO_D3));
    return chart ? [chart] : [];
  });
  followLinks(explorers, scatters.length > 0);

  let layout = { width: mainElement.clientWidth };
  const draw = () => {
    if (!opened.some(({ name }) => name === selection.view)) delete selection.parts.view;
    for (const chart of [...explorers, ...scatters]) chart.update(layout);
  };
  const refit = () => {
    layout = { width: mainElement.clientWidth };
    draw();
    drawAllNow();
  };
  const revealSelection = () => {
    if (Object.keys(selection.parts).length === 0) return;
    const explorer = explorers.find(({ view }) => view.name === selection.view);
    explorer?.reveal(false);
  };
  selection.firstView = opened[0]?.name ?? '';
  selection.listeners.push(() =>
    holdingStill(() => {
      draw();
      drawWhatIsInView();
    }),
  );
  refit();
  revealSelection();
  addEventListener('popstate', () => selection.show(location.hash));
  addEventListener('resize', () => mainElement.clientWidth === layout.width || refit());
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', refit);
  for (const type of ['beforeprint', 'afterprint']) {
    addEventListener(type, () => {
      // Charts are drawn again at the paper's width.
      document.documentElement.classList.toggle('printing', type === 'beforeprint');
      refit();
    });
  }
  requestAnimationFrame(() =>
    setTimeout(() => {
      document.body.dataset.ready = String(performance.now());
    }),
  );
}

try {
  await start();
} finally {
  document.documentElement.classList.remove('starting');
}
