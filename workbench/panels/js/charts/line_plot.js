// Curves or bars against the features, with error bands and a tooltip.

import { drawAxes } from "./axes.js";
import { Chart, clip, stroke } from "./chart.js";
import { BAND } from "../scatter/ellipse.js";
import { extent, formatNumber, padded } from "../core/format.js";

/**
 * @typedef {object} Lines
 * @property {Features} x
 * @property {string} title of the y axis
 * @property {Series[]} series
 * @property {boolean} [bars]
 * @property {boolean} [log] for the y axis
 * @property {Pair} [range] of the y axis, if it is not to follow the series
 */

const MOST_DOTS = 40;

export class LinePlot {
  /** @type {Lines | null} */
  #shown = null;
  /** @type {Frame | null} The plotting area, as last drawn. */
  #frame = null;

  /**
   * @param {import("../core/panel.js").Panel} panel
   * @param {{label: string, height: number}} options
   */
  constructor(panel, { label, height }) {
    this.chart = new Chart(panel, { label, height, draw: this.#draw.bind(this), tip: this.#tip.bind(this) });
    this.el = this.chart.el;
  }

  /** @param {Lines | string} shown what to plot, or a message to show in its place */
  show(shown) {
    this.#shown = this.chart.show(shown);
    this.el.dataset.series = String(this.#shown?.series.length ?? 0);
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    if (!this.#shown) return;
    const { x, title, series, bars = false, log = false, range } = this.#shown;
    /** @type {Pair | undefined} */
    const fixed = range && log ? [Math.log10(range[0]), Math.log10(range[1])] : range;
    const domain = fixed ?? (log ? decades(series) : reach(series, bars));
    const [first, last] = [x.positions[0], x.positions[x.positions.length - 1]];
    // A margin, or a spike at either end would hide behind the frame.
    const room = x.names || first === last ? 0.6 : 0.01 * (last - first);
    /** @type {Axis} */
    const across = { ...x, domain: [first - room, last + room] };
    const linear = drawAxes(context, this.chart, across, { domain, title, log });
    const frame = (this.#frame = log ? logarithmic(linear) : linear);
    const pixels = Array.from(x.positions, frame.x);
    clip(context, frame);
    if (bars) {
      series.forEach((each, i) => drawBars(context, frame, pixels, each, i, series.length));
    } else {
      context.globalAlpha = Math.max(0.05, 0.22 / Math.sqrt(series.length));
      for (const each of series) drawBand(context, frame, pixels, each, x);
      for (const each of series) drawCurve(context, frame, pixels, each, x);
    }
  }

  /** @type {(point: Pair) => Tip | null} */
  #tip(point) {
    const frame = this.#frame;
    if (!frame || !this.#shown) return null;
    const { x, series, title } = this.#shown;
    const at = closest(Array.from(x.positions, frame.x), point[0]);
    const heights = series.map(({ values }) => frame.y(values[at]));
    const nearest = series[closest(heights, point[1])];
    if (!nearest || point[0] < frame.left || point[1] > frame.bottom) return null;
    const error = nearest.sd ? ` ± ${formatNumber(nearest.sd[at], 2)}` : "";
    const range = nearest.band?.map((ends) => formatNumber(ends[at], 3)).join(" to ");
    return [nearest.name, [
      [x.title, x.names?.[at] ?? formatNumber(x.positions[at], 6)],
      [title, formatNumber(nearest.values[at], 4) + error + (range ? ` (${range})` : "")],
    ]];
  }
}

/**
 * @param {number[]} values
 * @param {number} target
 */
function closest(values, target) {
  const gaps = values.map((value) => Math.abs(value - target));
  return gaps.indexOf(extent(gaps)[0]);
}

/**
 * A range for the curves and their bands, where a huge band may not flatten the curves.
 * @param {Series[]} series
 * @param {boolean} fromZero
 * @returns {Pair}
 */
function reach(series, fromZero) {
  const ends = series.flatMap(({ values }) => extent(values));
  const curves = extent(fromZero ? [0, ...ends] : ends);
  const edges = series.flatMap((each) => [-1, 1].flatMap((side) => extent(edge(each, side))));
  const [low, high] = extent([...curves, ...edges]);
  const most = padded(curves, 0.6);
  return padded([Math.max(low, most[0]), Math.min(high, most[1])], 0.05);
}

/**
 * @param {Series[]} series
 * @returns {Pair}
 */
function decades(series) {
  return padded(extent(series.flatMap(({ values }) => extent(Array.from(values, Math.log10)))), 0.1);
}

/**
 * Take values where a frame takes decades. Those that have no logarithm fall below its edge.
 * @param {Frame} frame
 * @returns {Frame}
 */
function logarithmic(frame) {
  return {
    ...frame,
    y: (value) => (value <= 0 ? 10 * frame.bottom : frame.y(Math.log10(value))),
    yAt: (pixel) => 10 ** frame.yAt(pixel),
  };
}

/**
 * @param {Series} series
 * @param {number} side -1 for the band's lower edge, 1 for its upper
 */
function edge({ values, sd, band }, side) {
  if (band) return band[(side + 1) / 2];
  return sd ? Array.from(values, (value, i) => value + side * BAND * sd[i]) : [];
}

/**
 * The stretches [start, stop) between missing values and gaps in the axis.
 * @param {Numbers} values
 * @param {Features} x
 */
function runs(values, { gaps = [] }) {
  const found = [];
  for (let start = 0, stop = 1; start < values.length; start = stop++) {
    if (!Number.isFinite(values[start])) continue;
    while (Number.isFinite(values[stop]) && !gaps.includes(stop)) stop++;
    found.push([start, stop]);
  }
  return found;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {number[]} pixels
 * @param {Series} series
 * @param {Features} x
 */
function drawBand(context, frame, pixels, series, x) {
  const [lower, upper] = [edge(series, -1), edge(series, 1)];
  context.beginPath();
  for (const [start, stop] of runs(upper, x)) {
    context.moveTo(pixels[start], frame.y(lower[start]));
    for (let i = start; i < stop; i++) context.lineTo(pixels[i], frame.y(upper[i]));
    for (let i = stop - 1; i >= start; i--) context.lineTo(pixels[i], frame.y(lower[i]));
  }
  context.fillStyle = series.color;
  context.fill();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {number[]} pixels
 * @param {Series} series
 * @param {Features} x
 */
function drawCurve(context, frame, pixels, series, x) {
  const { values, color, width = 1.5, alpha = 1, dash = [] } = series;
  Object.assign(context, { strokeStyle: color, fillStyle: color });
  Object.assign(context, { lineWidth: width, globalAlpha: alpha });
  context.setLineDash(dash);
  const [line, dots] = [new Path2D(), new Path2D()];
  for (const [start, stop] of runs(values, x)) {
    const dotted = stop - start === 1 || (x.names && values.length <= MOST_DOTS && !dash.length);
    line.moveTo(pixels[start], frame.y(values[start]));
    for (let i = start; i < stop; i++) {
      const y = frame.y(values[i]);
      line.lineTo(pixels[i], y);
      if (!dotted) continue;
      dots.moveTo(pixels[i], y);
      dots.arc(pixels[i], y, width + 0.6, 0, 2 * Math.PI);
    }
  }
  context.stroke(line);
  context.fill(dots);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {number[]} pixels
 * @param {Series} series
 * @param {number} slot
 * @param {number} slots
 */
function drawBars(context, frame, pixels, series, slot, slots) {
  const width = Math.min(26, (0.76 * (frame.right - frame.left)) / pixels.length / slots);
  const [lower, upper] = [edge(series, -1), edge(series, 1)];
  Object.assign(context, { fillStyle: series.color, globalAlpha: series.alpha ?? 1 });
  pixels.forEach((pixel, i) => {
    const x = pixel + width * (slot + 0.5 - slots / 2);
    const height = frame.y(series.values[i]) - frame.y(0);
    context.fillRect(x - 0.46 * width, frame.y(0), 0.92 * width, height);
    if (lower.length) stroke(context, "gray", [x, frame.y(lower[i])], [x, frame.y(upper[i])]);
  });
}
