// A grid of values as colours, with axes, a colour bar, a tooltip, and cells that can be picked.

import { drawAxes, layOutAxes } from "./axes.js";
import { Chart, stroke, write } from "./chart.js";
import { ARROWS, pointerIn } from "../core/dom.js";
import { clamp, extent, formatNumber, logTicks, padded, ticks } from "../core/format.js";
import { rgbOf } from "../core/theme.js";

/**
 * A cell is numbered `row * columns + column`. Each axis's positions rise, or fall, throughout.
 * @typedef {object} Heat
 * @property {Features} x the columns
 * @property {Features} y the rows
 * @property {Numbers} values NaN leaves a cell blank
 * @property {string} title of the colour bar
 * @property {Pair} [domain] of the colour bar; by default it holds every value
 * @property {boolean} [log] the values and the domain are in decades
 * @property {string[]} [ramp] colours from low to high
 * @property {boolean} [downward] puts the first row at the top, as in an image or a table
 * @property {boolean} [square] gives both axes one scale
 * @property {number[]} [marks] cells to ring
 * @property {(context: CanvasRenderingContext2D, frame: Frame) => void} [overlay] draws on top
 */

const BAR_ROOM = 66;

export class HeatMap {
  /** @type {Heat | null} */
  #shown = null;
  /** @type {number | undefined} Where the arrow keys have got to; they can outrun the redraws. */
  #cursor;
  #indent = 0;
  /** @type {Frame | null} The plotting area as last drawn, before it was centred. */
  #frame = null;

