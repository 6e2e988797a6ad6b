// Footprint against reuse, as SVG.

function addShape(parent, tag, attributes, text = '') {
  const shape = parent.appendChild(document.createElementNS('http://www.w3.org/2000/svg', tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

function scatterChart(figure, {floor, points, closeUp}, wantedReuse) {
  if (points.length === 0) {
    add(figure, 'p', 'faint', 'No policy finished.');
    return () => {};
  }
  const [left, right, top, bottom] = [64, 530, 14, 262];
  const svg = addShape(
      figure, 'svg',
      {viewBox: '0 0 560 300', role: 'img', 'aria-label': 'Footprint against reuse'});

  // Pools differ in the last percent, so the axis is logarithmic in the share of misses.
  const misses = (reuse) => Math.max(1 - reuse, 1e-6);
  const fewest = Math.min(
      misses(Math.min(wantedReuse ?? 0, 0.999)), ...points.map((point) => misses(point.reuse)));
  const decades = Math.max(1, Math.ceil(-Math.log10(fewest) + 0.05));
  const worst = Math.min(wantedReuse || 1, ...points.map((point) => point.reuse));
  const firstDecade = closeUp ? Math.min(decades - 1, Math.floor(-Math.log10(misses(worst)))) : 0;
  const toX = (reuse) => left + 12 +
      (-Math.log10(misses(reuse)) - firstDecade) / (decades - firstDecade) * (right - left - 12);
  const most = points.reduce((bytes, point) => Math.max(bytes, point.bytes), floor);
  const lowest = closeUp ? Math.max(0, floor - (most - floor) * 0.1 - floor * 0.01) : 0;
  const highest = most + (most - lowest) * 0.12;
  const toY = (bytes) => bottom - (bytes - lowest) / (highest - lowest) * (bottom - top);

  for (const {v, label} of sizeTicks(lowest, highest, 6)) {
    if (v < lowest) continue;
    addShape(svg, 'line', {class: 'grid', x1: left, x2: right, y1: toY(v), y2: toY(v)});
    addShape(svg, 'text', {x: left - 6, y: toY(v) + 4, 'text-anchor': 'end'}, label);
  }
  for (let decade = firstDecade; decade <= decades; decade++) {
    const reuse = 1 - 10 ** -decade;
    addShape(svg, 'line', {class: 'grid', x1: toX(reuse), x2: toX(reuse), y1: top, y2: bottom});
    addShape(
        svg, 'text', {x: toX(reuse), y: bottom + 16, 'text-anchor': 'middle'},
        formatNumber(reuse * 100, Math.max(0, decade - 2)) + '%');
  }
  addShape(
      svg, 'text', {x: (left + right) / 2, y: bottom + 34, 'text-anchor': 'middle'},
      'reuse; lower and further right is better');
  addShape(svg, 'path', {class: 'guide', d: `M${left} ${toY(floor)}H${right}`});
  addShape(
      svg, 'text', {x: right - 4, y: toY(floor) + 14, 'text-anchor': 'end'}, 'floor: live bytes');
  if (wantedReuse > 0 && toX(wantedReuse) <= right) {
    addShape(svg, 'path', {class: 'guide', d: `M${toX(wantedReuse)} ${top}V${bottom}`});
    addShape(svg, 'text', {x: toX(wantedReuse) + 5, y: top + 10}, 'wanted reuse');
  }

  const front = points.filter((point) => point.unbeaten).sort((a, b) => a.reuse - b.reuse);
  addShape(
      svg, 'polyline',
      {class: 'front', points: front.map((p) => `${toX(p.reuse)},${toY(p.bytes)}`).join(' ')});

  const labels =
      points.map((point) => ({x: toX(point.reuse) - 7, y: toY(point.bytes) + 4, width: 14}));
  for (const point of points) {
    const [x, y, colour] = [toX(point.reuse), toY(point.bytes), policyColour(point.policy)];
    const label = point.label ?? point.name;
    const dot = addShape(svg, 'circle', {
      cx: x,
      cy: y,
      r: label ? 6 : 3,
      stroke: colour,
      'stroke-width': 2,
      fill: point.unbeaten ? colour : 'transparent',
    });
    dot.addEventListener('mouseleave', () => tooltip.hide());
    dot.addEventListener('mousemove', (pointer) => tooltip.show(pointer, point.name, [
      ['footprint', formatSize(point.bytes)],
      ['overhead', formatNumber(point.bytes / floor, 2) + '×'],
      ['reuse', formatPercent(point.reuse)],
    ]));

    // Each label takes the first of these places that no point or other label has.
    if (!label) continue;
    const width = label.length * 6.6;
    const places = [-11, 20, -25, 34, -39].map(
        (dy) => ({
          x: Math.max(left + 4, Math.min(x - width / 2, right + 24 - width)),
          y: y + dy,
          width
        }));
    const clear = (a) =>
        labels.every((b) => Math.abs(a.y - b.y) > 12 || a.x > b.x + b.width || b.x > a.x + a.width);
    const place = places.find(clear) ?? places[0];
    labels.push(place);
    addShape(
        svg, 'text', {class: 'label', x: place.x, y: place.y, 'pointer-events': 'none'}, label);
  }
  add(figure, 'figcaption', '', 'No other beats a filled point on both counts.');
  return () => {};
}
