// Each sample's colour and marker, and whether its class is on show. Views may share one.

import { extent } from "../../core/format.js";
import { SHAPES } from "./markers.js";
import { memo } from "../../core/panel.js";

export const MISSING_CLASS = "(missing)";

export class Styling {
  #panel;
  #colors = memo(this.#computeColors.bind(this));
  #shapes = memo(this.#computeShapes.bind(this));
  #visible = memo(this.#computeVisible.bind(this));

  /** @param {import("../../core/panel.js").Panel} panel */
  constructor(panel) {
    this.#panel = panel;
    /** @type {Samples} */
    this.samples = panel.data.samples;
  }

  /** @param {() => void} listener */
  watch(listener) {
    this.#panel.watch(["color", "marker", "hidden"], listener);
  }

  get colorLabel() {
    return this.samples.labels.find(({ name }) => name === this.#panel.get("color"));
  }

  get markerLabel() {
    const marker = this.#panel.get("marker");
    if (marker === "auto") return this.colorLabel?.kind === "class" ? this.colorLabel : undefined;
    return this.samples.labels.find(({ name }) => name === marker);
  }

  /** The colours for numbers and dates, which stay clear of the page's own. */
  get ramp() {
    const { theme, colors } = this.#panel;
    return theme.dark ? colors.lifted : colors.ramp;
  }

  /** As 0xRRGGBB. */
  get colors() {
    return this.#colors(this.colorLabel, this.ramp);
  }

  /** Positions in SHAPES. */
  get shapes() {
    return this.#shapes(this.markerLabel);
  }

  /** 0 where the legend hides the sample's class, otherwise 1. */
  get visible() {
    return this.#visible(this.colorLabel, this.markerLabel, this.#panel.get("hidden"));
  }

  /** @param {number} row */
  colorOf(row) {
    return `#${this.colors[row].toString(16).padStart(6, "0")}`;
  }

  /** @param {number} code */
  classColor(code) {
    const { palette, missing } = this.#panel.colors;
    return code < 0 ? missing : palette[code % palette.length];
  }

  /** @param {number} code */
  classShape(code) {
    return (code + SHAPES.length) % SHAPES.length;
  }

  /**
   * @param {Label} label
   * @returns {string[]}
   */
  hiddenClasses({ name }) {
    const hidden = this.#panel.get("hidden") ?? {};
    return Object.hasOwn(hidden, name) ? hidden[name] : [];
  }

  /**
   * @param {Label | undefined} label
   * @param {string[]} steps
   */
  #computeColors(label, steps) {
    /** @param {string} color */
    const packed = (color) => parseInt(color.slice(1), 16);
    const colors = new Uint32Array(this.samples.count);
    if (!label) return colors.fill(packed(this.classColor(0)));
    const { codes, values } = label;
    if (!values) return colors.map((_, row) => packed(this.classColor(codes[row])));
    const ramp = steps.map(packed);
    const [low, high] = extent(values);
    return colors.map((_, row) => {
      if (codes[row] < 0) return packed(this.classColor(-1));
      const step = Math.floor((ramp.length * (values[row] - low)) / (high - low || 1));
      return ramp[Math.min(step, ramp.length - 1)];
    });
  }

  /** @param {Label | undefined} label */
  #computeShapes(label) {
    const shapes = new Uint8Array(this.samples.count);
    return label ? shapes.map((_, row) => this.classShape(label.codes[row])) : shapes;
  }

  /**
   * @param {Label | undefined} color
   * @param {Label | undefined} marker
   * @param {unknown} _hidden
   */
  #computeVisible(color, marker, _hidden) {
    const visible = new Uint8Array(this.samples.count).fill(1);
    for (const label of [color, marker]) {
      const hidden = new Set(label && this.hiddenClasses(label));
      if (!label || !hidden.size) continue;
      label.codes.forEach((code, row) => {
        if (hidden.has(label.classes[code] ?? MISSING_CLASS)) visible[row] = 0;
      });
    }
    return visible;
  }
}
