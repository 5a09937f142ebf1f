// What stands under the scores: profiles, loadings, and what sets the selection apart.

import { barList } from "../charts/bar_list.js";
import { checkbox, segmented } from "../core/controls.js";
import { h } from "../core/dom.js";
import { seriesKey } from "../scatter/points/legend.js";
import { LinePlot } from "../charts/line_plot.js";
import { decode } from "../core/panel.js";
import { showProfiles } from "./profiles.js";

/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {{name: string, text: string, body: HTMLElement, beside: HTMLElement[]}} Tab */

const HEIGHT = 184;
const EFFECT = "Cliff's delta";

/**
 * The tabs, as far as the result has what they need.
 * @param {Panel} panel
 * @param {import("../scatter/points/styling.js").Styling} styling
 */
export function details(panel, styling) {
  const { value_title: measured, loadings } = panel.data;
  /** @type {Tab[]} */
  const tabs = [
    measured && profilesTab(panel, styling),
    loadings && loadingsTab(panel),
    measured && differencesTab(panel),
  ].filter(Boolean);
  if (!tabs.length) return [];
  panel.follow(["detail"], () => {
    const open = tabs.find(({ name }) => name === panel.get("detail")) ?? tabs[0];
    for (const tab of tabs) for (const el of [tab.body, ...tab.beside]) el.hidden = tab !== open;
  });
  const tabBar = segmented(panel, "detail", "Show", tabs.map(({ name, text }) => [name, text]));
  const bar = h("div", { class: "wb-row" }, tabBar, ...tabs.flatMap(({ beside }) => beside));
  return [h("div", { class: "wb-detail" }, bar, ...tabs.map(({ body }) => body))];
}

/**
 * @param {Panel} panel
 * @param {import("../scatter/points/styling.js").Styling} styling
 * @returns {Tab}
 */
function profilesTab(panel, styling) {
  const plot = new LinePlot(panel, { label: "Profiles", height: HEIGHT });
  const [caption, log] = [h("div", { class: "wb-muted" }), checkbox(panel, "log_profiles", "Log scale")];
  log.classList.add("wb-last");
  showProfiles(panel, styling, plot, caption);
  return { name: "profiles", text: "Profiles", body: plot.el, beside: [caption, log] };
}

/**
 * @param {Panel} panel
 * @returns {Tab}
 */
function loadingsTab(panel) {
  const { features, loadings, view } = panel.data;
  const size = features.positions.length;
  const [plot, caption] = [featureValues(panel, loadings.title), h("div", { class: "wb-muted" })];
  panel.follow(["components"], () => {
    /** @type {number[]} */
    const components = panel.get("components");
    const series = components.map((at, slot) => ({
      name: view.names[at],
      color: panel.colors.palette[slot],
      values: loadings.value.subarray(at * size, (at + 1) * size),
      sd: loadings.sd?.subarray(at * size, (at + 1) * size),
    }));
    plot.show(series);
    caption.replaceChildren(features.names ? "" : seriesKey(series));
  });
  return { name: "loadings", text: "Loadings", body: plot.el, beside: [caption] };
}

/**
 * The kernel compares the selection with the rest while this tab is open.
 * @param {Panel} panel
 * @returns {Tab}
 */
function differencesTab(panel) {
  const [plot, summary] = [featureValues(panel, EFFECT), h("p", { role: "status" })];
  const caution = "This describes the selection and is no test: points picked from a plot always differ in something.";
  const body = h("div", { class: "wb-differences" }, summary, plot.el, h("p", { class: "wb-muted" }, caution));
  panel.follow(["selection", "_differences"], () => {
    const [selection, { rows, found, error }] = [panel.get("selection"), decode(panel.get("_differences"))];
    const current = selection.length > 0 && String(rows) === String(selection);
    if (current) summary.textContent = error ?? found.summary;
    else if (!panel.hasKernel) summary.textContent = "Comparing a new selection needs Python. Open the panel in Jupyter.";
    else summary.textContent = selection.length ? "Comparing…" : "Lasso some samples to see what sets them apart.";
    body.toggleAttribute("data-empty", !(current && found));
    if (current && found) plot.show([{ name: EFFECT, color: panel.colors.palette[0], values: found.effect }], found.order);
  });
  return { name: "differences", text: "What sets them apart", body, beside: [] };
}

/**
 * Numbers for each feature: sorted bars if the features have names, and otherwise curves.
 * @param {Panel} panel
 * @param {string} title
 * @returns {{el: HTMLElement, show: (series: Series[], order?: Numbers) => void}}
 */
function featureValues(panel, title) {
  /** @type {Features} */
  const x = panel.data.features;
  const { names } = x;
  if (!names) {
    const plot = new LinePlot(panel, { label: title, height: HEIGHT });
    return { el: plot.el, show: (series) => plot.show({ x, title, series }) };
  }
  const el = h("div", { class: "wb-bar-lists" });
  return { el, show: (series, order) => el.replaceChildren(...series.map((each) => barList(names, each, order))) };
}
