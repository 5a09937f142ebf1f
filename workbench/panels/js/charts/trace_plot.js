// One axis's coefficients against γ: a faint crowd, a few named curves, and the one pointed at.

import { drawAxes } from "./axes.js";
import { Chart, stroke } from "./chart.js";
import { h, onPointing, onScrubbing } from "../core/dom.js";
import { extent, formatNumber, padded } from "../core/format.js";
import { memo } from "../core/panel.js";

/** `values` is (features, γ). @typedef {{values: Float32Array, range: Pair, level: number, suggested: number}} Curves */

const REACH = 10; // pixels within which the pointer finds a curve

export class TracePlot {
  /** @type {Curves | null} */
  #shown = null;
  /** @type {Frame | null} */
  #frame = null;
  #crowd = memo(this.#paintCrowd.bind(this));

  /**
   * The local value `feature` is the curve pointed at, in all of a panel's traces.
   * @param {import("../core/panel.js").Panel} panel
   * @param {{name: string, height: number, onpick: (level: number) => void}} options
   */
  constructor(panel, { name, height, onpick }) {
    this.panel = panel;
    this.name = name;
    /** @type {Float64Array} */
    this.gammas = panel.data.gammas;
    const label = `Coefficients of ${name} against γ`;
    this.chart = new Chart(panel, { label, height, draw: (context) => this.#draw(context) });
    this.el = this.chart.el;
    this.el.classList.add("wb-trace");
    onScrubbing(this.el, ([x]) => onpick(this.#levelAt(x)));
    onPointing(this.el, (point) => this.#describe(point));
    panel.watch(["feature"], this.chart.redraw);
  }

  /** @param {Curves} curves */
  show(curves) {
    this.#shown = curves;
    this.chart.redraw();
  }

  /** @param {number} pixel */
  #levelAt(pixel) {
    const gaps = this.gammas.map((gamma) => Math.abs(gamma - (this.#frame?.xAt(pixel) ?? 0)));
    return gaps.indexOf(Math.min(...gaps));
  }

  /** @param {Pair | null} point */
  #describe(point) {
    const feature = point && this.#featureAt(point);
    this.panel.set({ feature });
    if (!point || feature === null || !this.#shown) return this.chart.hideTip();
    const level = this.#levelAt(point[0]);
    const value = this.#shown.values[feature * this.gammas.length + level];
    this.chart.showTip(point, this.panel.data.curves.names[feature], [
      ["γ", formatNumber(this.gammas[level])],
      [this.name, formatNumber(value)],
    ]);
  }

  /** @param {Pair} point */
  #featureAt([x, y]) {
    const { gammas } = this;
    const [frame, values] = [this.#frame, this.#shown?.values];
    if (!frame || !values || x < frame.left) return null;
    const right = gammas.findIndex((gamma) => gamma >= frame.xAt(x));
    const [a, b] = right < 0 ? [gammas.length - 1, gammas.length - 1] : [Math.max(right - 1, 0), right];
    const share = a === b ? 0 : (frame.xAt(x) - gammas[a]) / (gammas[b] - gammas[a]);
    let [nearest, least] = /** @type {[number | null, number]} */ ([null, REACH]);
    for (let start = 0; start < values.length; start += gammas.length) {
      const gap = Math.abs(frame.y(values[start + a] * (1 - share) + values[start + b] * share) - y);
      if (gap < least) [nearest, least] = [start / gammas.length, gap];
    }
    return nearest;
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    if (!this.#shown) return;
    const { chart, gammas } = this;
    const { theme, colors, data } = this.panel;
    const { values, range, level, suggested } = this.#shown;
    const x = { domain: padded(extent(gammas), 0.015), title: "γ" };
    const y = { domain: padded(range, 0.06), title: `${this.name} coefficient` };
    const frame = (this.#frame = drawAxes(context, chart, x, y));
    const crowd = this.#crowd(values, chart.canvas.width, chart.canvas.height, theme);
    context.drawImage(crowd, 0, 0, chart.width, chart.height);
    /** @type {(at: number, color: string) => void} */
    const rule = (at, color) => {
      stroke(context, color, [frame.x(gammas[at]), frame.top], [frame.x(gammas[at]), frame.bottom]);
    };
    context.setLineDash([2, 3]);
    rule(suggested, theme.ink);
    context.setLineDash([]);
    context.lineWidth = 1.5;
    /** @type {number[]} */
    const leading = data.curves.leading;
    leading.forEach((feature, slot) => stroke(context, colors.palette[slot], ...this.#path(feature)));
    rule(level, theme.ink);
    const pointed = this.panel.get("feature");
    if (pointed === null) return;
    context.lineWidth = 5.5;
    stroke(context, theme.background, ...this.#path(pointed));
    context.lineWidth = 2.5;
    stroke(context, colors.palette[leading.indexOf(pointed)] ?? theme.ink, ...this.#path(pointed));
  }

  /** @param {number} feature */
  #path(feature) {
    const [frame, values, start] = [this.#frame, this.#shown?.values, feature * this.gammas.length];
    if (!frame || !values) return [];
    return Array.from(this.gammas, (gamma, i) => [frame.x(gamma), frame.y(values[start + i])]);
  }

  /**
   * Thousands of curves are drawn once, and not at each move of the cursor.
   * @param {Float32Array} values
   * @param {number} width
   * @param {number} height
   * @param {Theme} theme
   */
  #paintCrowd(values, width, height, theme) {
    const canvas = h("canvas", { width, height });
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(this.chart.ratio, this.chart.ratio);
    context.globalAlpha = this.panel.data.curves.opacity;
    context.lineWidth = 0.8;
    for (let feature = 0; feature < values.length / this.gammas.length; feature++) {
      stroke(context, theme.muted, ...this.#path(feature));
    }
    return canvas;
  }
}
