// The points of a scatter view. A dense screen has four times the pixels to blend, so a large cloud
// that keeps changing is drafted at one pixel to a CSS pixel, and sharpened when it comes to rest.

import { memo } from "../../core/panel.js";
import { Raster } from "./raster.js";

const FEWEST_TO_DRAFT = 2_000;
const REST_MS = 250;

/** @param {[number, number, number, number]} size */
const rasterOf = (...size) => new Raster(...size);

export class PointLayer {
  #chart;
  #sharp = memo(rasterOf);
  #coarse = memo(rasterOf);
  #sheet = memo(sheetOf);
  /** What is on show: everything that it depends on, and the picture. */
  #inputs = /** @type {unknown[]} */ ([]);
  /** @type {ImageData | OffscreenCanvas | null} */
  #picture = null;
  /** The timer that runs from a change until the rest; 0 at rest. */
  #moving = 0;

  /** @param {import("../../charts/chart.js").Chart} chart */
  constructor(chart) {
    this.#chart = chart;
    chart.panel.onClose(() => clearTimeout(this.#moving));
  }

  /**
   * Cover the canvas with the background and the points.
   * @param {CanvasRenderingContext2D} context
   * @param {import("./raster.js").Points} points
   * @param {Float32Array} tau
   */
  draw(context, points, tau) {
    const { panel, canvas, ratio, width, height, el } = this.#chart;
    const [size, opacity, selection] = ["point_size", "opacity", "selection"].map((name) =>
      panel.get(name),
    );
    const inputs = [canvas.width, canvas.height, ratio, size, opacity, selection, panel.theme, tau];
    inputs.push(...Object.values(points));
    const changed = inputs.some((input, i) => input !== this.#inputs[i]);
    /** @param {Raster} raster */
    const paint = (raster) => raster.paint(points, tau, opacity, selection, panel.theme);
    let picture = this.#picture;
    if (changed && this.#moving) {
      const sheet = this.#sheet(width, height);
      sheet.putImageData(paint(this.#coarse(width, height, 1, size)), 0, 0);
      picture = sheet.canvas;
    } else if (changed || !picture) {
      picture = paint(this.#sharp(canvas.width, canvas.height, ratio, size));
    }
    [this.#inputs, this.#picture] = [inputs, picture];
    if (changed && ratio > 1 && tau.length >= FEWEST_TO_DRAFT) this.#awaitRest();

    el.toggleAttribute("data-draft", picture instanceof OffscreenCanvas);
    if (picture instanceof ImageData) return context.putImageData(picture, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(picture, 0, 0);
  }

  #awaitRest() {
    clearTimeout(this.#moving);
    this.#moving = setTimeout(() => {
      this.#moving = 0;
      if (this.#picture instanceof ImageData) return;
      this.#picture = null;
      this.#chart.redraw();
    }, REST_MS);
  }
}

/**
 * @param {number} width
 * @param {number} height
 */
function sheetOf(width, height) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { alpha: false });
  return /** @type {OffscreenCanvasRenderingContext2D} */ (context);
}
