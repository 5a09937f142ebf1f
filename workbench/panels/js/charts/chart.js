// A canvas that follows its element's size, the screen's density and the theme.

import { h, onPointing } from "../core/dom.js";
import { clamp } from "../core/format.js";

/** @typedef {import("../core/panel.js").Panel} Panel */

export class Chart {
  /** Size in CSS pixels. */
  width = 0;
  height = 0;
  /** Device pixels to one CSS pixel. */
  ratio = 1;
  #message = "";
  #tip = h("div", { class: "wb-tip", role: "status", hidden: "" });

  /**
   * @param {Panel} panel
   * @param {{label: string, height: number, draw: (context: CanvasRenderingContext2D) => void, tip?: (point: Pair) => Tip | null}} options
   *   `label` is for screen readers; `draw` gets a cleared context that measures in CSS pixels;
   *   `tip` words what is under the pointer
   */
  constructor(panel, { label, height, draw, tip }) {
    this.panel = panel;
    this.canvas = h("canvas", { role: "img", "aria-label": label });
    this.el = h("div", { class: "wb-chart" }, this.canvas, this.#tip);
    this.el.style.minHeight = `${height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    let shown = false;
    const paint = () => {
      const wasShown = shown;
      shown = this.#fit();
      // A change of theme in JupyterLab hides the page too briefly for the observer to notice.
      if (wasShown && !shown) requestAnimationFrame(this.redraw);
      if (!shown) return;
      context.save();
      context.clearRect(0, 0, this.canvas.width, this.canvas.height);
      context.scale(this.ratio, this.ratio);
      context.font = `${this.#message ? 12 : 11}px ${panel.theme.fontFamily}`;
      context.lineJoin = "round";
      const look = { color: panel.theme.muted, room: this.width };
      if (this.#message) write(context, this.#message, [this.width / 2, this.height / 2], look);
      else draw(context);
      context.restore();
    };
    /** Draw again before the next paint. */
    this.redraw = () => panel.later(paint);
    const observer = new ResizeObserver(this.redraw);
    observer.observe(this.el);
    // Zooming the page, or moving it to another screen, changes the density but not the size.
    addEventListener("resize", this.redraw);
    panel.onClose(() => {
      observer.disconnect();
      removeEventListener("resize", this.redraw);
    });
    panel.watch(["theme"], this.redraw);
    this.redraw();
    if (!tip) return;
    onPointing(this.el, (point) => {
      const words = point && !this.#message && tip(point);
      if (words) this.showTip(point, ...words);
      else this.hideTip();
    });
  }

  /**
   * Draw again: a message if that is what there is to show, and otherwise the plot.
   * @template {object} Content
   * @param {Content | string} shown
   * @returns {Content | null}
   */
  show(shown) {
    this.el.dataset.message = this.#message = typeof shown === "string" ? shown : "";
    this.redraw();
    return typeof shown === "string" ? null : shown;
  }

  /**
   * Show a tooltip beside a point.
   * @param {Pair} point
   * @param {string} title
   * @param {[string, string][]} rows
   */
  showTip([x, y], title, rows = []) {
    const cells = rows.flatMap(([name, value]) => [h("span", {}, name), h("span", {}, value)]);
    this.#tip.replaceChildren(h("strong", {}, title), ...cells);
    this.#tip.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = this.#tip;
    const left = x + 14 + width > this.width ? Math.max(0, x - 14 - width) : x + 14;
    const top = clamp(y + 10, 0, this.height - height);
    this.#tip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
  }

  hideTip() {
    this.#tip.hidden = true;
  }

  #fit() {
    [this.width, this.height] = [this.el.clientWidth, this.el.clientHeight];
    this.ratio = devicePixelRatio;
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * this.ratio));
    if (this.canvas.width !== width) this.canvas.width = width;
    if (this.canvas.height !== height) this.canvas.height = height;
    return width > 0 && height > 0;
  }
}

/**
 * Stroke a line through some points.
 * @param {CanvasRenderingContext2D} context
 * @param {string} color
 * @param {number[][]} points
 */
export function stroke(context, color, ...points) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.strokeStyle = color;
  context.stroke();
}

/**
 * Write text about a point.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number[]} point
 * @param {{color: string, align?: CanvasTextAlign, angle?: number, room?: number}} look
 *   text that is wider than `room` is cut short
 */
export function write(context, text, [x, y], { color, align = "center", angle = 0, room }) {
  let shown = text;
  if (room !== undefined && context.measureText(text).width > room) {
    shown = text.slice(0, 200);
    while (shown && context.measureText(`${shown}…`).width > room) shown = shown.slice(0, -1);
    shown += "…";
  }
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  Object.assign(context, { fillStyle: color, textAlign: align, textBaseline: "middle" });
  context.fillText(shown, 0, 0);
  context.restore();
}

/**
 * Keep drawing inside a box, until the context is restored.
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 */
export function clip(context, { left, top, right, bottom }) {
  context.beginPath();
  context.rect(left, top, right - left, bottom - top);
  context.clip();
}
