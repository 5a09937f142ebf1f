// Form controls, each bound to a setting of the panel.

import { h, icon } from "./dom.js";
import { meaningOf } from "./terms.js";

/** @typedef {import("./panel.js").Panel} Panel */
/** @typedef {[value: any, text: string, outline?: string][]} Options */

/**
 * @param {string} text
 * @param {HTMLElement} control
 * @param {HTMLElement} [after]
 */
export function field(text, control, after) {
  control.setAttribute("aria-label", text);
  return h("label", { class: "wb-field", title: meaningOf(text) }, h("span", {}, text), control, after);
}

/**
 * A drop-down list. `read` and `write` stand in where it is only a part of a setting.
 * @param {Panel} panel
 * @param {string} name
 * @param {string} text
 * @param {Options} options
 * @param {{read?: () => any, write?: (value: any) => void}} binding
 */
export function select(panel, name, text, options, binding = {}) {
  const { read = () => panel.get(name), write = (value) => panel.set({ [name]: value }) } = binding;
  const onchange = () => write(options[list.selectedIndex][0]);
  const list = h("select", { onchange });
  for (const [, words] of options) list.append(h("option", { title: meaningOf(words) }, words));
  panel.follow([name], () => {
    list.selectedIndex = options.findIndex(([value]) => value === read());
  });
  return field(text, list);
}

/**
 * @param {Panel} panel
 * @param {string} name
 * @param {string} text
 * @param {{min: number, max: number, step: number, log?: boolean, format?: (value: number) => string}} range
 *   with `log`, the step is in decades
 */
export function slider(panel, name, text, { min, max, step, log = false, format = String }) {
  const place = log ? Math.log10 : Number;
  const oninput = () => {
    const position = input.valueAsNumber;
    panel.set({ [name]: log ? Number((10 ** position).toPrecision(2)) : position });
  };
  const input = h("input", { type: "range", min: place(min), max: place(max), step, oninput });
  const readout = h("span", { class: "wb-readout" });
  panel.follow([name], () => {
    input.value = String(place(panel.get(name)));
    readout.textContent = input.ariaValueText = format(panel.get(name));
  });
  return field(text, input, readout);
}

/**
 * @param {Panel} panel
 * @param {string} name
 * @param {string} text
 */
export function checkbox(panel, name, text) {
  const onchange = () => panel.set({ [name]: input.checked });
  const input = h("input", { type: "checkbox", onchange });
  panel.follow([name], () => (input.checked = panel.get(name)));
  return h("label", { class: "wb-check", title: meaningOf(text) }, input, text);
}

/**
 * A row of buttons of which one is down: tools, or tabs.
 * @param {Panel} panel
 * @param {string} name
 * @param {string} text
 * @param {Options} options
 */
export function segmented(panel, name, text, options) {
  const buttons = options.map(([value, words, outline]) =>
    h(
      "button",
      { type: "button", title: meaningOf(words), onclick: () => panel.set({ [name]: value }) },
      outline && icon(outline),
      h("span", {}, words),
    ),
  );
  panel.follow([name], () =>
    buttons.forEach((each, i) => (each.ariaPressed = String(options[i][0] === panel.get(name)))),
  );
  return h("div", { class: "wb-segmented", role: "group", "aria-label": text }, ...buttons);
}

/**
 * @param {string} text
 * @param {() => void} onclick
 * @param {string} [outline] an icon to show in place of the text
 */
export function button(text, onclick, outline) {
  const named = outline ? { title: text, "aria-label": text } : {};
  const face = outline ? icon(outline) : text;
  return h("button", { type: "button", class: "wb-button", onclick, ...named }, face);
}

/**
 * A titled group of controls in the side bar.
 * @param {string | HTMLElement[]} heading
 * @param {(HTMLElement | null | false)[]} children
 */
export function section(heading, ...children) {
  const title = h("div", { class: "wb-heading" }, ...[heading].flat());
  return h("div", { class: "wb-section" }, title, ...children);
}
