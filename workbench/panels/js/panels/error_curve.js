// The held-out error against the number of components. A click or a drag sets that number.

import { drawAxes } from "../charts/axes.js";
import { Chart, stroke } from "../charts/chart.js";
import { onScrubbing } from "../core/dom.js";
import { clamp, counted, extent, formatNumber } from "../core/format.js";
import { pageOf } from "./prediction_scatter.js";

/**
 * @param {import("../core/panel.js").Panel} panel
 * @param {number} height
 */
export function errorCurve(panel, height) {
  const { tried, chosen } = panel.data;
  /** @type {Frame | undefined} */
  let frame;
  /** @param {Pair} point */
  const countAt = ([x]) => clamp(Math.round(frame?.xAt(x) ?? chosen), 1, tried);
  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    /** @type {{values: Float64Array, title: string}} */
    const { values, title } = pageOf(panel).curve;
    /** @type {Axis} */
    const across = { domain: [0.5, tried + 0.5], title: "Number of components", positions: [1] };
    const box = (frame = drawAxes(context, chart, across, { domain: [0, 1.08 * extent(values)[1] || 1], title }));
    const points = Array.from(values, (value, at) => [box.x(at + 1), box.y(value)]);
    const { accent, ink, muted } = panel.theme;
    context.setLineDash([2, 3]);
    stroke(context, muted, [box.x(chosen), box.top], [box.x(chosen), box.bottom]);
    context.setLineDash([]);
    Object.assign(context, { lineWidth: 1.5, fillStyle: accent });
    stroke(context, accent, ...points);
    points.forEach(([x, y], at) => {
      context.beginPath();
      context.arc(x, y, 2.5, 0, 2 * Math.PI);
      context.fill();
      if (at + 1 !== panel.get("n_components")) return;
      context.beginPath();
      context.arc(x, y, 6, 0, 2 * Math.PI);
      context.strokeStyle = ink;
      context.stroke();
    });
  };
  /** @type {(point: Pair) => Tip} */
  const tip = (point) => {
    const [{ values, title }, count] = [pageOf(panel).curve, countAt(point)];
    return [counted(count, "component"), [[title, formatNumber(values[count - 1])]]];
  };
  const chart = new Chart(panel, { label: "Held-out error against the number of components", height, draw, tip });
  onScrubbing(chart.el, (point) => panel.set({ n_components: countAt(point) }));
  chart.el.classList.add("wb-error-curve");
  panel.watch(["target", "n_components"], chart.redraw);
  return chart.el;
}
