// The scores panel.

import { axisControls } from "../scatter/axis_controls.js";
import { census } from "../scatter/census.js";
import { cloudOf } from "../scatter/cloud.js";
import { checkbox, segmented } from "../core/controls.js";
import { h } from "../core/dom.js";
import { Fading } from "../scatter/fading/fading.js";
import { legend, seriesKey } from "../scatter/points/legend.js";
import { LinePlot } from "../charts/line_plot.js";
import { definePanel } from "../core/panel.js";
import { pointControls, toolControls, transparencyControls } from "../scatter/point_controls.js";
import { showProfiles } from "./profiles.js";
import { ScatterView } from "../scatter/scatter.js";
import { Styling } from "../scatter/points/styling.js";

/** @typedef {import("../core/controls.js").Options} Options */
/** @typedef {import("../core/panel.js").Panel} Panel */

const DETAIL_HEIGHT = 184;
const MOST_BARS = 40;

export const render = definePanel((panel) => {
  /** @type {View} */
  const view = panel.data.view;
  const styling = new Styling(panel);
  const fading = new Fading(panel, cloudOf(view, panel.get("components")));
  const scatter = new ScatterView(panel, { styling, fading });
  panel.watch(["components"], () => {
    fading.setCloud(cloudOf(view, panel.get("components")));
    scatter.setCloud(fading.cloud);
  });
  const plot = h(
    "div",
    { class: "wb-plot" },
    legend(panel, styling),
    scatter.el,
    view.note && h("p", { class: "wb-note" }, view.note),
    census(scatter),
  );
  const side = h(
    "div",
    { class: "wb-side" },
    transparencyControls(panel, fading),
    pointControls(panel, { errors: Boolean(view.cov) }),
  );
  panel.root.append(
    h("div", { class: "wb-toolbar" }, axisControls(panel, view), toolControls(panel, [scatter])),
    h("div", { class: "wb-main" }, plot, side),
    ...details(panel, view, styling),
  );
});

/**
 * Tabs for the profiles and the loadings, as far as the result has them.
 * @param {Panel} panel
 * @param {View} view
 * @param {Styling} styling
 */
function details(panel, view, styling) {
  /** @type {(name: string, text: string) => {name: string, text: string, plot: LinePlot, caption: HTMLElement}} */
  const tab = (name, text) => ({
    name,
    text,
    plot: new LinePlot(panel, { label: text, height: DETAIL_HEIGHT }),
    caption: h("div", { class: "wb-muted" }),
  });
  const profiles = panel.data.value_title && tab("profiles", "Profiles");
  const loadings = panel.data.loadings && tab("loadings", "Loadings");
  if (profiles) showProfiles(panel, styling, profiles.plot, profiles.caption);
  if (loadings) showLoadings(panel, view, loadings.plot, loadings.caption);
  const tabs = [profiles, loadings].filter(Boolean);
  if (!tabs.length) return [];
  const log = checkbox(panel, "log_profiles", "Log scale");
  log.classList.add("wb-last");
  panel.follow(["detail"], () => {
    const open = tabs.find(({ name }) => name === panel.get("detail")) ?? tabs[0];
    for (const each of tabs) each.plot.el.hidden = each.caption.hidden = each !== open;
    log.hidden = open !== profiles;
  });
  /** @type {Options} */
  const options = tabs.map(({ name, text }) => [name, text]);
  const captions = tabs.map(({ caption }) => caption);
  const tabBar = segmented(panel, "detail", "Show", options);
  const bar = h("div", { class: "wb-row" }, tabBar, ...captions, log);
  return [h("div", { class: "wb-detail" }, bar, ...tabs.map(({ plot }) => plot.el))];
}

/**
 * @param {Panel} panel
 * @param {View} view
 * @param {LinePlot} plot
 * @param {HTMLElement} caption
 */
function showLoadings(panel, view, plot, caption) {
  const { features, loadings } = panel.data;
  const size = features.positions.length;
  panel.follow(["components"], () => {
    /** @type {number[]} */
    const components = panel.get("components");
    const series = components.map((at, slot) => ({
      name: view.names[at],
      color: panel.colors.palette[slot],
      values: loadings.value.subarray(at * size, (at + 1) * size),
      sd: loadings.sd?.subarray(at * size, (at + 1) * size),
    }));
    const bars = Boolean(features.names) && size <= MOST_BARS;
    plot.show({ x: features, title: loadings.title, series, bars });
    caption.replaceChildren(seriesKey(series));
  });
}
