// The histogram of f(Q) under the mapping curve, with cut-offs that can be dragged.

import { Chart, stroke, write } from "../../charts/chart.js";
import { h, pointerIn } from "../../core/dom.js";
import { clamp, extent, formatNumber, padded, ticks } from "../../core/format.js";
import { memo } from "../../core/panel.js";

/** @typedef {import("./transparency.js").Assessment} Assessment */
/** @typedef {import("./transparency.js").QualityScale} QualityScale */

const BINS = 36;
const HEIGHT = 128;
const [LEFT, RIGHT, TOP, BOTTOM] = [17, 8, 16, HEIGHT - 33];
const KEY_STEPS = 50;
const HANDLE_WIDTH = 12;
const TAIL = 2;
/** @type {Record<string, string>} */
const TITLES = { log: "log₁₀ Q", identity: "Q", square: "Q²", sqrt: "√Q", rank: "Rank of Q" };

/**
 * @param {import("../../core/panel.js").Panel} panel
 * @param {import("./fading.js").Fading} fading
 */
export function fadeInset(panel, fading) {
  const label = "Histogram of the samples' errors, and how much each fades";
  const chart = new Chart(panel, { label, height: HEIGHT, draw });
  const cached = memo(histogramOf);
  const histogram = () => cached(fading.assessment, fading.scale, panel.get("transform"));
  const length = () => chart.width - LEFT - RIGHT;

  /** @param {number} value of f(Q) */
  function pixelOf(value) {
    const [low, high] = histogram().domain;
    return LEFT + length() * clamp((value - low) / (high - low), 0, 1);
  }

  /** @param {number} pixel */
  function valueAt(pixel) {
    const [low, high] = histogram().domain;
    return low + (high - low) * clamp((pixel - LEFT) / length(), 0, 1);
  }

  /**
   * Put one cut-off at a pixel, pushing the other ahead of it.
   * @param {number} which
   * @param {number} pixel
   */
  function move(which, pixel) {
    const quality = fading.scale.inverse(valueAt(pixel));
    const [opaque, transparent] = fading.cutoffs;
    const cutoffs = which
      ? [Math.min(opaque, quality), quality]
      : [quality, Math.max(transparent, quality)];
    panel.set({ cutoffs });
  }

  /** @type {HTMLElement[]} */
  const handles = ["Opaque cut-off", "Transparent cut-off"].map((name, which) => {
    const handle = h("div", {
      class: "wb-handle",
      role: "slider",
      tabindex: 0,
      title: name,
      "aria-label": name,
    });
    handle.style.height = `${BOTTOM - 4}px`;
    /** @type {number | null} The cut-off in hand. Where the two meet, the way of the drag decides. */
    let held = which;
    let start = 0;
    handle.addEventListener("pointerdown", (event) => {
      const [opaque, transparent] = fading.cutoffs.map((each) => pixelOf(fading.scale.f(each)));
      held = transparent - opaque < HANDLE_WIDTH && !handles[0].hidden ? null : which;
      start = event.clientX;
      handle.setPointerCapture(event.pointerId);
    });
    handle.addEventListener("pointermove", (event) => {
      if (!handle.hasPointerCapture(event.pointerId) || (held === null && event.clientX === start)) return;
      held ??= Number(event.clientX > start);
      move(held, pointerIn(event, chart.el)[0]);
    });
    handle.addEventListener("keydown", (event) => {
      const sign = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
      if (!sign) return;
      event.preventDefault();
      // Ranks move in whole samples, so a small step may have to be repeated to count.
      const before = fading.cutoffs[which];
      const from = pixelOf(fading.scale.f(before));
      for (let steps = 1; steps <= KEY_STEPS && fading.cutoffs[which] === before; steps++) {
        move(which, from + (sign * steps * length()) / KEY_STEPS);
      }
    });
    return chart.el.appendChild(handle);
  });

  /** @param {CanvasRenderingContext2D} context */
  function draw(context) {
    const { muted, ink, accent, rule, fontFamily } = panel.theme;
    const { domain, heights, cut } = histogram();
    const { curve, scale, cutoffs } = fading;
    /** @param {number} pixel */
    const tauAt = (pixel) => curve(valueAt(pixel), scale.inverse(valueAt(pixel)));
    const [width, end] = [length() / BINS, LEFT + length()];
    context.font = `10px ${fontFamily}`;
    context.fillStyle = accent;
    heights.forEach((height, bin) => {
      const tall = height && Math.max(1.5, 0.9 * height * (BOTTOM - TOP));
      context.globalAlpha = 0.8 - 0.62 * tauAt(LEFT + (bin + 0.5) * width);
      context.fillRect(LEFT + bin * width, BOTTOM - tall, width - 1, tall);
    });
    context.globalAlpha = 1;
    stroke(context, rule, [LEFT, TOP + 0.5], [end, TOP + 0.5]);
    stroke(context, muted, [LEFT, BOTTOM + 0.5], [end, BOTTOM + 0.5]);
    if (panel.get("rule_open")) {
      for (const { value, text } of ticks(domain, 3.5)) {
        const at = Math.round(pixelOf(value)) + 0.5;
        const half = context.measureText(text).width / 2;
        stroke(context, muted, [at, BOTTOM], [at, BOTTOM + 3]);
        write(context, text, [Math.min(at, chart.width - half), BOTTOM + 11], { color: muted });
      }
      const title = TITLES[panel.get("transform")] + (cut ? " (last bar: all the rest)" : "");
      write(context, title, [(LEFT + end) / 2, HEIGHT - 7], { color: muted });
      write(context, "1", [5, TOP], { color: muted });
      write(context, "τ", [5, (TOP + BOTTOM) / 2], { color: ink });
      write(context, "0", [5, BOTTOM], { color: muted });
    } else {
      write(context, "small error", [LEFT, BOTTOM + 11], { color: muted, align: "left" });
      write(context, "large error", [end, BOTTOM + 11], { color: muted, align: "right" });
      write(context, "Bars count the samples", [(LEFT + end) / 2, HEIGHT - 7], { color: muted });
      write(context, "fainter →", [6, (TOP + BOTTOM) / 2], { color: muted, angle: -Math.PI / 2 });
    }
    context.lineWidth = 1.6;
    const pixels = Array.from({ length: length() + 1 }, (_, i) => LEFT + i);
    stroke(context, ink, ...pixels.map((x) => [x, BOTTOM - tauAt(x) * (BOTTOM - TOP)]));

    const mapping = panel.get("mapping");
    handles.forEach((handle, which) => {
      const at = pixelOf(scale.f(cutoffs[which]));
      handle.hidden = mapping === "linear" || (mapping === "step" && which === 0);
      handle.style.transform = `translateX(${Math.round(at)}px)`;
      handle.ariaValueNow = String(Math.round((100 * (at - LEFT)) / length()));
      handle.ariaValueText = `Q = ${formatNumber(cutoffs[which])}`;
      handle.title = `${handle.ariaLabel}: ${handle.ariaValueText}`;
    });
  }

  fading.watch(chart.redraw);
  panel.watch(["rule_open"], chart.redraw);
  return chart.el;
}