  /**
   * @param {import("../core/panel.js").Panel} panel
   * @param {{label: string, height: number, onpick?: (cell: number, adding: boolean) => void}} options
   *   `onpick` hears of a click, with Shift held if `adding`, or of an arrow key
   */
  constructor(panel, { label, height, onpick }) {
    this.chart = new Chart(panel, { label, height, draw: this.#draw.bind(this), tip: this.#tip.bind(this) });
    this.el = this.chart.el;
    if (!onpick) return;
    this.el.tabIndex = 0;
    this.el.style.cursor = "crosshair";
    this.el.addEventListener("click", (event) => {
      const cell = this.#cellAt(pointerIn(event, this.el));
      if (cell >= 0) onpick(cell, event.shiftKey);
    });
    this.el.addEventListener("keydown", (event) => {
      if (!(event.key in ARROWS) || !this.#shown) return;
      event.preventDefault();
      this.#cursor = neighbour(this.#shown, this.#cursor, ARROWS[event.key]);
      onpick(this.#cursor, event.shiftKey);
    });
  }

  /** @param {Heat | string} shown what to plot, or a message to show in its place */
  show(shown) {
    this.#shown = this.chart.show(shown);
    this.#cursor = this.#shown?.marks?.at(-1);
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    const { width, height, panel, ratio } = this.chart;
    const heat = this.#shown;
    if (!heat) return;
    const [x, y] = [axisOf(heat.x, false), axisOf(heat.y, heat.downward)];
    const size = { width: width - BAR_ROOM, height, panel };
    if (heat.square) {
      const { left, top, right, bottom } = layOutAxes(context, size, x, y);
      const aspect = Math.abs((x.domain[1] - x.domain[0]) / (y.domain[1] - y.domain[0]));
      const shape = clamp(aspect, 0.25, 4);
      size.width -= Math.round(Math.max(0, right - left - (bottom - top) * shape));
      size.height -= Math.round(Math.max(0, bottom - top - (right - left) / shape));
    }
    this.#indent = Math.round((width - BAR_ROOM - size.width) / 2);
    context.translate(this.#indent, 0);
    const frame = (this.#frame = drawAxes(context, /** @type {Chart} */ (size), x, y));
    const { left, top, right, bottom } = frame;
    this.el.dataset.box = [left + this.#indent, top, right + this.#indent, bottom].join();
    const { domain = padded(extent(heat.values), 0), ramp = panel.colors.ramp } = heat;
    drawCells(context, { ...heat, domain, ramp }, frame, ratio);
    drawColorBar(context, frame, panel.theme, heat.title, domain, ramp, heat.log);
    heat.overlay?.(context, frame);
    drawMarks(context, frame, heat);
  }

  /** @param {Pair} point */
  #cellAt([across, down]) {
    const [frame, heat, x] = [this.#frame, this.#shown, across - this.#indent];
    if (!frame || !heat) return -1;
    if (x < frame.left || x > frame.right || down < frame.top || down > frame.bottom) return -1;
    const row = nearest(heat.y.positions, frame.yAt(down));
    return row * heat.x.positions.length + nearest(heat.x.positions, frame.xAt(x));
  }

  /** @type {(point: Pair) => Tip | null} */
  #tip(point) {
    const [cell, heat] = [this.#cellAt(point), this.#shown];
    if (cell < 0 || !heat) return null;
    const value = heat.log ? 10 ** heat.values[cell] : heat.values[cell];
    return [`${heat.title}: ${formatNumber(value, 4)}`, placeOf(heat, cell)];
  }
}

/**
 * The title and the value of each axis at a cell.
 * @param {{x: Features, y: Features}} grid
 * @param {number} cell
 * @returns {[string, string][]}
 */
export function placeOf({ x, y }, cell) {
  const places = [cell % x.positions.length, Math.floor(cell / x.positions.length)];
  return [x, y].map(({ title, names, positions }, axis) => [
    title,
    names?.[places[axis]] ?? formatNumber(positions[places[axis]], 6),
  ]);
}

/**
 * An axis that reaches half a cell beyond its first and last positions.
 * @param {Features} features
 * @param {boolean | undefined} reversed
 * @returns {Axis}
 */
function axisOf({ positions, names, title }, reversed) {
  const end = positions.length - 1;
  const first = positions[0] - (end ? positions[1] - positions[0] : 1) / 2;
  const last = positions[end] + (end ? positions[end] - positions[end - 1] : 1) / 2;
  return { domain: reversed ? [last, first] : [first, last], names, title, positions };
}

/**
 * @param {Numbers} positions
 * @param {number} value
 */
function nearest(positions, value) {
  let [low, high] = [0, positions.length - 1];
  const sign = Math.sign(positions[high] - positions[low]);
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sign * (2 * value - positions[middle] - positions[middle + 1]) > 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The cell one step from another, or the middle one if there is none yet.
 * @param {Heat} heat
 * @param {number | undefined} from
 * @param {Pair} step on the screen
 */
function neighbour({ x, y, downward }, from, [across, down]) {
  const [columns, rows] = [x.positions.length, y.positions.length];
  if (from === undefined) return (rows >> 1) * columns + (columns >> 1);
  const row = clamp(Math.floor(from / columns) + (downward ? down : -down), 0, rows - 1);
  return row * columns + clamp((from % columns) + across, 0, columns - 1);
}

/**
 * Colour each device pixel by its cell, so that uneven axes come out right and edges stay sharp.
 * @param {CanvasRenderingContext2D} context
 * @param {Omit<Heat, "title"> & {ramp: string[]}} heat
 * @param {Box} box
 * @param {number} ratio device pixels to one CSS pixel
 */
export function drawCells(context, heat, { left, top, right, bottom }, ratio) {
  const { x, y, values, ramp, domain: [low, high] = extent(values) } = heat;
  const [width, height] = [right - left, bottom - top].map((side) => Math.round(side * ratio));
  if (width < 1 || height < 1) return;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const colors = new Uint32Array(Uint8Array.from(ramp.flatMap((hex) => [...rgbOf(hex), 255])).buffer);
  const [columns, rows] = [cellsAlong(x, width), cellsAlong(y, height)];
  if (!heat.downward) rows.reverse();
  const steps = colors.length / (high - low || 1);
  for (let line = 0; line < height; line++) {
    const start = rows[line] * x.positions.length;
    for (let i = 0; i < width; i++) {
      const step = clamp(Math.floor((values[start + columns[i]] - low) * steps), 0, colors.length - 1);
      if (!Number.isNaN(step)) pixels[line * width + i] = colors[step];
    }
  }
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  context.drawImage(canvas, left, top, right - left, bottom - top);
}

/**
 * The cell under each of the pixels that span an axis.
 * @param {Features} features
 * @param {number} length
 */
function cellsAlong(features, length) {
  const [first, last] = axisOf(features, false).domain;
  return Int32Array.from({ length }, (_, i) =>
    nearest(features.positions, first + ((i + 0.5) / length) * (last - first)),
  );
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {Theme} theme
 * @param {string} title
 * @param {Pair} domain
 * @param {string[]} ramp
 * @param {boolean} [log]
 */
function drawColorBar(context, { top, right, bottom }, theme, title, [low, high], ramp, log) {
  const gradient = context.createLinearGradient(0, bottom, 0, top);
  ramp.forEach((color, i) => gradient.addColorStop(i / (ramp.length - 1), color));
  context.fillStyle = gradient;
  context.fillRect(right + 8, top, 8, bottom - top);
  for (const { value, text } of (log ? logTicks : ticks)([low, high], (bottom - top) / 50)) {
    const at = Math.round(bottom - ((value - low) / (high - low)) * (bottom - top)) + 0.5;
    stroke(context, theme.muted, [right + 16, at], [right + 19, at]);
    write(context, text, [right + 21, at], { color: theme.muted, align: "left", room: 46 });
  }
  const look = { color: theme.ink, angle: -Math.PI / 2, room: bottom - top };
  write(context, title, [right + 73, (top + bottom) / 2], look);
}

/**
 * Ring each marked cell in white on black, which shows on any colour; a crowd gets dots.
 * @param {CanvasRenderingContext2D} context
 * @param {Frame} frame
 * @param {Heat} heat
 */
function drawMarks(context, frame, { x, y, marks = [] }) {
  const [columns, crowd] = [x.positions.length, marks.length > 40];
  const rings = new Path2D();
  for (const cell of marks) {
    const across = frame.x(x.positions[cell % columns]);
    const down = frame.y(y.positions[Math.floor(cell / columns)]);
    if (crowd) rings.rect(across - 0.75, down - 0.75, 1.5, 1.5);
    else rings.roundRect(across - 5, down - 5, 10, 10, 5);
  }
  Object.assign(context, { strokeStyle: "#000", fillStyle: "#fff", lineWidth: 3.5 });
  if (crowd) return context.fill(rings);
  context.stroke(rings);
  Object.assign(context, { strokeStyle: "#fff", lineWidth: 1.5 });
  context.stroke(rings);
}
