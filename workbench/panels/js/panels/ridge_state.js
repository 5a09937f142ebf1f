// What the ridge panel shows. The setting `gamma` holds a position on the grid for each search:
// one for a joint view, or one for each axis of a stepwise view.

import { formatNumber } from "../core/format.js";
import { heldOutReader } from "../scatter/held_out.js";
import { decode, memo } from "../core/panel.js";

/** @typedef {import("../core/panel.js").Panel} Panel */
/**
 * @typedef {object} Search
 * @property {Float64Array} kurtosis
 * @property {Float64Array} optima
 * @property {Float64Array} distances (γ, γ)
 * @property {number} suggested
 * @property {number} chosen the level that the later searches were given
 * @property {boolean} settled
 */
/**
 * @typedef {object} Trace
 * @property {Float32Array} scores (γ, n, q)
 * @property {Float32Array | null} cov (γ, n, q, q); row j, up to its diagonal, is axis j's at that γ
 * @property {Float32Array} loadings (q, features, γ)
 * @property {Float64Array} explained (γ, q)
 * @property {Search[]} searches
 */

/** The trace, and the place on it that is chosen. */
export class Ridge {
  #panel;
  #heldOut;
  #decoded = memo(decode);

  /** @param {Panel} panel */
  constructor(panel) {
    this.#panel = panel;
    this.#heldOut = heldOutReader(panel);
  }

  /** @returns {Trace} */
  get trace() {
    return this.#decoded(this.#panel.get("_trace"));
  }

  /** @returns {number[]} */
  get levels() {
    return this.#panel.get("gamma");
  }

  /** The first search that the kernel has yet to refit, after a change to one before it. */
  get firstStale() {
    const moved = this.trace.searches.findIndex(({ chosen }, i) => chosen !== this.levels[i]);
    return moved < 0 ? this.levels.length : moved + 1;
  }

  /** @param {number} axis */
  searchOf(axis) {
    return Math.min(axis, this.levels.length - 1);
  }

  /** @param {number} search */
  locked(search) {
    return !this.#panel.hasKernel && search < this.levels.length - 1;
  }

  /**
   * @param {number} search
   * @param {number} level
   */
  move(search, level) {
    this.#panel.set({ search });
    if (this.locked(search) || this.levels[search] === level) return;
    this.#panel.set({ gamma: this.levels.map((each, i) => (i === search ? level : each)) });
  }

  /**
   * @param {() => void} update
   * @param {string[]} also
   */
  follow(update, ...also) {
    this.#panel.follow(["gamma", "_trace", ...also], update);
  }

  get summary() {
    if (this.firstStale < this.levels.length) return "Refitting the later axes…";
    /** @param {"kurtosis" | "optima"} name */
    const each = (name) =>
      this.trace.searches.map((search, i) => formatNumber(search[name][this.levels[i]])).join(", ");
    return `Kurtosis ${each("kurtosis")} · Local optima ${each("optima")}`;
  }

  /** @returns {View} */
  get view() {
    const { trace, firstStale } = this;
    /** @type {{names: string[], samples: Samples}} */
    const { names, samples } = this.#panel.data;
    const [count, rank] = [samples.count, names.length];
    const level = names.map((_, axis) => this.levels[this.searchOf(axis)]);
    const heldOut = this.#heldOut();
    const scores = new Float64Array(count * rank).map(
      (_, i) => (heldOut ?? trace).scores[level[i % rank] * count * rank + i],
    );
    const stack = (heldOut ?? trace).cov;
    const cov =
      stack &&
      new Float64Array(count * rank * rank).map((_, i) => {
        const [row, a, b] = [Math.floor(i / rank ** 2), Math.floor(i / rank) % rank, i % rank];
        const [late, early] = [Math.max(a, b), Math.min(a, b)];
        if (late !== early && this.searchOf(late) >= firstStale) return 0;
        return stack[((level[late] * count + row) * rank + late) * rank + early];
      });
    const titles = names.map((name, axis) =>
      heldOut ? `${name}, held out` : `${name} (${(100 * trace.explained[level[axis] * rank + axis]).toFixed(1)}%)`,
    );
    return { scores, cov, names, titles, note: "" };
  }
}
