// A component's signal: as a curve, bars or a landscape; as a histogram; and as a thumbnail.

import { drawAxes } from "../charts/axes.js";
import { Chart, stroke } from "../charts/chart.js";
import { extent, padded } from "../core/format.js";
import { contours, heatOf } from "../charts/grid.js";
import { drawCells, HeatMap } from "../charts/heat_map.js";
import { LinePlot } from "../charts/line_plot.js";
import { scoresOf, signalOf, SOLUTION } from "./component_solution.js";

/** @typedef {import("../core/panel.js").Panel} Panel */

/**
 * A plot along the features. A landscape has room for one series: the first, with the others as
 * contours if they are `overlaid`, and otherwise the last.
 * @param {Panel} panel
 * @param {{label: string, height: number, overlaid: boolean}} options
 * @returns {Pick<LinePlot, "el" | "show">}
 */
export function featurePlot(panel, { overlaid, ...options }) {
  const { landscape } = panel.data;
  if (!landscape) return new LinePlot(panel, options);
  const map = new HeatMap(panel, options);
  return {
    el: map.el,
    show(shown) {
      if (typeof shown === "string") return map.show(shown);
      const [main, ...others] = overlaid ? shown.series : shown.series.slice(-1);
      /** @type {(context: CanvasRenderingContext2D, frame: Frame) => void} */
      const overlay = (context, frame) => {
        for (const { values, color } of others) {
          Object.assign(context, { strokeStyle: color, lineWidth: 1.5, lineCap: "round" });
          context.stroke(contours(frame, heatOf(landscape, values), panel.data.contours));
        }
      };
      map.show({ ...heatOf(landscape, main.values, shown.title), overlay });
    },
  };
}

/**
 * The histogram of the chosen component under a standard Gaussian.
 * @param {Panel} panel
 * @param {number} height
 */
export function histogram(panel, height) {
  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    /** @type {{edges: Float64Array, density: Float64Array}} */
    const { edges, density } = panel.data.histograms[panel.get("component")];
    const [low, high] = extent(edges);
    const frame = drawAxes(
      context,
      chart,
      { domain: [low, high], title: "Standardised value" },
      { domain: [0, 1.05 * Math.max(0.4, ...density)], title: "Density" },
    );
    Object.assign(context, { fillStyle: panel.theme.accent, globalAlpha: 0.7 });
    density.forEach((level, bin) => {
      const [left, right, top] = [frame.x(edges[bin]), frame.x(edges[bin + 1]), frame.y(level)];
      const tall = level ? Math.max(1, frame.bottom - top) : 0;
      context.fillRect(left, frame.bottom - tall, right - left - 0.4, tall);
    });
    const bell = Array.from({ length: 201 }, (_, i) => low + (i / 200) * (high - low)).map((z) => [
      frame.x(z),
      frame.y(Math.exp(-(z ** 2) / 2) / Math.sqrt(2 * Math.PI)),
    ]);
    Object.assign(context, { globalAlpha: 1, lineWidth: 1.3 });
    stroke(context, panel.theme.ink, ...bell);
  };
  const chart = new Chart(panel, { label: "Histogram against a Gaussian", height, draw });
  panel.watch(["component"], chart.redraw);
  return chart.el;
}

/**
 * A small picture of a component's signal and, for an image, of its map.
 * @param {Panel} panel
 * @param {number} at
 */
export function thumbnail(panel, at) {
  const { features, landscape, map, ranges } = panel.data;
  const { ramp } = panel.colors;
  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    const [{ width, height, ratio }, signal] = [chart, signalOf(panel, at).values];
    const box = { left: 0, top: 0, right: map ? width - height - 5 : width, bottom: height };
    if (map) {
      const heat = { ...heatOf(map, scoresOf(panel, at).scores), ramp, domain: ranges[at] };
      drawCells(context, heat, { ...box, left: width - height, right: width }, ratio);
    }
    if (landscape) return drawCells(context, { ...heatOf(landscape, signal), ramp }, box, ratio);
    const [low, high] = padded(extent([0, ...extent(signal)]), 0.05);
    const [first, last] = [features.positions[0], features.positions[signal.length - 1]];
    /** @param {number} value */
    const y = (value) => (height * (high - value)) / (high - low);
    context.beginPath();
    Array.from(signal).forEach((value, i) => {
      const x = 3 + ((box.right - 6) * (features.positions[i] - first)) / (last - first || 1);
      if (features.names) context.moveTo(x, y(0));
      context.lineTo(x, y(value));
    });
    const bar = Math.max(0.6, Math.min(6, (0.6 * box.right) / signal.length));
    Object.assign(context, { strokeStyle: panel.theme.accent, lineWidth: features.names ? bar : 1 });
    context.stroke();
  };
  const chart = new Chart(panel, { label: "Thumbnail", height: 36, draw });
  panel.watch(SOLUTION, chart.redraw);
  chart.el.ariaHidden = "true";
  return chart.el;
}
