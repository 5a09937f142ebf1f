// The lists that choose which components a view shows.

import { select } from "../core/controls.js";
import { h } from "../core/dom.js";

/** @typedef {import("../core/controls.js").Options} Options */
/** @typedef {import("../core/panel.js").Panel} Panel */

/**
 * @param {Panel} panel
 * @param {{names: string[]}} view
 */
export function axisControls(panel, { names }) {
  /** @type {Options} */
  const options = names.map((name, position) => [position, name]);
  const lists = ["X", "Y", "Z"].slice(0, names.length).map((text, axis) => {
    /** @param {number | undefined} choice */
    const write = (choice) => {
      /** @type {number[]} */
      const before = panel.get("components");
      const spare = before[axis] ?? names.findIndex((_, each) => !before.includes(each));
      // Choosing a component that is on another axis swaps the two.
      const swapped = before.map((each) => (each === choice ? spare : each));
      const components = choice === undefined ? before.slice(0, axis) : swapped;
      if (choice !== undefined) components[axis] = choice;
      const tool = components.length === 3 ? "pan" : "lasso";
      const resized = components.length !== before.length;
      panel.set({ components, limits: null, ...(resized && { tool }) });
    };
    /** @type {Options} */
    const choices = axis ? [...options, [undefined, "None"]] : options;
    const read = () => panel.get("components")[axis];
    return select(panel, "components", text, choices, { read, write });
  });
  panel.follow(["components"], () =>
    lists.forEach((list, axis) => (list.hidden = axis > panel.get("components").length)),
  );
  // The axes of clusters follow from their number, and a page with no kernel can fit nothing.
  const canGrow = names.length === 2 && panel.hasKernel && !names[0].startsWith("Axis");
  const hint = canGrow && h("span", { class: "wb-muted" }, "For 3-D, fit three components.");
  return h("div", { class: "wb-row" }, ...lists, hint);
}
