// The controls of any panel that shows samples as points.

import { button, checkbox, field, section, segmented, select, slider } from "../core/controls.js";
import { h } from "../core/dom.js";
import { clamp } from "../core/format.js";

/** @typedef {import("../core/controls.js").Options} Options */
/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {import("./scatter.js").ScatterView} ScatterView */

const ICONS = {
  lasso: "M5 10.6C3 10 1.8 8.6 1.8 7C1.8 4.6 4.6 2.8 8 2.8S14.2 4.6 14.2 7S11.4 11.2 8 11.2M5 10.6a1.4 1.4 0 1 0 .1 0M5.2 13.4c0 .8-.6 1.4-1.6 1.6",
  pan: "M8 1.5v13M1.5 8h13M6 3.5l2-2l2 2M6 12.5l2 2l2-2M3.5 6l-2 2l2 2M12.5 6l2 2l-2 2",
  nearest: "M3.5 8a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M8 1v4M8 11v4M1 8h4M11 8h4",
  zoomIn: "M8 3.5v9M3.5 8h9",
  zoomOut: "M3.5 8h9",
  home: "M2.5 6v-3.5h3.5M10 2.5h3.5v3.5M13.5 10v3.5h-3.5M6 13.5h-3.5v-3.5",
};

/**
 * The selection tools, and buttons that zoom the given views.
 * @param {Panel} panel
 * @param {ScatterView[]} views
 */
export function toolControls(panel, views) {
  const tools = segmented(panel, "tool", "Tool", [
    ["lasso", "Lasso", ICONS.lasso],
    ["pan", "Move", ICONS.pan],
    ["nearest", "Nearest", ICONS.nearest],
  ]);
  const most = views[0].cloud.count;
  const onchange = () => {
    input.valueAsNumber = clamp(Math.round(input.valueAsNumber) || 1, 1, most);
    panel.set({ nearest: input.valueAsNumber });
  };
  const input = h("input", { type: "number", min: 1, max: most, onchange });
  const count = field("How many", input);
  panel.follow(["tool", "nearest"], () => {
    count.hidden = panel.get("tool") !== "nearest";
    input.value = panel.get("nearest");
  });
  const zoom = h(
    "div",
    { class: "wb-segmented" },
    button("Zoom in", () => views.forEach((view) => view.zoom(0.7)), ICONS.zoomIn),
    button("Zoom out", () => views.forEach((view) => view.zoom(1 / 0.7)), ICONS.zoomOut),
    button("Reset the view", () => views.forEach((view) => view.reset()), ICONS.home),
  );
  return h("div", { class: "wb-row" }, count, tools, zoom);
}

/**
 * Colour, marker, size, opacity and ellipses.
 * @param {Panel} panel
 * @param {{errors: boolean, scores?: boolean, samples?: Samples}} options
 *   a plot of `scores` can also have names, and ellipses around groups
 */
export function pointControls(panel, { errors, scores = false, samples = panel.data.samples }) {
  /** @type {Options} */
  const labels = samples.labels.map(({ name, title }) => [name, title]);
  return section(
    "Points",
    select(panel, "color", "Colour", [[null, "None"], ...labels]),
    select(panel, "marker", "Marker", [["auto", "As colour"], [null, "None"], ...labels]),
    slider(panel, "point_size", "Size", { min: 1, max: 16, step: 0.5 }),
    slider(panel, "opacity", "Opacity", { min: 0.001, max: 1, step: 0.025, log: true }),
    errors &&
      select(panel, "ellipses", "Error ellipses", [
        ["none", "None"],
        ["hovered", "95%, hovered"],
        ["selected", "95%, selected"],
        ["all", "95%, all points"],
      ]),
    ...(scores ? marks(panel) : []),
  );
}

/** @param {Panel} panel */
function marks(panel) {
  const classes = checkbox(panel, "class_ellipses", "Class ellipses");
  const hotelling = checkbox(panel, "hotelling", "Hotelling's ellipse");
  panel.follow(["color", "components"], () => {
    /** @type {Label | undefined} */
    const color = panel.data.samples.labels.find((/** @type {Label} */ { name }) => name === panel.get("color"));
    hotelling.inert = panel.get("components")?.length === 1;
    classes.inert = hotelling.inert || color?.kind !== "class";
  });
  return [checkbox(panel, "names", "Sample names"), classes, hotelling];
}
