// The confusion matrix, as a table whose numbers select their samples.

import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { atCount } from "./prediction_scatter.js";

/** @param {import("../core/panel.js").Panel} panel */
export function confusionMatrix(panel) {
  /** @type {{rows: Int32Array, assigned: Int32Array, row_names: string[], column_names: string[]}} */
  const { rows, assigned, row_names: known, column_names: predicted } = panel.data.confusion;
  const body = h("tbody");
  panel.follow(["n_components"], () => {
    const answers = atCount(assigned, rows.length, panel.get("n_components"));
    /** @type {number[][][]} */
    const cells = known.map(() => predicted.map(() => []));
    rows.forEach((row, sample) => cells[row][answers[sample]]?.push(sample));
    body.replaceChildren(
      ...cells.map((line, row) => {
        const total = line.reduce((sum, samples) => sum + samples.length, 0);
        const entries = line.map((selection, column) => {
          const title = `${known[row]}, predicted as ${predicted[column]}: ${counted(selection.length, "sample")}`;
          const options = { type: "button", title, "aria-label": title, onclick: () => panel.set({ selection }) };
          const cell = h("td", {}, selection.length > 0 && h("button", options, String(selection.length)));
          cell.style.width = `${75 / predicted.length}%`;
          cell.style.setProperty("--wb-share", `${(55 * selection.length) / (total || 1)}%`);
          return cell;
        });
        return h("tr", {}, h("th", { scope: "row", title: known[row] }, known[row]), ...entries);
      }),
    );
  });
  const upright = predicted.join("").length > 40;
  const names = predicted.map((name) => h("th", { scope: "col", title: name }, h("span", {}, name)));
  const corner = h("th", { class: "wb-muted" }, "known\u00a0↓ predicted\u00a0→");
  const head = h("thead", { class: upright ? "wb-upright" : "" }, h("tr", {}, corner, ...names));
  return h("div", { class: "wb-confusion" }, h("table", {}, head, body));
}
