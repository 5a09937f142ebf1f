// Blends points in floating point. A canvas rounds to 8 bits after every point, which gives a
// stack of faint points the wrong colour, or none.

import { constants } from "../../core/constants.js";
import { SHAPES, markerSprite } from "./markers.js";
import { memo } from "../../core/panel.js";

/** @typedef {import("./markers.js").Sprite} Sprite */
/** @typedef {{offsets: Int32Array, coverage: Float32Array}} Stamp */

/**
 * @typedef {object} Points
 * @property {Float32Array} pixels x and y of each sample in CSS pixels; NaN if it is not on show
 * @property {Uint32Array} order
 * @property {Uint32Array} colors as 0xRRGGBB
 * @property {Uint8Array} shapes
 */

export class Raster {
  #ratio;
  #margin;
  #stride;
  #levels;
  #image;
  #stamps;
  #queue = memo(this.#enqueue.bind(this));

  /**
   * @param {number} width in device pixels
   * @param {number} height
   * @param {number} ratio device pixels to one CSS pixel
   * @param {number} size of a point, in CSS pixels
   */
  constructor(width, height, ratio, size) {
    this.#ratio = ratio;
    // With a margin as wide as any stamp, the inner loop needs no check of bounds.
    this.#margin = Math.ceil(size * ratio) + 1;
    this.#stride = width + 2 * this.#margin;
    this.#levels = new Float32Array(3 * this.#stride * (height + 2 * this.#margin));
    this.#image = new ImageData(width, height);
    this.#stamps = SHAPES.map((shape) => this.#stamp(markerSprite(shape, size * ratio)));
  }

  /**
   * @param {Points} points
   * @param {Float32Array} tau
   * @param {number} opacity
   * @param {number[]} selection
   * @param {Theme} theme
   */
  paint({ pixels, order, colors, shapes }, tau, opacity, selection, theme) {
    // Levels are kept as differences from the background, so an empty pixel is all zeros.
    const levels = this.#levels;
    const [red, green, blue] = theme.backgroundRgb;
    const queue = this.#queue(pixels, order, colors, shapes);
    const stamps = this.#stamps;
    const selected = new Uint8Array(tau.length);
    for (const row of selection) selected[row] = 1;
    // The selection is painted last, over the rest, whose colours are drawn towards the page's.
    for (const layer of selection.length ? [0, 1] : [0]) {
      const kept = selection.length && !layer ? constants.UNSELECTED : 1;
      for (let at = 0; at < queue.length; at += 3) {
        const alpha = opacity * (1 - tau[queue[at]]);
        if (alpha <= 0 || selected[queue[at]] !== layer) continue;
        const look = queue[at + 2];
        const r = kept * (((look >> 16) & 255) - red);
        const g = kept * (((look >> 8) & 255) - green);
        blend(levels, queue[at + 1], stamps[look >> 24], alpha, r, g, kept * ((look & 255) - blue));
      }
    }
    return this.#develop(red + 0.5, green + 0.5, blue + 0.5);
  }

  /**
   * Lay out each point's row, cell and look in drawing order, to be read from start to end.
   * @param {Float32Array} pixels
   * @param {Uint32Array} order
   * @param {Uint32Array} colors
   * @param {Uint8Array} shapes
   */
  #enqueue(pixels, order, colors, shapes) {
    const queue = new Int32Array(3 * order.length);
    let end = 0;
    for (let i = 0; i < order.length; i++) {
      const row = order[i];
      if (Number.isNaN(pixels[2 * row])) continue;
      queue[end++] = row;
      queue[end++] = this.#cell(pixels, row);
      queue[end++] = (shapes[row] << 24) | colors[row];
    }
    return queue.subarray(0, end);
  }

  /**
   * @param {Float32Array} pixels
   * @param {number} row
   */
  #cell(pixels, row) {
    const x = Math.floor(pixels[2 * row] * this.#ratio) + this.#margin;
    const y = Math.floor(pixels[2 * row + 1] * this.#ratio) + this.#margin;
    return 3 * (y * this.#stride + x);
  }

  /**
   * @param {Sprite} sprite
   * @returns {Stamp}
   */
  #stamp({ dx, dy, coverage }) {
    const offsets = Int32Array.from(dx, (x, i) => 3 * (dy[i] * this.#stride + x));
    return { offsets, coverage: Float32Array.from(coverage) };
  }

  /**
   * Round to 8 bits, once, and empty the levels. The margin is never read, so it can stay.
   * @param {number} red
   * @param {number} green
   * @param {number} blue
   */
  #develop(red, green, blue) {
    const { width, height, data } = this.#image;
    const [levels, packed] = [this.#levels, new Int32Array(data.buffer)];
    for (let y = 0, pixel = 0; y < height; y++) {
      let at = 3 * ((y + this.#margin) * this.#stride + this.#margin);
      for (const end = pixel + width; pixel < end; pixel++, at += 3) {
        const low = (levels[at] + red) | ((levels[at + 1] + green) << 8);
        packed[pixel] = low | ((levels[at + 2] + blue) << 16) | (255 << 24);
        levels[at] = levels[at + 1] = levels[at + 2] = 0;
      }
    }
    return this.#image;
  }
}

/**
 * @param {Float32Array} levels
 * @param {number} cell
 * @param {Stamp} stamp
 * @param {number} alpha
 * @param {number} red
 * @param {number} green
 * @param {number} blue
 */
function blend(levels, cell, { offsets, coverage }, alpha, red, green, blue) {
  for (let i = 0; i < offsets.length; i++) {
    const at = cell + offsets[i];
    const share = alpha * coverage[i];
    levels[at] += share * (red - levels[at]);
    levels[at + 1] += share * (green - levels[at + 1]);
    levels[at + 2] += share * (blue - levels[at + 2]);
  }
}
