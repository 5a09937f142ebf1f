// Several views of the same samples, side by side.

import { census } from "../scatter/census.js";
import { cloudOf } from "../scatter/cloud.js";
import { checkbox } from "../core/controls.js";
import { h } from "../core/dom.js";
import { transparencyControls } from "../scatter/fading/fade_controls.js";
import { Fading } from "../scatter/fading/fading.js";
import { glider } from "../scatter/glide.js";
import { HELD_OUT, heldOutReader, heldOutSwitch } from "../scatter/held_out.js";
import { legend } from "../scatter/points/legend.js";
import { definePanel } from "../core/panel.js";
import { pointControls, toolControls } from "../scatter/point_controls.js";
import { ScatterView } from "../scatter/scatter.js";
import { separation } from "./separation.js";
import { Styling } from "../scatter/points/styling.js";
import { meaningOf } from "../core/terms.js";

/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {[name: string, text: string][]} Merits */
/** @typedef {{name: string, view: View, turned: View, merits: Merits}} Cell */

/** Views differ in their units, so each takes the leader's cut-offs in proportion to its own. */
class LinkedFading extends Fading {
  /** @type {Fading} */
  leader = this;
  /** @type {Pair} */
  #scaled = [0, 0];

  get cutoffs() {
    const [given, own] = [super.cutoffs, this.assessment.automatic];
    const ratio = own[0] / this.leader.assessment.automatic[0];
    if (given === own || !(ratio > 0 && ratio < Infinity)) return given;
    // The same array while nothing changes, since the stages after this one are cached on it.
    if (given.some((each, i) => each * ratio !== this.#scaled[i])) {
      this.#scaled = [given[0] * ratio, given[1] * ratio];
    }
    return this.#scaled;
  }
}

export const render = definePanel((panel) => {
  /** @type {{cells: Cell[], note: string, columns: number}} */
  const { cells, note, columns } = panel.data;
  const styling = new Styling(panel);
  const heldOut = heldOutReader(panel);
  /** @type {(at: number) => Cell} */
  const cellAt = (at) => (heldOut()?.cells ?? cells)[at];
  /** @param {number} at */
  const cloud = (at) => {
    const view = cellAt(at)[panel.get("match") ? "turned" : "view"];
    return cloudOf(view, [...view.names.keys()]);
  };
  const fadings = cells.map((_, at) => new LinkedFading(panel, cloud(at)));
  const leading = Math.max(0, cells.findIndex(({ view }) => view.cov));
  for (const fading of fadings) fading.leader = fadings[leading];
  const height = columns < 3 ? 300 : 230;
  const scatters = cells.map(({ name }, i) => {
    const options = { styling, fading: fadings[i], limits: `limits${i}`, height, label: name };
    return new ScatterView(panel, options);
  });
  const glides = scatters.map(glider);
  panel.watch(HELD_OUT, () => glides.forEach((glide, at) => glide(cloud(at))));
  panel.watch(["match"], () => {
    glides.forEach((glide, at) => glide(cloud(at), { atOnce: true }));
    for (const scatter of scatters) scatter.setLimits(null);
  });

  const grid = h("div", { class: "wb-compare" });
  grid.style.setProperty("--columns", String(columns));
  cells.forEach((cell, i) => {
    const title = h("strong", { title: cell.name }, cell.name);
    const parts = [title, merits(panel, styling, () => cellAt(i), fadings[i]), scatters[i].el, census(scatters[i])];
    grid.append(h("div", { class: "wb-cell" }, ...parts));
  });
  const fade = transparencyControls(panel, fadings[leading]);
  const errors = Boolean(cells[leading].view.cov);
  const whose = `The histogram is that of ${cells[leading].name}. The other views fade in proportion.`;
  if (errors) fade.append(h("p", { class: "wb-muted" }, whose));
  const match = checkbox(panel, "match", "Turn to match the first");
  panel.root.append(
    h("div", { class: "wb-toolbar" }, match, toolControls(panel, scatters)),
    h("div", { class: "wb-plot" }, legend(panel, styling), grid, note && h("p", { class: "wb-note" }, note), heldOutSwitch(panel)),
    h("div", { class: "wb-side wb-shelf" }, fade, pointControls(panel, { errors, scores: true })),
  );
});

/**
 * @param {Panel} panel
 * @param {Styling} styling
 * @param {() => Cell} cell
 * @param {Fading} fading
 */
function merits(panel, styling, cell, fading) {
  const el = h("div", { class: "wb-merits" });
  const show = () => {
    const entries = [...cell().merits, ...separation(fading.cloud, fading.tau, styling.colorLabel)].map(([name, text]) =>
      h("span", { title: meaningOf(name.replace("Weighted k", "K")) }, h("span", { class: "wb-muted" }, `${name} `), text),
    );
    el.replaceChildren(...entries);
  };
  panel.follow(["color"], show);
  fading.watch(show);
  return el;
}
