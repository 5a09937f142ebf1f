// The errors panel: a verdict in words, and three pictures of the uncertainties.

import { segmented } from "../core/controls.js";
import { h } from "../core/dom.js";
import { HeatMap } from "../charts/heat_map.js";
import { definePanel } from "../core/panel.js";
import { SignalPlot } from "../charts/signal_plot.js";

const HEIGHT = 280;
const LEFT_OUT = "This report leaves out the measured values.";

export const render = definePanel((panel) => {
  const { description, verdict, thinned, cells, scales, correlation } = panel.data;
  const signal = cells && new SignalPlot(panel, cells, HEIGHT);
  const map = new HeatMap(panel, { label: "Map of the sd", height: HEIGHT });
  panel.follow(["relative"], () => {
    if (!cells) return map.show(LEFT_OUT);
    const relative = panel.get("relative");
    const { title, domain } = relative ? scales.relative : scales.absolute;
    const values = Float64Array.from(cells.sd, (/** @type {number} */ sd, cell) => {
      const decades = Math.log10(relative ? (100 * sd) / Math.abs(cells.value[cell]) : sd);
      return Number.isFinite(decades) ? decades : NaN;
    });
    signal.show(values, title, relative);
    const grid = { x: cells.features, y: cells.samples };
    map.show({ ...grid, values, title, domain, log: true, downward: true });
  });

  const scale = segmented(panel, "relative", "Show the sd", [
    [false, "Absolute"],
    [true, "Relative"],
  ]);
  panel.root.append(
    h("p", { class: "wb-verdict" }, `${description} `, h("strong", {}, verdict)),
    h(
      "div",
      { class: "wb-error-tiles" },
      signal && tile("sd against signal", signal.el, "line: running median"),
      tile("Map of the sd", map.el, cells ? "blank: missing or 0" : ""),
      correlation && tile("Error correlation", correlationMap(panel, correlation), "mean over samples"),
    ),
    h("div", { class: "wb-row wb-error-foot" }, scale, h("span", { class: "wb-muted" }, thinned)),
  );
});

/**
 * @param {string} title
 * @param {HTMLElement} chart
 * @param {string} key
 */
function tile(title, chart, key) {
  const words = [h("strong", {}, title), h("span", { class: "wb-muted wb-last" }, key)];
  return h("div", {}, h("div", { class: "wb-row" }, ...words), chart);
}

/**
 * @param {import("../core/panel.js").Panel} panel
 * @param {{features: Features, values: Numbers}} correlation
 */
function correlationMap(panel, { features, values }) {
  const map = new HeatMap(panel, { label: "Error correlation", height: HEIGHT });
  const look = { title: "correlation", ramp: panel.colors.diverging, downward: true, square: true };
  map.show({ x: features, y: features, values, domain: [-1, 1], ...look });
  return map.el;
}
