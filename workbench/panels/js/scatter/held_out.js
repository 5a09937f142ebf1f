// The switch that moves each sample to where it fell while it was left out of the fit.

import { h } from "../core/dom.js";
import { decode, memo } from "../core/panel.js";
import { meaningOf } from "../core/terms.js";

/** @typedef {import("../core/panel.js").Panel} Panel */

/** The settings that decide whether held-out positions are on show. */
export const HELD_OUT = ["held_out", "_held_out"];

/**
 * Return a function that gives the held-out positions while they are on show, and otherwise null.
 * @param {Panel} panel
 * @returns {() => any}
 */
export function heldOutReader(panel) {
  const decoded = memo(decode);
  return () => (panel.get("held_out") ? decoded(panel.get("_held_out")) : null);
}

/**
 * @param {Panel} panel
 * @param {boolean} always the scores are held out already
 */
export function heldOutSwitch(panel, always = false) {
  const status = h("span", { class: "wb-muted", role: "status" });
  const onchange = async () => {
    const wanted = input.checked;
    if (wanted && !panel.get("_held_out")) {
      status.textContent = "Fitting again without each group of samples…";
      try {
        // The time makes each request new, so that one that failed can be tried again.
        await panel.ask("held_out", { _time: Date.now() });
      } catch (error) {
        input.checked = false;
        status.textContent = /** @type {Error} */ (error).message;
        return;
      }
    }
    panel.set({ held_out: wanted });
  };
  const input = h("input", { type: "checkbox", onchange });
  panel.follow(HELD_OUT, () => {
    const unknown = !panel.hasKernel && !panel.get("_held_out");
    input.checked = always || panel.get("held_out");
    input.disabled = always || unknown;
    status.textContent = input.checked
      ? "Each sample is placed by a fit that had not seen it. Real groups stay apart."
      : unknown
        ? "Off: this needs Python, and was not computed before the page was saved."
        : "";
  });
  const text = "Held-out positions";
  const label = h("label", { class: "wb-check", title: meaningOf(text) }, input, text);
  return h("div", { class: "wb-row wb-held-out" }, label, status);
}
