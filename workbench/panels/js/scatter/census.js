// A line that accounts for every sample, so that none is left out without a word.

import { constants } from "../core/constants.js";
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";

/** @param {import("./scatter.js").ScatterView} view */
export function census(view) {
  const el = h("span", { class: "wb-census wb-muted" });
  view.onDraw(() => {
    const { pixels } = view;
    const { tau, assessment } = view.fading;
    const { qualities, swamped } = assessment;
    const { visible } = view.styling;
    let [faded, invisible, undetermined, hidden, outside] = [0, 0, 0, 0, 0];
    for (let row = 0; row < tau.length; row++) {
      if (!visible[row]) hidden++;
      else if (tau[row] > constants.INVISIBLE && Number.isNaN(qualities[row])) undetermined++;
      else if (tau[row] > constants.INVISIBLE) invisible++;
      else if (Number.isNaN(pixels[2 * row])) outside++;
      else if (tau[row] > 0.02) faded++;
    }
    const selected = view.panel.get("selection").length;
    const counts = { faded, "too uncertain to show": invisible, undetermined, hidden, "out of view": outside, selected };
    const parts = Object.entries(counts)
      .filter(([, count]) => count)
      .map(([state, count]) => `${count.toLocaleString("en")} ${state}`);
    if (swamped && view.panel.get("fade")) parts.push("most errors exceed the spread of the scores");
    const text = [counted(tau.length, "sample"), ...parts].join(" · ");
    if (el.textContent !== text) el.textContent = text;
  });
  return el;
}
