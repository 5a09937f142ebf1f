// The transparency of one cloud, kept up to date with the panel's settings.

import { finiteRow } from "../cloud.js";
import { memo } from "../../core/panel.js";
import { assess, countUpTo, curveOf, fade, scaleOf } from "./transparency.js";

/** @typedef {import("./transparency.js").Assessment} Assessment */

const SETTINGS = ["fade", "quality", "transform", "mapping", "cutoffs"];
// Equally good samples are drawn in a mixed order, or the last class would bury the others.
const SHUFFLING_PRIME = 2654435761;

/** Each stage is computed when it is first read, and again only if its own inputs change. */
export class Fading {
  #panel;
  #assess = memo(assess);
  #scale = memo(scaleOf);
  #curve = memo(curveOf);
  #tau = memo(fade);
  #unfaded = memo(unfaded);
  #order = memo(worstFirst);
  #numbers = memo(numbersOf);
  /** @type {(() => void)[]} */
  #listeners = [];

  /**
   * @param {import("../../core/panel.js").Panel} panel
   * @param {Cloud} cloud
   * @param {Samples} samples
   */
  constructor(panel, cloud, samples = panel.data.samples) {
    this.#panel = panel;
    this.cloud = cloud;
    this.samples = samples;
  }

  /** @param {Cloud} cloud */
  setCloud(cloud) {
    this.cloud = cloud;
    for (const listener of this.#listeners) listener();
  }

  /** @param {() => void} listener called when the cloud or a setting changes */
  watch(listener) {
    this.#listeners.push(listener);
    this.#panel.watch(SETTINGS, listener);
  }

  /** @returns {string | Float64Array} */
  get #quality() {
    const name = this.#panel.get("quality");
    if (MEASURES.some(([measure]) => measure === name)) return name;
    const label = this.samples.labels.find((each) => each.name === name);
    return label ? this.#numbers(label) : MEASURES[0][0];
  }

  /** Whether there is anything to fade by. */
  get available() {
    return Boolean(this.cloud.cov) || typeof this.#quality !== "string";
  }

  get assessment() {
    return this.#assess(this.cloud, this.#quality);
  }

  get scale() {
    return this.#scale(this.assessment, this.#panel.get("transform"));
  }

  /** @returns {Pair} */
  get cutoffs() {
    return this.#panel.get("cutoffs") ?? this.assessment.automatic;
  }

  get curve() {
    return this.#curve(this.assessment, this.scale, this.#panel.get("mapping"), this.cutoffs);
  }

  /** τ of each sample. */
  get tau() {
    if (!this.#panel.get("fade")) return this.#unfaded(this.cloud);
    return this.#tau(this.assessment, this.scale, this.curve);
  }

  /** The samples in the order to draw them, so that the reliable ones lie on top. */
  get order() {
    return this.#order(this.assessment);
  }
}

/** @type {[string, string][]} */
export const MEASURES = [
  ["eigenvalue", "Max. eigenvalue"],
  ["trace", "Trace"],
  ["volume", "Ellipsoid volume"],
  ["diagonal", "Max. variance"],
];

/**
 * A label's numbers, also where they are few enough to have been sent as classes.
 * @param {Label} label
 */
function numbersOf({ values, classes, codes }) {
  return values ?? Float64Array.from(codes, (code) => Number(classes[code]));
}

/** @param {Cloud} cloud */
function unfaded({ count, dims, scores }) {
  return new Float32Array(count).map((_, row) => (finiteRow(scores, row, dims) ? 0 : 1));
}

/**
 * Place each sample by its rank, which is several times faster than sorting with a comparator.
 * @param {Assessment} assessment
 */
function worstFirst({ qualities, ordered }) {
  const order = new Uint32Array(qualities.length);
  const taken = new Uint32Array(qualities.length + 1);
  for (let turn = 0; turn < order.length; turn++) {
    const row = (turn * SHUFFLING_PRIME) % order.length;
    const quality = qualities[row];
    const worse = Number.isNaN(quality) ? 0 : order.length - countUpTo(ordered, quality);
    order[worse + taken[worse]++] = row;
  }
  return order;
}
