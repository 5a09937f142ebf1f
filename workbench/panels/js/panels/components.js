// The components panel.

import { fitChecks } from "./component_fit.js";
import { proportions } from "./component_proportions.js";
import { featurePlot, histogram, thumbnail } from "./component_signal.js";
import { measured, rowOf, signalOf, SOLUTION, solutionControls } from "./component_solution.js";
import { h } from "../core/dom.js";
import { placeOf } from "../charts/heat_map.js";
import { seriesKey } from "../scatter/points/legend.js";
import { definePanel } from "../core/panel.js";
import { showProfiles } from "./profiles.js";
import { Styling } from "../scatter/points/styling.js";

/** @typedef {import("../core/panel.js").Panel} Panel */

const CARD_MARGIN = 8;

export const render = definePanel((panel) => {
  const { landscape, map, titles, note, resolution } = panel.data;
  const styling = new Styling(panel);
  const [upper, lower] = [landscape ? 270 : 210, map || landscape ? 300 : 240];
  const { controls, views } = proportions(panel, styling, lower);
  panel.root.classList.toggle("wb-resolution", Boolean(resolution));
  panel.root.append(
    cards(panel),
    ...(resolution ? [solutionControls(panel)] : []),
    h(
      "div",
      { class: "wb-tiles wb-tiles-signal" },
      signalTile(panel, upper),
      (resolution ? fitTile : histogramTile)(panel, upper),
    ),
    h(
      "div",
      { class: "wb-tiles" },
      tile(titles.scores, controls, ...views),
      panel.data.value_title && sampleTile(panel, styling, lower),
    ),
    ...(note ? [h("p", { class: "wb-note wb-tiles-note" }, note)] : []),
  );
});

/**
 * @param {string | HTMLElement} title
 * @param {HTMLElement[]} beside what stands next to the title
 * @param {HTMLElement[]} views
 */
function tile(title, beside, ...views) {
  const heading = h("div", { class: "wb-row" }, title ? h("strong", {}, title) : null, ...beside);
  return h("div", { class: "wb-tile" }, heading, ...views);
}

/**
 * @param {Panel} panel
 * @param {number} height
 */
function histogramTile(panel, height) {
  const summary = h("span", { class: "wb-muted" });
  panel.follow(["component"], () => {
    summary.textContent = panel.data.histograms[panel.get("component")].summary;
  });
  return tile("Against a Gaussian", [summary], histogram(panel, height));
}

/**
 * @param {Panel} panel
 * @param {number} height
 */
function fitTile(panel, height) {
  const { controls, views } = fitChecks(panel, height);
  return tile("", controls, ...views);
}

/**
 * Every component at a glance; pressing one opens it.
 * @param {Panel} panel
 */
function cards(panel) {
  /** @type {View} */
  const view = panel.data.view;
  const buttons = view.titles.map((title, component) =>
    h(
      "button",
      { type: "button", class: "wb-card", title, onclick: () => panel.set({ component }) },
      h("span", {}, title),
      thumbnail(panel, component),
    ),
  );
  const el = h("div", { class: "wb-cards", role: "group", "aria-label": "Component" }, ...buttons);
  // Only the list scrolls: scrollIntoView would move the page too.
  const reveal = () => {
    const [card, list] = [buttons[panel.get("component")], el].map((each) => each.getBoundingClientRect());
    el.scrollTop += Math.min(0, card.top - list.top - CARD_MARGIN) + Math.max(0, card.bottom - list.bottom + CARD_MARGIN);
  };
  const resizing = new ResizeObserver(() => panel.later(reveal));
  resizing.observe(el);
  panel.onClose(() => resizing.disconnect());
  panel.follow(["component"], () => {
    buttons.forEach((each, at) => (each.ariaPressed = String(at === panel.get("component"))));
    panel.later(reveal);
  });
  return el;
}

/**
 * The chosen component, with its best matches drawn over it.
 * @param {Panel} panel
 * @param {number} height
 */
function signalTile(panel, height) {
  const { view, features, titles, resolution } = panel.data;
  /** @type {{values: any, names: string[], runners_up: string[], color: string}[]} */
  const overlays = panel.data.overlays;
  const plot = featurePlot(panel, { label: titles.loadings, height, overlaid: true });
  const [name, key, others] = [h("span"), h("span"), h("div", { class: "wb-muted wb-runners-up" })];
  plot.el.classList.add("wb-signal");
  panel.follow(["component", "theme", ...SOLUTION], () => {
    const at = panel.get("component");
    const { title, ...signal } = signalOf(panel, at);
    const own = { name: view.names[at], color: panel.theme.accent, ...signal };
    const matches = overlays.map(({ values, names, color }, second) => {
      const dash = second ? [4, 3] : [];
      return { name: names[at], color, values: measured(panel, at, rowOf(values, at)), width: 1.1, dash };
    });
    const series = [own, ...matches];
    const [range, log] = resolution?.axes[panel.get("measure")] ?? [];
    plot.show({ x: features, title, series, bars: Boolean(features.names), range, log });
    name.textContent = own.name;
    key.replaceChildren(seriesKey(matches));
    const next = overlays[0]?.runners_up[at];
    others.textContent = others.title = next ? `Next best: ${next}` : "";
  });
  return tile(name, [key], plot.el, others);
}

/**
 * The measurements of the selected samples or pixels.
 * @param {Panel} panel
 * @param {Styling} styling
 * @param {number} height
 */
function sampleTile(panel, styling, height) {
  const { map, landscape } = panel.data;
  const plot = featurePlot(panel, { label: "Selected samples", height, overlaid: false });
  plot.el.classList.add("wb-spectrum");
  const [caption, place] = [h("span", { class: "wb-muted" }), h("span", { class: "wb-muted" })];
  /** @type {typeof plot.show} */
  const show = (shown) => {
    place.textContent = "";
    if (typeof shown !== "string") {
      const [rows, { series }] = [panel.get("selection"), shown];
      if (landscape) place.textContent = series[series.length - 1].name;
      else if (map && rows.length === 1 && series.length === 1) {
        const parts = placeOf(map, map.cells[rows[0]]).map((pair) => pair.join(" = "));
        const masked = Array.from(series[0].values).every(Number.isNaN);
        place.textContent = `Pixel ${parts.join(", ")}${masked ? " (masked)" : ""}`;
      }
      if (!styling.colorLabel) for (const each of series) each.color = panel.theme.accent;
    }
    caption.hidden = Boolean(place.textContent);
    plot.show(shown);
  };
  const hint = map ? "Click a pixel to see its spectrum; Shift adds more." : undefined;
  if (panel.data.profiles || panel.hasKernel) showProfiles(panel, styling, { show }, caption, hint);
  else plot.show("Open this in Jupyter to see a sample's values.");
  return tile("Selection", [caption, place], plot.el);
}
