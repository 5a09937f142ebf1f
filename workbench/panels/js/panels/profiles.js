// The measured profiles of the selected samples and of the hovered one, with any estimates of them.

import { counted, sampleName } from "../core/format.js";
import { thinned } from "../scatter/picking.js";

/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {{values: Numbers, sd: Numbers | undefined, estimate: Numbers | undefined}} Profile */

const MOST_PROFILES = 40;
const ESTIMATE_DASH = [5, 4];
const HINT = "Click or lasso some points to see their profiles.";
const NOT_KEPT = "This page has only the profiles that were selected when the report was written.";

/**
 * Some samples' values and sd: from the panel's data if they are embedded, or else from the kernel.
 * @param {Panel} panel
 * @param {number[]} rows
 * @returns {Profile[] | Promise<Profile[]>}
 */
function profilesOf(panel, rows) {
  const size = panel.data.features.positions.length;
  /** @type {(source: any, at: number) => Profile} */
  const slice = ({ value, value_sd, estimate }, at) => ({
    values: value.subarray(at * size, (at + 1) * size),
    sd: value_sd?.subarray(at * size, (at + 1) * size),
    estimate: estimate?.subarray(at * size, (at + 1) * size),
  });
  const { profiles } = panel.data;
  if (profiles) return rows.map((row) => slice(profiles, profiles.rows?.indexOf(row) ?? row));
  return panel.ask("profiles", { rows }).then((reply) => rows.map((_, i) => slice(reply, i)));
}

/**
 * Keep a line plot on the selected samples' profiles.
 * @param {Panel} panel
 * @param {import("../scatter/points/styling.js").Styling} styling
 * @param {Pick<import("../charts/line_plot.js").LinePlot, "show">} plot
 * @param {HTMLElement} caption
 * @param {string} hint shown while nothing is selected
 */
export function showProfiles(panel, styling, plot, caption, hint = HINT) {
  const { features, profiles: embedded, value_title: title } = panel.data;
  if (!embedded && !panel.hasKernel) {
    return plot.show("The profiles are not in this page. Open the panel in Jupyter to see them.");
  }
  // The report of a large table holds only the profiles that its author had selected.
  const kept = embedded?.rows && new Set(embedded.rows);
  /** @param {number | null} row */
  const atHand = (row) => Boolean(embedded) && (!kept || kept.has(row));
  let latest = {};
  panel.follow(["selection", "color", "theme", "log_profiles", ...(embedded ? ["hover"] : [])], () => {
    const turn = (latest = {});
    const [selection, hover] = [panel.get("selection"), atHand(panel.get("hover")) ? panel.get("hover") : null];
    const chosen = thinned(kept ? selection.filter(atHand) : selection, MOST_PROFILES);
    const rows = hover === null ? chosen : [...chosen.filter((row) => row !== hover), hover];
    caption.textContent = "";
    if (!rows.length) return plot.show(kept ? NOT_KEPT : hint);

    /** @param {Profile[]} profiles */
    const show = (profiles) => {
      if (turn !== latest) return;
      const series = rows.map((row, i) => ({
        ...profiles[i],
        name: sampleName(styling.samples, row),
        color: styling.colorOf(row),
        width: row === hover ? 2.2 : 1.2,
        alpha: row === hover || rows.length === 1 ? 1 : hover === null ? 0.7 : 0.3,
      }));
      const both = series.flatMap(({ estimate, ...each }) =>
        estimate
          ? [
              { ...each, name: `${each.name}, measured` },
              { ...each, name: `${each.name}, estimate`, values: estimate, sd: null, dash: ESTIMATE_DASH },
            ]
          : [each],
      );
      plot.show({ x: features, title, series: both, log: Boolean(panel.get("log_profiles")) });
      let what = rows.length === 1 ? series[0].name : counted(rows.length, "sample");
      if (chosen.length < selection.length) {
        what = `${chosen.length} of ${counted(selection.length, "sample")}`;
      }
      const bands = profiles[0].sd ? ", with 95% bands" : "";
      caption.textContent = profiles[0].estimate
        ? `${what}. Solid: measured${bands}. Dashed: estimate.`
        : what + bands;
    };
    const profiles = profilesOf(panel, rows);
    if (Array.isArray(profiles)) return show(profiles);
    plot.show("Waiting for Python to send the profiles…");
    profiles.then(show, (error) => plot.show(error.message));
  });
}
