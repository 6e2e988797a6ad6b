// Brings the page to life. Everything but the charts is readable without it.

(() => {
  const data = JSON.parse(document.getElementById('data').textContent);
  for (const trace of data.traces.filter(Boolean)) trace.zoom = new Zoom(trace.events);

  document.querySelectorAll('section').forEach((section, index) => {
    section.id = `part-${index}`;
    const title = section.querySelector('h2').textContent.replace(/: [\d,]+ requests?, .*$/, '');
    add(document.querySelector('nav'), 'a', '', title.slice(0, 40)).href = '#' + section.id;
  });
  document.querySelectorAll('table').forEach(makeSortable);

  /** Gives the function that fits the chart to its width again. */
  function draw(figure) {
    const {chart, policy} = figure.dataset;
    const trace = data.traces[figure.dataset.trace];
    if (chart === 'time') return timeChart(figure, trace);
    if (chart === 'tags') return tagsChart(figure, trace);
    if (chart === 'scatter') return scatterChart(figure, (trace ?? data).scatter, data.wantedReuse);
    const map = new BlockMap(figure, trace, policy && Number(policy), data.recommended ?? 0);
    return () => map.draw();
  }

  // One chart at a time, so that the page answers while a long report is being drawn.
  const waiting = [...document.querySelectorAll('figure')];
  const refits = [];
  const drawNext = () => refits.push(draw(waiting.shift()));
  (function drawAll() {
    if (waiting.length === 0) {
      document.body.dataset.ready = performance.now();
      return;
    }
    drawNext();
    setTimeout(drawAll);
  })();

  const refit = () => refits.forEach((each) => each());
  addEventListener('resize', refit);
  addEventListener('scroll', () => tooltip.hide(), {passive: true});
  addEventListener('beforeprint', () => {
    document.body.classList.add('printing');
    while (waiting.length > 0) drawNext();
    refit();
  });
  addEventListener('afterprint', () => {
    document.body.classList.remove('printing');
    refit();
  });
})();
