// The signals and scores on show: as fitted, or in another measure, or of an equally good solution.

import { cloudOf } from "../scatter/cloud.js";
import { select, slider } from "../core/controls.js";
import { h } from "../core/dom.js";

/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {Float32Array & {shape: number[]}} Table */

/** The settings that change what is on show. */
export const SOLUTION = ["measure", "rotation"];

/**
 * One row of a flat array, counting along all its axes but the last.
 * @param {Table} table
 * @param {number} at
 */
export function rowOf(table, at) {
  const width = table.shape[table.shape.length - 1];
  return table.subarray(at * width, (at + 1) * width);
}

/**
 * A component's place in the arrays of the rotations.
 * @param {Panel} panel
 * @param {number} at
 */
function rotatedRow(panel, at) {
  const [steps, rank] = panel.data.resolution.rotations.means.shape;
  return ((steps - 1) / 2 + panel.get("rotation")) * rank + at;
}

/**
 * Put a component's profile, or a match for it, into the chosen measure.
 * @param {Panel} panel
 * @param {number} at
 * @param {Numbers} values
 * @returns {Numbers}
 */
export function measured(panel, at, values) {
  const { resolution } = panel.data;
  if (!resolution) return values;
  const { factors, amount } = resolution.scales[panel.get("measure")];
  const mean = amount ? resolution.rotations.means[rotatedRow(panel, at)] : 1;
  return Float64Array.from(values, (value, j) => value * factors[j] * mean);
}

/**
 * A component's signal, with its axis and any band.
 * @param {Panel} panel
 * @param {number} at
 * @returns {{values: Numbers, title: string, band: Numbers[] | null}}
 */
export function signalOf(panel, at) {
  const { signals, titles, resolution } = panel.data;
  if (!resolution) return { values: rowOf(signals, at), title: titles.loadings, band: null };
  const [[rank, width], { title, band }] = [signals.shape, resolution.scales[panel.get("measure")]];
  const mixing = rowOf(resolution.rotations.of_profiles, rotatedRow(panel, at));
  const values = mixed(mixing, width, (a, j) => signals[a * width + j]);
  return { values: measured(panel, at, values), title, band: band && [at, rank + at].map((row) => rowOf(band, row)) };
}

/**
 * A component's scores.
 * @param {Panel} panel
 * @param {number} at
 * @returns {Cloud}
 */
export function scoresOf(panel, at) {
  const { view, resolution } = panel.data;
  const cloud = cloudOf(view, [at]);
  if (!resolution) return cloud;
  const mixing = rowOf(resolution.rotations.of_contributions, rotatedRow(panel, at));
  return { ...cloud, scores: mixed(mixing, cloud.count, (a, i) => view.scores[i * mixing.length + a]) };
}

/**
 * A weighted sum of the components, cut off at 0.
 * @param {Float32Array} weights
 * @param {number} length
 * @param {(component: number, place: number) => number} read
 */
function mixed(weights, length, read) {
  const sum = (/** @type {number} */ place) => weights.reduce((total, weight, a) => total + weight * read(a, place), 0);
  return new Float64Array(length).map((_, place) => Math.max(0, sum(place)));
}

/**
 * The row of controls for a resolution.
 * @param {Panel} panel
 */
export function solutionControls(panel) {
  const { measures, rotations, note } = panel.data.resolution;
  const max = (rotations.means.shape[0] - 1) / 2;
  const format = (/** @type {number} */ step) => (step ? `${step < 0 ? "−" : "+"}${Math.abs(step)}` : "Found");
  return h(
    "div",
    { class: "wb-row wb-solution" },
    select(panel, "measure", "Profiles", Object.entries(measures)),
    max > 0 && slider(panel, "rotation", "Equally good solutions", { min: -max, max, step: 1, format }),
    h("span", { class: "wb-muted" }, note),
  );
}
