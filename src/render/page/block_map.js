// Each block as a band from its allocation to its release, with its requests at their offsets.

class BlockMap {
  /** With no `policy` the reader can choose one, starting from `first`. */
  constructor(figure, trace, policy, first) {
    this.figure = figure;
    this.trace = trace;
    if (policy === undefined && trace.policies.length > 1) this.addTabs();
    const legend = add(figure, 'div', 'legend');
    trace.leadingTags.forEach(
        (tag, index) => addKey(legend, 'span', colourOf(index), trace.texts[tag]));
    this.colours = trace.requests.tag.map((tag) => {
      const index = trace.leadingTags.indexOf(tag);
      return index < 0 ? GREY : colourOf(index);
    });
    if (this.colours.includes(GREY)) addKey(legend, 'span', GREY, 'other tags');
    addKey(legend, 'span', GRID, 'reserved but free');

    this.plot = add(figure, 'div', 'plot map');
    this.canvas = add(this.plot, 'canvas');
    this.marker = add(this.plot, 'div', 'marker');
    const caption = add(figure, 'figcaption');
    add(caption, 'span', 'hint',
        'Hover to name a request; drag a box to zoom, double-click to go back. ');
    if (trace.requests.id.length < trace.requestCount) {
      caption.append(
          `The ${formatNumber(trace.requests.id.length)} requests with the most bytes × ` +
          `lifetime are drawn singly, of ${formatNumber(trace.requestCount)}.`);
    }
    this.listen();
    trace.zoom.listeners.push(() => {
      if (String(trace.zoom.range) === String(trace.zoom.whole)) this.bytes = this.allBytes();
      this.draw();
    });
    this.choose(policy ?? first);
  }

  addTabs() {
    const tabs = add(this.figure, 'div', 'legend tabs');
    this.tabs = this.trace.policies.map((policy, index) => {
      const tab = add(tabs, 'button', '', policy.name);
      tab.addEventListener('click', () => this.choose(index));
      return tab;
    });
  }

  allBytes() {
    return [0, Math.max(this.map.height, 1) * 1.06];
  }

  choose(index) {
    this.tabs?.forEach((tab, other) => tab.setAttribute('aria-pressed', other === index));
    const policy = this.trace.policies[index];
    this.map = policy.map;
    this.end = policy.failedAt === null ? this.trace.events : policy.failedAt + 1;
    this.bytes = this.allBytes();
    this.shade = this.paintShade();
    this.draw();
  }

  /** What is too small to draw singly, as a picture of a few pixels. */
  paintShade() {
    const {rows, reserved, live} = this.map.shade;
    if (rows === 0) return null;
    const image = new ImageData(reserved.length / rows, rows);
    for (let cell = 0; cell < reserved.length; cell++) {
      const pixel = (rows - 1 - cell % rows) * image.width + Math.floor(cell / rows);
      image.data.set(
          [138, 146, 158, (0.22 * reserved[cell] + 0.6 * live[cell]) / 9 * 255], pixel * 4);
    }
    const canvas =
        Object.assign(document.createElement('canvas'), {width: image.width, height: rows});
    canvas.getContext('2d').putImageData(image, 0, 0);
    return canvas;
  }

  toX(event) {
    const [low, high] = this.trace.zoom.range;
    return this.area.x + (event - low) / (high - low) * this.area.w;
  }

  toY(byte) {
    return this.area.y + (this.bytes[1] - byte) / (this.bytes[1] - this.bytes[0]) * this.area.h;
  }

  /** The part of a rectangle that is in view, as [x, y, width, height], or null. */
  box(from, to, base, size) {
    const {x, y, w, h} = this.area;
    const [left, right] = [Math.max(this.toX(from), x), Math.min(this.toX(to), x + w)];
    const [top, bottom] = [Math.max(this.toY(base + size), y), Math.min(this.toY(base), y + h)];
    return left < right && top < bottom ? [left, top, right - left, bottom - top] : null;
  }

