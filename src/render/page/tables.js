// Sorting by a click on a column's title.

function makeSortable(table) {
  const titles = [...table.tHead.rows[0].cells];
  const body = table.tBodies[0];
  const original = [...body.rows];
  const collator = new Intl.Collator('en', {numeric: true});

  titles.forEach((title, column) => {
    const numeric = original.some((row) => 'value' in row.cells[column].dataset);
    const valueOf = (row) => Number(row.cells[column].dataset.value ?? -1);
    const compare = numeric ?
        (a, b) => valueOf(a) - valueOf(b) :
        (a, b) => collator.compare(a.cells[column].textContent, b.cells[column].textContent);
    // Each click takes the next order, and the last brings back the report's own.
    const orders =
        title.matches('.number') ? ['descending', 'ascending'] : ['ascending', 'descending'];
    const sort = () => {
      const order = orders[orders.indexOf(title.getAttribute('aria-sort')) + 1];
      for (const other of titles) other.removeAttribute('aria-sort');
      if (order) title.setAttribute('aria-sort', order);
      const sign = {ascending: 1, descending: -1}[order] ?? 0;
      body.replaceChildren(...[...original].sort((a, b) => sign * compare(a, b)));
    };
    title.tabIndex = 0;
    title.addEventListener('click', sort);
    title.addEventListener('keydown', (event) => event.key === 'Enter' && sort());
  });
}
