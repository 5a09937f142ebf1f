// The predictions panel.

import { confusionMatrix } from "./confusion_matrix.js";
import { segmented, select, slider } from "../core/controls.js";
import { h } from "../core/dom.js";
import { errorCurve } from "./error_curve.js";
import { legend } from "../scatter/points/legend.js";
import { LinePlot } from "../charts/line_plot.js";
import { definePanel } from "../core/panel.js";
import { pointControls, toolControls } from "../scatter/point_controls.js";
import { atCount, pageOf, predictionScatter } from "./prediction_scatter.js";
import { showProfiles } from "./profiles.js";
import { Styling } from "../scatter/points/styling.js";

/** @typedef {import("../core/controls.js").Options} Options */
/** @typedef {import("../core/panel.js").Panel} Panel */

const DETAIL_HEIGHT = 170;
const MOST_BARS = 40;

export const render = definePanel((panel) => {
  const { confusion, names, pages, main_axes: axes } = panel.data;
  const againstMeasured = axes?.[0] === "measured";
  const title = confusion ? "Confusion matrix" : againstMeasured ? "Predicted against measured" : "Predictions";
  const styling = new Styling(panel);
  const second = predictionScatter(panel, styling, "Second plot", () => secondPair(panel));
  const first = confusion ? null : predictionScatter(panel, styling, title, () => axes);
  const merits = h("strong", { role: "status" });
  const key = h("span", { class: "wb-muted wb-last" });
  panel.follow(["target", "n_components"], () => {
    const [page, count] = [pageOf(panel), panel.get("n_components")];
    merits.textContent = page.merits[count - 1];
    const unmeasured = againstMeasured && page.unmeasured && "unmeasured: on the line";
    const notes = [count === panel.data.chosen && "bars: 95%", unmeasured];
    key.textContent = confusion ? "click a number to select" : notes.filter(Boolean).join(" · ");
  });
  /** @type {Options} */
  const targets = names.map((/** @type {string} */ name, /** @type {number} */ at) => [at, name]);
  panel.root.append(
    h(
      "div",
      { class: "wb-toolbar" },
      h("div", { class: "wb-row" }, pages.length > 1 && select(panel, "target", "Target", targets), merits),
      toolControls(panel, first ? [first, second] : [second]),
    ),
    h("div", { class: "wb-prediction-legend" }, legend(panel, styling)),
    h(
      "div",
      { class: "wb-predictions" },
      tile([h("strong", {}, title), key], first ? first.el : confusionMatrix(panel)),
      tile(secondControls(panel, targets), second.el),
      panel.data.tried > 1 && tile(countControls(panel), errorCurve(panel, DETAIL_HEIGHT)),
      details(panel, styling),
    ),
    h("div", { class: "wb-side wb-shelf wb-prediction-points" }, pointControls(panel, { errors: false })),
  );
});

/**
 * @param {(HTMLElement | false)[]} head
 * @param {HTMLElement[]} body
 */
function tile(head, ...body) {
  return h("div", { class: "wb-plot" }, h("div", { class: "wb-row" }, ...head), ...body);
}

/**
 * The columns of the plot on the right. This mirrors `_seconds` in predictions_panel.py.
 * @param {Panel} panel
 * @returns {string[]}
 */
function secondPair(panel) {
  const fixed = { residuals: ["measured", "residual"], samples: ["order", "predicted"], distances: ["t2", "q"] };
  const second = /** @type {keyof fixed | "classes"} */ (panel.get("second"));
  if (second !== "classes") return fixed[second];
  const distances = panel.get("classes").map((/** @type {number} */ at) => `class${at}`);
  const axes = distances.length ? distances : ["score0", "score1"].filter((name) => panel.data.columns[name]);
  return axes.length > 1 ? axes : ["order", ...axes];
}

/**
 * @param {Panel} panel
 * @param {Options} classes
 */
function secondControls(panel, classes) {
  const coomans = panel.get("classes").length > 0;
  /** @type {Record<string, string>} */
  const words = { residuals: "Residuals", samples: "By sample", distances: "T² and Q" };
  words.classes = coomans ? "Coomans plot" : "Scores";
  /** @type {Options} */
  const options = panel.data.seconds.map((/** @type {string} */ name) => [name, words[name]]);
  const pickers = ["x", "y"].slice(0, classes.length > 1 ? panel.get("classes").length : 0).map((text, axis) =>
    select(panel, "classes", text, classes, {
      read: () => panel.get("classes")[axis],
      write: (value) => panel.set({ classes: panel.get("classes").with(axis, value) }),
    }),
  );
  const tabs = options.length > 1 ? segmented(panel, "second", "Second plot", options) : h("strong", {}, options[0][1]);
  return [tabs, ...pickers];
}

/** @param {Panel} panel */
function countControls(panel) {
  const { tried, chosen } = panel.data;
  const control = slider(panel, "n_components", "Components", { min: 1, max: tried, step: 1 });
  control.classList.add("wb-count");
  return [control, h("span", { class: "wb-muted" }, `the model has ${chosen}`)];
}

/**
 * Tabs for the coefficients, VIP and the profiles, as far as the result has them.
 * @param {Panel} panel
 * @param {Styling} styling
 */
function details(panel, styling) {
  const { features, vip, confusion } = panel.data;
  const size = features.positions.length;
  const bars = Boolean(features.names) && size <= MOST_BARS;
  /** @type {Options} */
  const options = [];
  /** @type {(name: string, text: string) => LinePlot} */
  const tab = (name, text) => {
    const plot = new LinePlot(panel, { label: text, height: DETAIL_HEIGHT });
    panel.follow(["detail"], () => (plot.el.hidden = panel.get("detail") !== name));
    options.push([name, text]);
    return plot;
  };
  /** @type {(plot: LinePlot, title: string, values: Numbers) => void} */
  const show = (plot, title, values) =>
    plot.show({ x: features, title, series: [{ name: title, color: panel.colors.palette[0], values }], bars });
  const coefficients = confusion ? null : tab("coefficients", "Coefficients");
  if (coefficients) {
    panel.follow(["target", "n_components"], () =>
      show(coefficients, "Coefficient", atCount(pageOf(panel).coefficients, size, panel.get("n_components"))),
    );
  }
  const importance = vip && tab("vip", "VIP");
  if (importance) show(importance, "VIP", vip);
  const [profiles, caption] = [tab("profiles", "Profiles"), h("span", { class: "wb-muted" })];
  showProfiles(panel, styling, profiles, caption);
  panel.follow(["detail"], () => (caption.hidden = panel.get("detail") !== "profiles"));
  const plots = [coefficients, importance, profiles].flatMap((plot) => (plot ? [plot.el] : []));
  return tile([segmented(panel, "detail", "Show", options), caption], ...plots);
}
