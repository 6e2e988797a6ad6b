// Paints any number of boxes on a canvas, in a time that does not depend on their sizes.

const CHANNELS = 4;
const LEAST_SOLID_BOX = 3;

/**
 * Clears a canvas, and gives it this size in the screen's own pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function freshContext(canvas, width, height) {
  const scale = Math.max(devicePixelRatio, document.documentElement.matches('.printing') ? 2 : 1);
  canvas.width = width * scale;
  canvas.height = height * scale;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(scale, scale);
  return context;
}

/** Boxes of one painter must not overlap. Those thinner than a pixel add up, so many look solid. */
export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context @param {number} width
   * @param {number} height It is in pixels, or with `hasRows` in rows that each box fills.
   */
  constructor(context, width, height, hasRows = false) {
    this.context = context;
    this.width = Math.ceil(width) + 4;
    this.height = Math.ceil(height) + 4;
    this.leastSolidHeight = hasRows ? 0 : LEAST_SOLID_BOX;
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
    if (width >= LEAST_SOLID_BOX && height >= this.leastSolidHeight) {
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
    const pixels = image.data;
    const above = new Float64Array(width * CHANNELS);
    for (let cell = 0; cell < changes.length; ) {
      let [red, green, blue, cover] = [0, 0, 0, 0];
      for (let column = 0; column < above.length; column += CHANNELS, cell += CHANNELS) {
        for (let channel = 0; channel < CHANNELS; channel++)
          above[column + channel] += changes[cell + channel];
        red += above[column];
        green += above[column + 1];
        blue += above[column + 2];
        cover += above[column + 3];
        if (cover < 0.002) continue;
        pixels[cell] = red / cover;
        pixels[cell + 1] = green / cover;
        pixels[cell + 2] = blue / cover;
        pixels[cell + 3] = cover * 255;
      }
    }
    const layer = Object.assign(document.createElement('canvas'), { width, height });
    layer.getContext('2d')?.putImageData(image, 0, 0);
    this.context.imageSmoothingEnabled = false;
    this.context.drawImage(layer, 0, 0);
  }
}
