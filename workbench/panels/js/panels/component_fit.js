// How far a resolution's features can be trusted: signal-to-noise ratios, and fitted against observed.

import { drawAxes } from "../charts/axes.js";
import { Chart, stroke } from "../charts/chart.js";
import { select } from "../core/controls.js";
import { h } from "../core/dom.js";
import { clamp, extent, padded } from "../core/format.js";
import { featurePlot } from "./component_signal.js";

/** @typedef {import("../core/panel.js").Panel} Panel */

/**
 * @param {Panel} panel
 * @param {number} height
 * @returns {{controls: HTMLElement[], views: HTMLElement[]}}
 */
export function fitChecks(panel, height) {
  const { features, resolution, cells } = panel.data;
  /** @type {{name: string, title: string, feature: number | null, summary: string}[]} */
  const checks = resolution.checks;
  const chosen = () => checks.find(({ name }) => name === panel.get("check")) ?? checks[0];
  const ratios = featurePlot(panel, { label: "Signal-to-noise ratios", height, overlaid: false });
  /** @param {CanvasRenderingContext2D} context */
  const draw = (context) => {
    const { feature } = chosen();
    const shown = [...cells.features.keys()].filter((i) => feature === null || cells.features[i] === feature);
    const [low, high] = padded(extent(shown.flatMap((i) => [cells.observed[i], cells.fitted[i]])), 0.04);
    const frame = drawAxes(context, chart, { domain: [low, high], title: "Observed" }, { domain: [low, high], title: "Fitted" });
    stroke(context, panel.theme.muted, [frame.x(low), frame.y(low)], [frame.x(high), frame.y(high)]);
    const globalAlpha = clamp(20 / Math.sqrt(shown.length), 0.15, 0.7);
    Object.assign(context, { fillStyle: panel.theme.accent, globalAlpha });
    for (const i of shown) context.fillRect(frame.x(cells.observed[i]) - 1.5, frame.y(cells.fitted[i]) - 1.5, 3, 3);
  };
  const chart = new Chart(panel, { label: "Fitted against observed values", height, draw });
  chart.el.classList.add("wb-fit");
  const summary = h("span", { class: "wb-muted" });
  panel.follow(["check", "theme"], () => {
    const noise = chosen().name === "signal_to_noise";
    [ratios.el.hidden, chart.el.hidden] = [!noise, noise];
    summary.textContent = chosen().summary;
    if (!noise) return void chart.show(cells ?? "The measured values are left out.");
    const series = [{ name: "Signal-to-noise ratio", color: panel.theme.accent, values: resolution.ratios }];
    ratios.show({ x: features, title: "Signal / noise", series, bars: Boolean(features.names) });
  });
  const menu = select(panel, "check", "Fit", checks.map(({ name, title }) => [name, title]));
  return { controls: [menu, summary], views: [ratios.el, chart.el] };
}
