// The scores panel.

import { axisControls } from "../scatter/axis_controls.js";
import { census } from "../scatter/census.js";
import { cloudOf } from "../scatter/cloud.js";
import { h } from "../core/dom.js";
import { transparencyControls } from "../scatter/fading/fade_controls.js";
import { Fading } from "../scatter/fading/fading.js";
import { glider } from "../scatter/glide.js";
import { HELD_OUT, heldOutReader, heldOutSwitch } from "../scatter/held_out.js";
import { legend } from "../scatter/points/legend.js";
import { definePanel } from "../core/panel.js";
import { pointControls, toolControls } from "../scatter/point_controls.js";
import { ScatterView } from "../scatter/scatter.js";
import { details } from "./score_details.js";
import { Styling } from "../scatter/points/styling.js";

export const render = definePanel((panel) => {
  /** @type {View} */
  const view = panel.data.view;
  const styling = new Styling(panel);
  const heldOut = heldOutReader(panel);
  const cloud = () => cloudOf(heldOut() ?? view, panel.get("components"));
  const fading = new Fading(panel, cloud());
  const scatter = new ScatterView(panel, { styling, fading });
  const glide = glider(scatter);
  panel.watch(HELD_OUT, () => glide(cloud()));
  panel.watch(["components"], () => glide(cloud(), { atOnce: true }));
  const plot = h(
    "div",
    { class: "wb-plot" },
    legend(panel, styling),
    scatter.el,
    view.note && h("p", { class: "wb-note" }, view.note),
    census(scatter),
    heldOutSwitch(panel, panel.data.always_held_out),
  );
  const side = h(
    "div",
    { class: "wb-side" },
    transparencyControls(panel, fading),
    pointControls(panel, { errors: Boolean(view.cov), scores: true }),
  );
  panel.root.append(
    h("div", { class: "wb-toolbar" }, axisControls(panel, view), toolControls(panel, [scatter])),
    h("div", { class: "wb-main" }, plot, side),
    ...details(panel, styling),
  );
});