  blockBox(block) {
    const {from, to, base, size} = this.map.blocks;
    return this.box(from[block], to[block], base[block], size[block]);
  }

  /** A request is one piece, unless its memory is in several places. */
  pieceBox(piece) {
    const {from, to} = this.trace.requests;
    const {request, block, offset, size} = this.map.pieces;
    const base = this.map.blocks.base[block[piece]] + offset[piece];
    return this.box(
        from[request[piece]], Math.min(to[request[piece]], this.end), base, size[piece]);
  }

  draw() {
    const {clientWidth: width, clientHeight: height} = this.plot;
    Object.assign(
        this.canvas, {width: width * devicePixelRatio, height: height * devicePixelRatio});
    const context = this.canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    const area = this.area = {x: AXIS_WIDTH, y: 0, w: width - AXIS_WIDTH - 8, h: height - 20};
    this.figure.dataset.range = this.trace.zoom.range.join(' ');
    this.marker.style.display = 'none';
    this.drawAxes(context);
    drawPhases(context, this.trace, area, (event) => this.toX(event));

    context.beginPath();
    context.rect(area.x, area.y, area.w, area.h);
    context.clip();
    if (this.shade) {
      const [x, y] = [this.toX(0), this.toY(this.map.height)];
      context.drawImage(this.shade, x, y, this.toX(this.trace.events) - x, this.toY(0) - y);
    }
    if (!this.shade)
      this.paintBoxes(
          context, this.map.blocks.size.length, (block) => this.blockBox(block), () => GRID);
    const {request} = this.map.pieces;
    this.paintBoxes(
        context, request.length, (piece) => this.pieceBox(piece),
        (piece) => this.colours[request[piece]]);
  }

  /** Boxes thinner than a pixel add up on a layer of their own, so that many look solid. */
  paintBoxes(context, count, boxOf, colourOfBox) {
    const {width, height} = this.canvas;
    const layer = Object.assign(document.createElement('canvas'), {width, height}).getContext('2d');
    layer.globalCompositeOperation = 'lighter';
    for (let index = 0; index < count; index++) {
      const box = boxOf(index);
      if (!box) continue;
      const [x, y, w, h] = box.map((value) => value * devicePixelRatio);
      layer.fillStyle = colourOfBox(index);
      layer.globalAlpha = Math.max(Math.min(w, 1) * Math.min(h, 1), 0.02);
      // A hairline between neighbours shows where each ends.
      layer.fillRect(x, y, w > 5 ? w - 0.6 : Math.max(w, 1), h > 5 ? h - 0.7 : Math.max(h, 1));
    }
    if (width > 0)
      context.drawImage(layer.canvas, 0, 0, width / devicePixelRatio, height / devicePixelRatio);
  }

  drawAxes(context) {
    const {x, y, w, h} = this.area;
    context.font = '11px ' + getComputedStyle(this.plot).fontFamily;
    context.fillStyle = GREY;
    context.textBaseline = 'middle';
    context.textAlign = 'right';
    for (const {v, label} of sizeTicks(...this.bytes, h / 42)) {
      context.fillText(label, x - 6, Math.max(this.toY(v), 6));
    }
    context.textAlign = 'center';
    for (const {v, label} of eventTicks(...this.trace.zoom.range, w)) {
      context.fillText(label, Math.min(this.toX(v), x + w - 3 * label.length), y + h + 12);
    }
    context.textAlign = 'left';
    context.fillRect(x, y + h, w, 0.5);
    context.fillRect(x - 0.5, y, 0.5, h);
  }

