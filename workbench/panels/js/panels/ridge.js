// The ridge panel.

import { axisControls } from "../scatter/axis_controls.js";
import { census } from "../scatter/census.js";
import { cloudOf } from "../scatter/cloud.js";
import { button, section, slider } from "../core/controls.js";
import { h } from "../core/dom.js";
import { transparencyControls } from "../scatter/fading/fade_controls.js";
import { Fading } from "../scatter/fading/fading.js";
import { extent, formatNumber } from "../core/format.js";
import { glider } from "../scatter/glide.js";
import { HeatMap } from "../charts/heat_map.js";
import { HELD_OUT, heldOutSwitch } from "../scatter/held_out.js";
import { legend, seriesKey } from "../scatter/points/legend.js";
import { definePanel, memo } from "../core/panel.js";
import { pointControls, toolControls } from "../scatter/point_controls.js";
import { Ridge } from "./ridge_state.js";
import { ScatterView } from "../scatter/scatter.js";
import { Styling } from "../scatter/points/styling.js";
import { TracePlot } from "../charts/trace_plot.js";

/** @typedef {import("../core/panel.js").Panel} Panel */

export const render = definePanel((panel) => {
  const ridge = new Ridge(panel);
  const styling = new Styling(panel);
  const cloud = () => cloudOf(ridge.view, panel.get("components"));
  const fading = new Fading(panel, cloud());
  const scatter = new ScatterView(panel, { styling, fading, height: 330 });
  const glide = glider(scatter);
  panel.watch(["gamma", "_trace", "components", ...HELD_OUT], () => glide(cloud()));
  const status = h("span", { class: "wb-census wb-muted", role: "status" });
  ridge.follow(() => (status.textContent = ridge.summary));
  const scores = h("div", { class: "wb-plot" }, legend(panel, styling), scatter.el, status, census(scatter));
  scores.append(heldOutSwitch(panel));
  panel.root.append(
    h("div", { class: "wb-toolbar" }, axisControls(panel, panel.data), toolControls(panel, [scatter])),
    h("div", { class: "wb-ridge" }, traces(panel, ridge), scores),
    h(
      "div",
      { class: "wb-side wb-shelf" },
      stability(panel, ridge),
      transparencyControls(panel, fading),
      pointControls(panel, { errors: Boolean(ridge.trace.cov), scores: true }),
    ),
  );
});

/**
 * Each axis's curves, under the slider that moves them.
 * @param {Panel} panel
 * @param {Ridge} ridge
 */
function traces(panel, ridge) {
  /** @type {{names: string[], curves: {names: string[], leading: number[]}}} */
  const { names, curves } = panel.data;
  const rangeOf = memo(extent); // one scale for all, which also lines their cursors up
  const column = h("div", { class: "wb-plot" });
  names.forEach((name, axis) => {
    const search = ridge.searchOf(axis);
    if (search === axis) column.append(gammaControls(panel, ridge, search));
    const height = [300, 165][names.length - 1] ?? 140;
    const plot = new TracePlot(panel, { name, height, onpick: (level) => ridge.move(search, level) });
    const valuesOf = memo(/** @param {Float32Array} all */ (all) => {
      const size = all.length / names.length;
      return all.subarray(axis * size, (axis + 1) * size);
    });
    ridge.follow(() => {
      const { loadings, searches } = ridge.trace;
      const { suggested } = searches[search];
      const [values, range] = [valuesOf(loadings), rangeOf(loadings)];
      plot.show({ values, range, level: ridge.levels[search], suggested });
      plot.el.inert = search >= ridge.firstStale;
    });
    column.append(plot.el);
  });
  const { palette } = panel.colors;
  const key = curves.leading.map((at, slot) => ({ name: curves.names[at], color: palette[slot] }));
  column.append(seriesKey(key));
  if (ridge.locked(0)) {
    const why = "Changing an earlier axis refits the later ones, which needs a running Python kernel.";
    column.append(h("p", { class: "wb-muted" }, why));
  }
  return column;
}

/**
 * @param {Panel} panel
 * @param {Ridge} ridge
 * @param {number} search
 */
function gammaControls(panel, ridge, search) {
  const { gammas, names } = panel.data;
  const setting = `level${search}`;
  /** @param {number} level */
  const format = (level) => formatNumber(gammas[level]);
  const copy = () => panel.set({ [setting]: ridge.levels[search] });
  copy();
  panel.watch(["gamma"], copy);
  panel.watch([setting], () => ridge.move(search, panel.get(setting)));
  const text = ridge.levels.length > 1 ? `γ of ${names[search]}` : "γ";
  const control = slider(panel, setting, text, { min: 0, max: gammas.length - 1, step: 1, format });
  const suggest = button("", () => ridge.move(search, ridge.trace.searches[search].suggested));
  ridge.follow(() => {
    const { suggested, settled } = ridge.trace.searches[search];
    suggest.textContent = `${settled ? "Suggested" : "Least unstable"}: ${format(suggested)}`;
  });
  const row = h("div", { class: "wb-row wb-gamma" }, control, suggest);
  for (const each of row.querySelectorAll("input, button")) {
    each.toggleAttribute("disabled", ridge.locked(search));
  }
  return row;
}

/**
 * The Procrustes map of the search whose γ was last touched.
 * @param {Panel} panel
 * @param {Ridge} ridge
 */
function stability(panel, ridge) {
  const { gammas, names, different } = panel.data;
  const search = () => panel.get("search") ?? 0;
  const map = new HeatMap(panel, {
    label: "Procrustes distance between the views at every two γ",
    height: 165,
    onpick: (cell) => ridge.move(search(), cell % gammas.length),
  });
  const heading = h("span");
  const axis = { positions: gammas, title: "γ" };
  ridge.follow(() => {
    heading.textContent = ridge.levels.length > 1 ? `Stability of ${names[search()]}` : "Stability";
    map.show({
      x: axis,
      y: axis,
      values: ridge.trace.searches[search()].distances,
      title: "Distance",
      domain: [0, different],
      square: true,
      marks: [ridge.levels[search()] * (gammas.length + 1)],
    });
  }, "search");
  const advice = "Procrustes distance between views. Prefer the first dark block: large γ nears PCA.";
  const el = section([heading], map.el, h("p", { class: "wb-muted" }, advice));
  el.classList.add("wb-stability");
  return el;
}
