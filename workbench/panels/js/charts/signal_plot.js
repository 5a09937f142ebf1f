// Each cell's sd against the size of its value, on log axes.

import { drawAxes } from "./axes.js";
import { Chart, stroke } from "./chart.js";
import { clamp, extent, formatNumber, padded } from "../core/format.js";
import { placeOf } from "./heat_map.js";

/**
 * `points` are the cells to plot; `trend` is some signals, then the median sd at each.
 * @typedef {{samples: Features, features: Features, value: Numbers, sd: Numbers, points: Int32Array, trend: Float64Array}} Cells
 */

const REACH = 12;

export class SignalPlot {
  /** @type {Frame | null} */
  #frame = null;
  #shown = { ys: new Float64Array(), title: "", relative: false };

  /**
   * @param {import("../core/panel.js").Panel} panel
   * @param {Cells} cells
   * @param {number} height
   */
  constructor(panel, cells, height) {
    this.cells = cells;
    this.xs = Float64Array.from(cells.points, (cell) => Math.log10(Math.abs(cells.value[cell])));
    const label = "sd against signal";
    this.chart = new Chart(panel, { label, height, draw: this.#draw.bind(this), tip: this.#tip.bind(this) });
    this.el = this.chart.el;
  }

  /**
   * @param {Numbers} decades of every cell's sd
   * @param {string} title
   * @param {boolean} relative
   */
  show(decades, title, relative) {
    this.#shown = { ys: Float64Array.from(this.cells.points, (cell) => decades[cell]), title, relative };
    this.el.dataset.title = title;
    this.chart.redraw();
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    const { xs, chart } = this;
    const { ys, title, relative } = this.#shown;
    const x = { domain: domainOf(xs), log: true, title: chart.panel.data.signal_title };
    const frame = (this.#frame = drawAxes(context, chart, x, { domain: domainOf(ys), log: true, title }));
    this.el.dataset.box = [frame.left, frame.top, frame.right, frame.bottom].join();
    const size = xs.length > 1000 ? 2 : 4;
    context.fillStyle = chart.panel.theme.accent;
    context.globalAlpha = clamp(20 / Math.sqrt(xs.length), 0.2, 0.8);
    xs.forEach((at, i) => context.fillRect(frame.x(at) - size / 2, frame.y(ys[i]) - size / 2, size, size));

    const { trend } = this.cells;
    const line = Array.from(trend.subarray(0, trend.length / 2), (signal, i) => {
      const sd = trend[trend.length / 2 + i];
      return [frame.x(Math.log10(signal)), frame.y(Math.log10(relative ? (100 * sd) / signal : sd))];
    });
    Object.assign(context, { globalAlpha: 1, lineWidth: 2.5, lineCap: "round" });
    stroke(context, chart.panel.colors.palette[4], ...line);
  }

  /** @type {(point: Pair) => Tip | null} */
  #tip(point) {
    const frame = this.#frame;
    if (!frame) return null;
    let [nearest, least] = [-1, REACH];
    this.xs.forEach((at, i) => {
      const distance = Math.hypot(frame.x(at) - point[0], frame.y(this.#shown.ys[i]) - point[1]);
      if (distance < least) [nearest, least] = [i, distance];
    });
    if (nearest < 0) return null;
    const { points, value, sd, features, samples } = this.cells;
    const cell = points[nearest];
    const title = `${formatNumber(value[cell], 4)} ± ${formatNumber(sd[cell])}`;
    return [title, placeOf({ x: features, y: samples }, cell)];
  }
}

/**
 * At least half a decade, so that equal values lie level and not scattered by their rounding.
 * @param {Numbers} decades
 * @returns {Pair}
 */
function domainOf(decades) {
  const [low, high] = extent(decades);
  const extra = low > high ? 0 : Math.max(0, 0.5 - (high - low)) / 2;
  return padded([low - extra, high + extra], 0.04);
}
