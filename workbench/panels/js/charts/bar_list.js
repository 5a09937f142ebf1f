// Named values as sorted bars. They are elements, so that names stay whole text and can be copied.

import { h } from "../core/dom.js";
import { extent, formatNumber } from "../core/format.js";
import { constants } from "../core/constants.js";
import { BAND } from "../scatter/ellipse.js";

/**
 * The largest of a series' values, from the most positive to the most negative.
 * @param {string[]} names
 * @param {Series} series
 * @param {Numbers} [order] the positions, the most important first; by default, by size
 */
export function barList(names, { name, color, values, sd }, order) {
  const bySize = () =>
    [...names.keys()]
      .filter((at) => Number.isFinite(values[at]))
      .sort((a, b) => Math.abs(values[b]) - Math.abs(values[a]));
  const listed = Array.from(order ?? bySize())
    .slice(0, constants.MOST_SORTED_BARS)
    .sort((a, b) => values[b] - values[a]);
  /** @type {(at: number) => Pair} */
  const interval = (at) => [values[at] - BAND * (sd?.[at] ?? 0), values[at] + BAND * (sd?.[at] ?? 0)];
  const [low, high] = extent([0, ...listed.flatMap(interval)]);
  /** @type {(kind: string, ends: Pair) => HTMLElement} */
  const stretch = (kind, ends) => {
    const [from, to] = extent(ends).map((end) => (100 * (end - low)) / (high - low || 1));
    return h("span", { class: kind, style: `left: ${from}%; width: ${to - from}%` });
  };
  const rows = listed.map((at) =>
    h(
      "li",
      {},
      h("span", { title: names[at] }, names[at]),
      h("span", { class: "wb-track" }, stretch("wb-bar", [0, values[at]]), sd && stretch("wb-whisker", interval(at))),
      h("span", { class: "wb-muted" }, formatNumber(values[at], 2)),
    ),
  );
  const part = listed.length < names.length ? `, the largest ${listed.length} of ${names.length.toLocaleString("en")}` : "";
  const el = h("div", { class: "wb-bars" }, h("p", {}, h("strong", {}, name), part), h("ol", {}, ...rows));
  el.style.setProperty("--wb-bar", color);
  return el;
}
