// How strongly to fade: one slider, the histogram with its cut-offs, and the rule folded away.

import { button, field, section, select } from "../../core/controls.js";
import { h } from "../../core/dom.js";
import { fadeInset } from "./fade_inset.js";
import { MEASURES } from "./fading.js";
import { clamp, extent } from "../../core/format.js";

/** @typedef {import("../../core/controls.js").Options} Options */
/** @typedef {import("./fading.js").Fading} Fading */
/** @typedef {import("../../core/panel.js").Panel} Panel */

/** The slider's steps to each side of the default; and how many move the cut-offs by their own gap. */
const [STEPS, STEPS_PER_GAP] = [12, 8];

/**
 * @param {Panel} panel
 * @param {Fading} fading the one whose histogram is shown
 */
export function transparencyControls(panel, fading) {
  const rule = h("details", {}, h("summary", {}, "Fading rule"), h("div", { class: "wb-section" }, ...ruleControls(panel, fading)));
  rule.addEventListener("toggle", () => panel.set({ rule_open: rule.open }));
  const reset = button("Reset", () => panel.set({ cutoffs: null, fade: true }));
  reset.title = "Go back to the default fading";
  const body = h("div", { class: "wb-section" }, fadeInset(panel, fading), rule);
  const el = section([h("span", {}, "Transparency"), reset], strengthSlider(panel, fading), body);
  const update = () => {
    el.hidden = !fading.available;
    reset.disabled = panel.get("cutoffs") === null && panel.get("fade");
    body.inert = !panel.get("fade");
  };
  fading.watch(() => panel.later(update));
  update();
  return el;
}

/**
 * Moves both cut-offs together. Its left end turns the fading off.
 * @param {Panel} panel
 * @param {Fading} fading
 */
function strengthSlider(panel, fading) {
  const factorPerStep = () => {
    const [opaque, transparent] = fading.assessment.automatic;
    return (opaque > 0 && transparent > opaque ? transparent / opaque : 10) ** (1 / STEPS_PER_GAP);
  };
  const oninput = () => {
    const step = input.valueAsNumber;
    if (step === -STEPS) return panel.set({ fade: false });
    const cutoffs = step ? fading.assessment.automatic.map((each) => each / factorPerStep() ** step) : null;
    // The linear mapping has no cut-offs to move.
    panel.set({ fade: true, cutoffs, ...(panel.get("mapping") === "linear" && { mapping: "ramp" }) });
  };
  const input = h("input", { type: "range", min: -STEPS, max: STEPS, step: 1, oninput });
  const readout = h("span", { class: "wb-readout wb-strength" });
  const update = () => {
    const steps = Math.log(fading.assessment.automatic[1] / fading.cutoffs[1]) / Math.log(factorPerStep()) || 0;
    const step = panel.get("fade") ? clamp(Math.round(steps), 1 - STEPS, STEPS) : -STEPS;
    input.valueAsNumber = step;
    readout.textContent = input.ariaValueText = step === -STEPS ? "Off" : ["Less", "Default", "More"][Math.sign(step) + 1];
  };
  fading.watch(() => panel.later(update));
  update();
  const el = field("Fade", input, readout);
  el.classList.add("wb-fade");
  return el;
}

/**
 * The choice of Q, f and g.
 * @param {Panel} panel
 * @param {Fading} fading
 */
function ruleControls(panel, fading) {
  /** @type {Options} */
  const own = fading.samples.labels
    .filter(({ name, kind, values }) => {
      if (MEASURES.some(([measure]) => measure === name)) return false;
      if (name === panel.get("quality")) return true;
      return name !== "sample" && kind === "number" && values && extent(values)[0] >= 0;
    })
    .map(({ name, title }) => [name, title]);
  return [
    h("p", { class: "wb-muted" }, "The quality Q measures each sample's error. The curve turns it into a transparency τ."),
    select(panel, "quality", "Quality", [...(fading.cloud.cov ? MEASURES : []), ...own], {
      write: (value) => panel.set({ quality: value, cutoffs: null }),
    }),
    select(panel, "transform", "Transform", [
      ["log", "Logarithm"],
      ["identity", "Identity"],
      ["square", "Square"],
      ["sqrt", "Square root"],
      ["rank", "Rank"],
    ]),
    select(panel, "mapping", "Mapping", [
      ["ramp", "Ramp"],
      ["linear", "Linear"],
      ["sigmoid", "Sigmoid"],
      ["step", "Step"],
    ]),
  ];
}
