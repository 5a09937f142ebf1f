// A pair of labelled axes.

import { stroke, write } from "./chart.js";
import { distinctive, logTicks, ticks } from "../core/format.js";

/** @typedef {import("./chart.js").Chart} Chart */

const SLANT = -0.7;
/** In pixels, and about as many letters as that holds. */
const [LONGEST_NAME, NAME_LETTERS] = [76, 12];
const [NAME_SPACING, TIME_SPACING] = [13, 90];
const TIME = /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d|$)/;

/**
 * Leave room for the ticks and titles, and return what remains for the data.
 * @param {CanvasRenderingContext2D} context
 * @param {{width: number, height: number}} size
 * @param {Axis} x
 * @param {Axis} y
 * @returns {Frame}
 */
export function layOutAxes(context, { width, height }, x, y) {
  const labels = widest(context, marks(y, height - 50, 50));
  const titleRoom = y.title ? 17 + 13 * titleLines(context, y.title, height).length : 10;
  const left = 8 * Math.ceil((Math.max(labels, 24) + titleRoom) / 8);
  const right = width - 14;
  const drop = slanted(context, x, right - left) ? 0.65 * widest(context, marks(x, width, 80)) : 0;
  const [top, bottom] = [8, Math.round(height - (x.title ? 40 : 22) - drop)];
  const across = (right - left) / (x.domain[1] - x.domain[0]);
  const up = (top - bottom) / (y.domain[1] - y.domain[0]);
  return {
    left,
    top,
    right,
    bottom,
    x: (value) => left + (value - x.domain[0]) * across,
    y: (value) => bottom + (value - y.domain[0]) * up,
    xAt: (pixel) => x.domain[0] + (pixel - left) / across,
    yAt: (pixel) => y.domain[0] + (pixel - bottom) / up,
  };
}

/**
 * Draw the axes, with faint lines through zero.
 * @param {CanvasRenderingContext2D} context
 * @param {Chart} chart
 * @param {Axis} x
 * @param {Axis} y
 * @returns {Frame}
 */
export function drawAxes(context, chart, x, y) {
  const frame = layOutAxes(context, chart, x, y);
  const { left, top, right, bottom } = frame;
  const { ink, muted, fontFamily } = chart.panel.theme;
  /** @param {number} pixel */
  const crisp = (pixel) => Math.round(pixel) + 0.5;
  context.save();
  context.globalAlpha = 0.22;
  const [zeroX, zeroY] = [crisp(frame.x(0)), crisp(frame.y(0))];
  if (!x.names && !x.log && zeroX > left + 1 && zeroX < right) {
    stroke(context, muted, [zeroX, top], [zeroX, bottom]);
  }
  if (!y.names && !y.log && zeroY > top && zeroY < bottom) {
    stroke(context, muted, [left, zeroY], [right, zeroY]);
  }
  context.globalAlpha = 1;
  stroke(context, muted, [left - 0.5, top], [left - 0.5, bottom + 0.5], [right, bottom + 0.5]);

  const slant = slanted(context, x, right - left);
  const spacing = Math.max(80, widest(context, marks(x, right - left, 80)) + 40);
  for (const { value, text } of marks(x, right - left, spacing)) {
    const at = crisp(frame.x(value));
    stroke(context, muted, [at, bottom], [at, bottom + 4]);
    const look = { color: muted, room: x.names ? LONGEST_NAME : undefined };
    if (slant) write(context, text, [at, bottom + 10], { ...look, align: "right", angle: SLANT });
    else write(context, text, [at, bottom + 13], look);
  }
  for (const { value, text } of marks(y, bottom - top, 50)) {
    const at = crisp(frame.y(value));
    stroke(context, muted, [left - 4, at], [left, at]);
    write(context, text, [left - 7, at], { color: muted, align: "right", room: LONGEST_NAME });
  }
  const lines = titleLines(context, y.title ?? "", chart.height);
  context.font = `12px ${fontFamily}`;
  const [middleX, middleY] = [(left + right) / 2, (top + bottom) / 2];
  write(context, x.title ?? "", [middleX, chart.height - 9], { color: ink, room: right - left });
  const upright = { color: ink, angle: -Math.PI / 2, room: 2 * middleY };
  lines.forEach((line, i) => write(context, line, [10 + 13 * i, middleY], upright));
  context.restore();
  return frame;
}

/**
 * Break an upright title that is too long for its chart, at the space nearest to its middle.
 * @param {CanvasRenderingContext2D} context
 * @param {string} title
 * @param {number} height
 */
function titleLines(context, title, height) {
  const spaces = [...title.matchAll(/ /g)].map(({ index }) => index);
  const [at] = spaces.sort((a, b) => Math.abs(2 * a - title.length) - Math.abs(2 * b - title.length));
  const fits = context.measureText(title).width < 0.9 * (height - 40);
  return fits || !at ? [title] : [title.slice(0, at), title.slice(at + 1)];
}

/**
 * @param {Axis} axis
 * @param {number} length in pixels
 * @param {number} spacing between numbers, in pixels
 */
function marks({ domain, names, log, positions }, length, spacing) {
  if (log) return logTicks(domain, length / spacing);
  if (!names) {
    const all = ticks(domain, length / spacing);
    const whole = all.filter(({ value }) => Number.isInteger(value));
    if (whole.length === all.length || !positions) return all;
    return Array.from(positions).every(Number.isInteger) ? whole : all;
  }
  if (names.length > 1 && names.every((name) => TIME.test(name))) return timeMarks(names, domain, length);
  // Names may stand close if that shows them all. Otherwise they get room.
  const crowding = (NAME_SPACING * names.length) / Math.max(length, NAME_SPACING);
  const every = crowding > 1 ? Math.ceil(2 * crowding) : 1;
  const values = Array.from({ length: Math.ceil(names.length / every) }, (_, i) => i * every);
  return distinctive(values.map((value) => names[value]), NAME_LETTERS)
    .map((text, i) => ({ value: values[i], text }))
    .filter(({ value }) => (value - domain[0]) * (value - domain[1]) <= 0);
}

/**
 * As many of the times as can stand upright, cut to the part in which they differ.
 * @param {string[]} names such as "2001-06-22 13:00:00"
 * @param {Pair} domain
 * @param {number} length in pixels
 */
function timeMarks(names, domain, length) {
  const every = Math.ceil((TIME_SPACING * names.length) / Math.max(length, TIME_SPACING));
  const values = Array.from({ length: Math.round(names.length / every) }, (_, i) => i * every);
  const cuts = [[0, 10], [5, 16], [11, 19]].map((ends) => values.map((at) => names[at].slice(...ends)));
  const texts = cuts.find((cut) => new Set(cut).size === values.length) ?? cuts[0];
  return values
    .map((value, i) => ({ value, text: texts[i].replace("T", " ") }))
    .filter(({ value }) => (value - domain[0]) * (value - domain[1]) <= 0);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{text: string}[]} labels
 */
function widest(context, labels) {
  const widths = labels.map(({ text }) => context.measureText(text).width);
  return Math.min(LONGEST_NAME, Math.max(0, ...widths));
}

/**
 * Whether an axis's names would collide if they stood upright.
 * @param {CanvasRenderingContext2D} context
 * @param {Axis} axis
 * @param {number} length
 */
function slanted(context, axis, length) {
  const labels = marks(axis, length, 80);
  return Boolean(axis.names) && (widest(context, labels) + 6) * labels.length > length;
}
