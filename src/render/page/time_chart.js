// Bytes over time, drawn by dygraphs.

/** Puts step functions on shared events. A line is null after its `end`. */
function mergeLines(lines, events) {
  const xs = new Set([events]);
  for (const line of lines) {
    for (const event of line.events) xs.add(event);
    xs.add(line.end);
  }
  return [...xs]
      .sort((a, b) => a - b)
      .map(
          (x) =>
              [x,
               ...lines.map(
                   (line) => x > line.end ? null : line.values[lastAtMost(line.events, x)] ?? 0)]);
}

function drawLines(figure, trace, lines, stacked) {
  const legend = add(figure, 'div', 'legend');
  const plot = add(figure, 'div', 'plot');
  const caption =
      add(figure, 'figcaption', '', 'Events run from left to right, with phases along the top. ');
  add(caption, 'span', 'hint', 'Drag to zoom, double-click to go back; click a name to hide it. ');
  if (trace.eventsPerSample > 1 || stacked)
    caption.append('Where events share a point, it shows their peak.');

  const rows = mergeLines(lines, trace.events);
  const xs = rows.map((row) => row[0]);
  // The labels are numbers, because dygraphs would write names as HTML.
  const graph = new Dygraph(plot, rows, {
    labels: ['event', ...lines.map((line, index) => String(index))],
    series: Object.fromEntries(lines.map((line, index) => [index, {
                                           color: line.colour,
                                           fillGraph: stacked || line.filled,
                                           strokeWidth: stacked ? 0 :
                                               line.filled      ? 0.75 :
                                                                  1.5,
                                         }])),
    stepPlot: true,
    stackedGraph: stacked,
    fillAlpha: stacked ? 0.85 : 0.25,
    includeZero: true,
    valueRange: [
      0,
      1.12 *
          rows.reduce(
              (most, row) => Math.max(
                  most, stacked ? row.slice(1).reduce((a, b) => a + b) : Math.max(...row.slice(1))),
              1)
    ],
    legend: 'never',
    highlightCircleSize: stacked ? 0 : 3,
    gridLineColor: GREY,
    gridLineWidth: 0.15,
    axisLineColor: GREY,
    rightGap: 8,
    dateWindow: trace.zoom.range,
    axes: {
      x: {drawGrid: false, ticker: eventTicks, axisLabelWidth: 80},
      y: {
        axisLabelWidth: AXIS_WIDTH - 6,
        ticker: (low, high, pixels) => sizeTicks(low, high, pixels / 42)
      },
    },
    underlayCallback: (context, area, self) =>
        drawPhases(context, trace, area, (x) => self.toDomXCoord(x)),
    zoomCallback: (low, high) => trace.zoom.set(low, high),
  });
  trace.zoom.listeners.push(() => {
    graph.updateOptions({dateWindow: trace.zoom.range});
    figure.dataset.range = graph.xAxisRange().join(' ');
  });

  lines.forEach((line, index) => {
    const key = addKey(legend, 'button', line.colour, line.name);
    if (stacked) legend.prepend(key);
    key.setAttribute('aria-pressed', true);
    key.addEventListener('click', () => {
      graph.setVisibility(index, !graph.visibility()[index]);
      graph.updateOptions({valueRange: null});
      key.setAttribute('aria-pressed', graph.visibility()[index]);
    });
  });

  plot.addEventListener('mouseleave', () => tooltip.hide());
  plot.addEventListener('dblclick', () => trace.zoom.reset());
  plot.addEventListener('mousemove', (pointer) => {
    const event = Math.floor(graph.toDataXCoord(graph.eventToDomCoords(pointer)[0]));
    if (event < trace.zoom.range[0] || event >= trace.zoom.range[1]) return tooltip.hide();
    const row = rows[lastAtMost(xs, event)];
    const entries = lines.map(
        (line, index) =>
            [line.name, event >= line.end ? 'failed' : formatSize(row[index + 1]), line.colour]);
    const title = [`Event ${event}`, phaseName(trace, event)].filter(Boolean).join(' · ');
    tooltip.show(pointer, title, entries.filter((entry, index) => graph.visibility()[index]));
  });
  return () => graph.resize();
}

function timeChart(figure, trace) {
  const line = (series) => ({events: series.events, values: series.values[0], end: trace.events});
  const reserved = trace.policies.map(
      (policy, index) => ({
        ...line(policy.reserved),
        name:
            policy.name + (policy.failedAt === null ? '' : ` (failed at event ${policy.failedAt})`),
        colour: policyColour(index),
        end: policy.failedAt === null ? trace.events : policy.failedAt + 1,
      }));
  const live = {...line(trace.live), name: 'live', colour: PALETTE[0], filled: true};
  return drawLines(figure, trace, [live, ...reserved], false);
}

function tagsChart(figure, trace) {
  const {events, values: [total, ...parts]} = trace.liveByTag;
  const line = (name, colour, values) => ({name, colour, events, values, end: trace.events});
  const lines =
      trace.leadingTags.map((tag, index) => line(trace.texts[tag], colourOf(index), parts[index]));
  const others = total.map((bytes, at) => parts.reduce((rest, part) => rest - part[at], bytes));
  if (others.some(Boolean)) lines.push(line('other tags', GREY, others));
  // dygraphs stacks the last series at the bottom.
  return drawLines(figure, trace, lines.reverse(), true);
}
