// Paints any number of boxes on a canvas, in a time that does not depend on their sizes.

const CHANNELS = 4;
const LEAST_SOLID_BOX = 3;

/** Gives a canvas the size of its element, in the screen's own pixels. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
  const scale = Math.max(devicePixelRatio, document.body.matches('.printing') ? 2 : 1);
  canvas.width = canvas.clientWidth * scale;
  canvas.height = canvas.clientHeight * scale;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(scale, scale);
  return context;
}

/** Boxes of one painter must not overlap. Those thinner than a pixel add up, so many look solid. */
export class Painter {
  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    this.context = context;
    this.width = context.canvas.clientWidth + 2;
    this.height = context.canvas.clientHeight + 2;
    /** Each cell holds the change in colour from the cells left of it and above it.
     * @type {Float64Array | undefined} */
    this.changes = undefined;
    /** @type {Map<string, number[]>} */
    this.channels = new Map();
  }

  /**
   * The box must lie on the canvas.
   * @param {number} left @param {number} top @param {number} right @param {number} bottom
   * @param {string} colour Written as #rrggbb or #rrggbbaa.
   */
  box(left, top, right, bottom, colour) {
    const width = right - left;
    const height = bottom - top;
    if (width <= 0 || height <= 0) return;
    if (width >= LEAST_SOLID_BOX && height >= LEAST_SOLID_BOX) {
      // A hairline between neighbours shows where each ends.
      this.context.fillStyle = colour;
      this.context.fillRect(
        left,
        top,
        width - (width > 6 ? 0.7 : 0),
        height - (height > 6 ? 0.7 : 0),
      );
      return;
    }
    this.changes ??= new Float64Array(this.width * this.height * CHANNELS);
    const channels = this.channelsOf(colour);
    this.corner(this.changes, left, top, 1, channels);
    this.corner(this.changes, right, top, -1, channels);
    this.corner(this.changes, left, bottom, -1, channels);
    this.corner(this.changes, right, bottom, 1, channels);
  }

  /** Red, green and blue, each times the opacity, and then the opacity. @param {string} colour */
  channelsOf(colour) {
    let channels = this.channels.get(colour);
    if (!channels) {
      const [red, green, blue, alpha = 255] = (colour.match(/\w\w/g) ?? []).map((hex) =>
        Number.parseInt(hex, 16),
      );
      channels = [red, green, blue, 1].map((value) => (value * alpha) / 255);
      this.channels.set(colour, channels);
    }
    return channels;
  }

  /**
   * Shares a corner among the four cells around it.
   * @param {Float64Array} changes @param {number} x @param {number} y @param {number} sign
   * @param {number[]} channels
   */
  corner(changes, x, y, sign, channels) {
    const across = x - Math.floor(x);
    const down = y - Math.floor(y);
    const cell = (Math.floor(y) * this.width + Math.floor(x)) * CHANNELS;
    const below = cell + this.width * CHANNELS;
    for (let channel = 0; channel < CHANNELS; channel++) {
      const value = sign * channels[channel];
      changes[cell + channel] += value * (1 - across) * (1 - down);
      changes[cell + CHANNELS + channel] += value * across * (1 - down);
      changes[below + channel] += value * (1 - across) * down;
      changes[below + CHANNELS + channel] += value * across * down;
    }
  }

  finish() {
    const { changes, width, height } = this;
    if (!changes) return;
    const image = new ImageData(width, height);
    const row = width * CHANNELS;
    for (let start = 0; start < changes.length; start += row) {
      for (let at = start + CHANNELS; at < start + row; at++) changes[at] += changes[at - CHANNELS];
    }
    for (let at = row; at < changes.length; at++) changes[at] += changes[at - row];
    for (let cell = 0; cell < changes.length; cell += CHANNELS) {
      const cover = changes[cell + 3];
      if (cover < 0.002) continue;
      image.data[cell] = changes[cell] / cover;
      image.data[cell + 1] = changes[cell + 1] / cover;
      image.data[cell + 2] = changes[cell + 2] / cover;
      image.data[cell + 3] = cover * 255;
    }
    const layer = Object.assign(document.createElement('canvas'), { width, height });
    layer.getContext('2d')?.putImageData(image, 0, 0);
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(layer, 0, 0);
  }
}