/**
 * @param {Assessment} assessment
 * @param {QualityScale} scale
 * @param {string} transform
 */
function histogramOf({ automatic, ordered }, { f, values }, transform) {
  const data = extent(transform === "rank" ? [0, 1] : values);
  const longest = data[1];
  if (transform !== "log" && transform !== "rank" && ordered.length) {
    // A long tail would squeeze everything else into one bar, so it goes into the last.
    const upperQuartile = ordered[Math.floor(0.75 * ordered.length)];
    data[1] = Math.min(longest, TAIL * f(Math.max(upperQuartile, automatic[1])) || longest);
  }
  // The axis reaches for the default cut-offs, but not so far as to squeeze the samples.
  const most = padded(data, 0.5);
  const cutoffs = automatic.map((quality) => clamp(f(quality), ...most));
  const domain = padded(extent([...data, ...cutoffs]), 0.04);
  const counts = new Float64Array(BINS);
  for (const value of values) {
    const bin = Math.floor((BINS * (value - domain[0])) / (domain[1] - domain[0]));
    if (!Number.isNaN(bin)) counts[Math.min(bin, BINS - 1)]++;
  }
  const tallest = Math.max(1, ...counts);
  return { domain, heights: counts.map((count) => count / tallest), cut: longest > domain[1] };
}
