// The key to colours and markers. A click hides or shows a class; a double click shows it alone.

import { h, icon } from "../../core/dom.js";
import { distinctive, extent, formatDate, formatNumber, ticks } from "../../core/format.js";
import { SHAPES } from "./markers.js";
import { MISSING_CLASS } from "./styling.js";

/** @typedef {import("../../core/panel.js").Panel} Panel */
/** @typedef {import("./styling.js").Styling} Styling */

const MOST_CLASSES = 100;
const LONGEST_NAME = 28;

/**
 * @param {Panel} panel
 * @param {Styling} styling
 */
export function legend(panel, styling) {
  const el = h("div", { class: "wb-legend", role: "group", "aria-label": "Legend" });
  /** @type {(() => void)[]} */
  let refreshers = [];

  /** @param {Label} label */
  const classKey = (label) => {
    const colored = label === styling.colorLabel && !label.values;
    const names = [...label.classes, MISSING_CLASS];
    const codes = [...new Set(label.codes)].sort((a, b) => (a >>> 0) - (b >>> 0));
    /** @param {string[]} hidden */
    const hide = (hidden) => panel.set({ hidden: { ...panel.get("hidden"), [label.name]: hidden } });
    const listed = codes.slice(0, MOST_CLASSES);
    const words = distinctive(listed.map((code) => label.classes[code] ?? MISSING_CLASS), LONGEST_NAME);
    const entries = listed.map((code, i) => {
      const name = label.classes[code] ?? MISSING_CLASS;
      const title = `${name}\nClick to hide; double-click to show alone`;
      const shape = SHAPES[label === styling.markerLabel ? styling.classShape(code) : 0];
      const onclick = () => {
        const hidden = styling.hiddenClasses(label);
        hide(hidden.includes(name) ? hidden.filter((each) => each !== name) : [...hidden, name]);
      };
      const ondblclick = () => {
        const others = names.filter((each) => each !== name);
        hide(styling.hiddenClasses(label).length === others.length ? [] : others);
      };
      const entry = h(
        "button",
        { type: "button", title, onclick, ondblclick },
        icon(shape, colored ? styling.classColor(code) : "currentColor"),
        h("span", {}, words[i]),
      );
      refreshers.push(() => {
        entry.ariaPressed = String(!styling.hiddenClasses(label).includes(name));
      });
      return entry;
    });
    const more = codes.length - entries.length;
    return key(label, ...entries, more > 0 && h("span", {}, `and ${more} more`));
  };

  panel.follow(["color", "marker", "theme"], () => {
    const { colorLabel: color, markerLabel: marker } = styling;
    refreshers = [];
    el.replaceChildren();
    if (color) el.append(color.values ? colorBar(styling, color, color.values) : classKey(color));
    if (marker && (marker !== color || marker.values)) el.append(classKey(marker));
  });
  panel.follow(["color", "marker", "theme", "hidden"], () => refreshers.forEach((refresh) => refresh()));
  return el;
}

/**
 * A key to curves or bars, which does not toggle.
 * @param {{name: string, color: string}[]} series
 */
export function seriesKey(series) {
  const words = distinctive(series.map(({ name }) => name), LONGEST_NAME);
  const entries = series.map(({ name, color }, i) =>
    h("span", { title: name }, icon(SHAPES[2], color), words[i]),
  );
  return h("div", { class: "wb-key" }, ...entries);
}

/**
 * @param {Label} label
 * @param {(HTMLElement | false)[]} entries
 */
function key({ title }, ...entries) {
  return h("div", { class: "wb-key" }, h("span", { class: "wb-muted" }, title), ...entries);
}

/**
 * @param {Styling} styling
 * @param {Label} label
 * @param {Float64Array} values
 */
function colorBar(styling, label, values) {
  const missing = h("span", {}, icon(SHAPES[0], styling.classColor(-1)), MISSING_CLASS);
  const [low, high] = extent(values);
  if (low > high) return key(label, missing);
  const marks =
    label.kind === "date" || low === high
      ? [...new Set([low, high])].map((value) => ({ value, text: (label.kind === "date" ? formatDate : formatNumber)(value) }))
      : ticks([low, high], 5);
  const bar = h("span", { class: "wb-ramp" });
  bar.style.background = `linear-gradient(to right, ${styling.ramp})`;
  const longest = Math.max(...marks.map(({ text }) => text.length));
  bar.style.width = `max(150px, ${(longest + 2) * marks.length}ch)`;
  bar.style.marginInline = `${longest / 2}ch`;
  for (const { value, text } of marks) {
    bar.append(h("span", { class: "wb-tick", style: `left: ${(100 * (value - low)) / (high - low || 1)}%` }, text));
  }
  return key(label, bar, label.codes.includes(-1) && missing);
}