  mark([x, y, width, height], className) {
    this.marker.className = className;
    this.marker.style.cssText =
        `display:block;left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
  }

  /** The index of the box nearest to the point, within a few pixels, or -1. */
  nearest(count, boxOf, [px, py], reach) {
    let best = -1;
    for (let index = 0; index < count; index++) {
      const box = boxOf(index);
      if (!box) continue;
      const [x, y, w, h] = box;
      const distance = Math.max(x - px, px - x - w, y - py, py - y - h, 0);
      if (distance < reach) [best, reach] = [index, distance];
    }
    return best;
  }

  hover(pointer, point) {
    const {requests, texts} = this.trace;
    const {blocks, pieces} = this.map;
    const piece = this.nearest(pieces.size.length, (index) => this.pieceBox(index), point, 2);
    const block = piece >= 0 ?
        pieces.block[piece] :
        this.nearest(blocks.size.length, (index) => this.blockBox(index), point, 1);
    if (block < 0) {
      this.marker.style.display = 'none';
      return tooltip.hide();
    }
    const span = (from, to) => `${from} to ${to >= this.end ? 'the end' : to}`;
    if (piece < 0) {
      this.mark(this.blockBox(block), 'marker');
      return tooltip.show(pointer, `Block ${blocks.number[block]}`, [
        ['size', formatSize(blocks.size[block])],
        ['held, events', span(blocks.from[block], blocks.to[block])],
      ]);
    }
    const request = pieces.request[piece];
    const phase = phaseName(this.trace, requests.from[request]);
    this.mark(this.pieceBox(piece), 'marker');
    tooltip.show(pointer, texts[requests.tag[request]], [
      ['id', requests.id[request]],
      ['shape', texts[requests.shape[request]]],
      ['size', formatSize(requests.bytes[request])],
      ['live, events', span(requests.from[request], requests.to[request])],
      ...(phase ? [['phase', phase]] : []),
      ['block', `${blocks.number[block]}, of ${formatSize(blocks.size[block])}`],
      ['offset', formatNumber(pieces.offset[piece])],
      ...(pieces.size[piece] < requests.bytes[request] ?
              [['this piece', formatSize(pieces.size[piece])]] :
              []),
    ]);
  }

  /** A drag that is nearly level or upright zooms along that axis alone. */
  selection(from, to) {
    const {x, y, w, h} = this.area;
    const side = (a, b, start, length) => {
      const clamp = (value) => Math.min(Math.max(value, start), start + length);
      return Math.abs(a - b) < 8 ? [start, length] :
                                   [clamp(Math.min(a, b)), Math.abs(clamp(a) - clamp(b))];
    };
    const [[left, width], [top, height]] = [side(from[0], to[0], x, w), side(from[1], to[1], y, h)];
    return (width === w && height === h) || width === 0 || height === 0 ?
        null :
        [left, top, width, height];
  }

  zoomTo([left, top, width, height]) {
    const {x, y, w, h} = this.area;
    const along = ([low, high], share) => low + (high - low) * share;
    const low = along(this.bytes, 1 - (top + height - y) / h);
    const bytes = [low, Math.max(along(this.bytes, 1 - (top - y) / h), low + 16)];
    const range = this.trace.zoom.range;
    this.trace.zoom.set(along(range, (left - x) / w), along(range, (left + width - x) / w));
    this.bytes = bytes;
    this.draw();
  }

  listen() {
    const locate = (pointer) => {
      const frame = this.plot.getBoundingClientRect();
      return [pointer.clientX - frame.left, pointer.clientY - frame.top];
    };
    let anchor = null;
    this.plot.addEventListener('pointerdown', (pointer) => {
      anchor = locate(pointer);
      this.plot.setPointerCapture(pointer.pointerId);
    });
    this.plot.addEventListener('pointermove', (pointer) => {
      const box = anchor && this.selection(anchor, locate(pointer));
      if (!box) return this.hover(pointer, locate(pointer));
      tooltip.hide();
      this.mark(box, 'marker selecting');
    });
    this.plot.addEventListener('pointerup', (pointer) => {
      const box = anchor && this.selection(anchor, locate(pointer));
      anchor = null;
      if (box) this.zoomTo(box);
    });
    this.plot.addEventListener('pointerleave', () => {
      anchor = null;
      this.marker.style.display = 'none';
      tooltip.hide();
    });
    this.plot.addEventListener('dblclick', () => this.trace.zoom.reset());
  }
}
