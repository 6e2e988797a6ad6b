import { button, html } from '../dom.js';
import { shorten } from '../format.js';

/** A list of the sections, which opens from the header however many there are. */
export function addMenu() {
  const headings = [...document.querySelectorAll('h2')];
  if (headings.length < 2) return;
  const entries = headings.map((heading) => {
    const title = (heading.textContent ?? '').replace(/: [\d,]+ requests?, .*$/, '');
    return button(shorten(title, 80), () => {
      menu.open = false;
      heading.tabIndex = -1;
      heading.scrollIntoView();
      heading.focus({ preventScroll: true });
    });
  });
  const summary = html('summary', {}, `${headings.length} sections`);
  const menu = html(
    'details',
    { class: 'menu' },
    summary,
    html('nav', { 'aria-label': 'Sections' }, entries),
  );
  menu.addEventListener('keydown', (press) => {
    if (press.key !== 'Escape') return;
    menu.open = false;
    summary.focus();
  });
  addEventListener('pointerdown', ({ target }) => {
    if (target instanceof Node && !menu.contains(target)) menu.open = false;
  });
  document.querySelector('header')?.append(menu);
}
