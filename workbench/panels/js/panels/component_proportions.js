// A component's proportions: as points against a label, or as a map whose pixels can be picked.

import { census } from "../scatter/census.js";
import { plottable } from "../scatter/cloud.js";
import { scoresOf } from "./component_solution.js";
import { checkbox, select } from "../core/controls.js";
import { Fading } from "../scatter/fading/fading.js";
import { reliableFrame } from "../scatter/fading/frame.js";
import { heatOf } from "../charts/grid.js";
import { HeatMap } from "../charts/heat_map.js";
import { legend } from "../scatter/points/legend.js";
import { ScatterView } from "../scatter/scatter.js";

/** @typedef {import("../core/controls.js").Options} Options */
/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {import("../scatter/points/styling.js").Styling} Styling */

/**
 * @param {Panel} panel
 * @param {Styling} styling
 * @param {number} height
 * @returns {{controls: HTMLElement[], views: HTMLElement[]}}
 */
export function proportions(panel, styling, height) {
  const { map, view } = panel.data;
  /** @type {Options} */
  const labels = styling.samples.labels.map(({ name, title }) => [name, title]);
  const forPoints = [select(panel, "color", "Colour", [[null, "None"], ...labels.slice(0, -1)])];
  if (view.cov) forPoints.push(checkbox(panel, "fade", "Fade"));
  const points = [legend(panel, styling), ...pointsView(panel, styling, height)];
  const maps = map ? [mapView(panel, height)] : [];
  panel.follow(["by"], () => {
    const mapped = Boolean(map) && panel.get("by") === "map";
    for (const el of [...points, ...forPoints]) el.hidden = mapped;
    for (const el of maps) el.hidden = !mapped;
  });
  const by = select(panel, "by", "By", map ? [["map", "Map"], ...labels] : labels);
  return { controls: [by, ...forPoints], views: [...maps, ...points] };
}

/**
 * @param {Panel} panel
 * @param {Styling} styling
 * @param {number} height
 */
function pointsView(panel, styling, height) {
  const { abscissas, titles } = panel.data;
  const chosen = () => scoresOf(panel, panel.get("component"));
  const fading = new Fading(panel, chosen());
  const scatter = new ScatterView(panel, { styling, fading, height, label: titles.scores });
  const place = () => {
    /** @type {Features} */
    const { positions, names, title } = abscissas[panel.get("by")] ?? abscissas.sample;
    const cloud = { ...plottable(fading.cloud), names, positions, titles: [title, titles.scores] };
    for (let row = 0; row < cloud.count; row++) cloud.scores[2 * row] = positions[row];
    const home = reliableFrame(cloud, panel.get("fade") ? fading.assessment : null);
    if (names) home[0] = [-0.6, names.length - 0.4];
    scatter.setCloud(cloud, home);
    scatter.setLimits(null);
  };
  panel.watch(["component", "rotation"], () => fading.setCloud(chosen()));
  panel.follow(["component", "rotation", "by", "fade"], place);
  return [scatter.el, census(scatter)];
}

/**
 * @param {Panel} panel
 * @param {number} height
 */
function mapView(panel, height) {
  const { ranges, titles } = panel.data;
  /** @type {import("../charts/grid.js").UnfoldedPlane} */
  const map = panel.data.map;
  /** @type {(cell: number, adding: boolean) => void} */
  const onpick = (cell, adding) => {
    const rows = [...map.cells.keys()].filter((row) => map.cells[row] === cell);
    /** @type {number[]} */
    const kept = adding ? panel.get("selection") : [];
    panel.set({ selection: [...kept.filter((row) => map.cells[row] !== cell), ...rows] });
  };
  const heatMap = new HeatMap(panel, { label: "Map. Click or use the arrows to pick.", height, onpick });
  heatMap.el.classList.add("wb-map");
  panel.follow(["component", "rotation", "selection"], () => {
    const at = panel.get("component");
    const marks = panel.get("selection").map((/** @type {number} */ row) => map.cells[row]);
    const heat = heatOf(map, scoresOf(panel, at).scores, titles.scores);
    heatMap.show({ ...heat, domain: ranges[at], marks });
  });
  return heatMap.el;
}
