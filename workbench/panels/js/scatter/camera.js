// From scores to pixels, in a plane or in a cube that can be turned.

import { stroke, write } from "../charts/chart.js";
import { clamp, ticks } from "../core/format.js";

const CUBE_SHARE = 0.56;

/**
 * @param {Box} box
 * @param {Pair[]} limits
 * @param {Pair} rotation azimuth and elevation in degrees, as matplotlib has them
 * @returns {Camera}
 */
export function cameraOf({ left, top, right, bottom }, limits, rotation) {
  const [width, height] = [right - left, bottom - top];
  let across = [width, 0];
  let down = [0, -height];
  if (limits.length === 3) {
    const side = CUBE_SHARE * Math.min(width, height);
    const [azimuth, elevation] = rotation.map((degrees) => (degrees * Math.PI) / 180);
    const [sin, cos, tilt] = [Math.sin(azimuth), Math.cos(azimuth), Math.sin(elevation)];
    across = [-sin, cos, 0].map((share) => side * share);
    down = [tilt * cos, tilt * sin, -Math.cos(elevation)].map((share) => side * share);
  }
  /** @param {number[]} direction */
  const perUnit = (direction) => limits.map(([low, high], axis) => direction[axis] / (high - low));
  return {
    left,
    top,
    right,
    bottom,
    limits,
    middle: limits.map(([low, high]) => (low + high) / 2),
    origin: [left + width / 2, top + height / 2],
    across: perUnit(across),
    down: perUnit(down),
  };
}

/**
 * Each sample's x and y in CSS pixels; NaN if it is hidden, undetermined or beyond the limits.
 * @param {Cloud} cloud
 * @param {Camera} camera
 * @param {Uint8Array} visible
 */
export function project({ count, dims, scores }, camera, visible) {
  const { limits, middle, origin, across, down } = camera;
  const pixels = new Float32Array(2 * count);
  for (let row = 0; row < count; row++) {
    let x = visible[row] ? origin[0] : NaN;
    let y = origin[1];
    for (let axis = 0; axis < dims; axis++) {
      const value = scores[row * dims + axis];
      if (!(value >= limits[axis][0] && value <= limits[axis][1])) x = NaN;
      x += (value - middle[axis]) * across[axis];
      y += (value - middle[axis]) * down[axis];
    }
    pixels[2 * row] = x;
    pixels[2 * row + 1] = y;
  }
  return pixels;
}

/**
 * The corners of an arrowhead on the frame of a plane, which points to scores beyond it.
 * @param {Camera} camera
 * @param {Numbers} scores
 */
export function chevron({ left, top, right, bottom, middle, origin, across, down }, scores) {
  const x = origin[0] + (scores[0] - middle[0]) * across[0];
  const y = origin[1] + (scores[1] - middle[1]) * down[1];
  const tip = [clamp(x, left, right), clamp(y, top, bottom)];
  const angle = Math.atan2(y - tip[1], x - tip[0]);
  /** @param {number} turn */
  const barb = (turn) => [tip[0] - 8 * Math.cos(angle + turn), tip[1] - 8 * Math.sin(angle + turn)];
  return [barb(-0.6), tip, barb(0.6)];
}

/**
 * The limits after the scene is dragged by some pixels, and shrunk by a factor about the middle.
 * @param {Camera} camera
 * @param {Pair} drag
 * @param {number} factor
 * @returns {Pair[]}
 */
export function moved({ limits, middle, across, down }, [dx, dy], factor) {
  const spans = limits.map(([low, high]) => high - low);
  /** @type {(direction: number[], pixels: number) => number[]} */
  const shift = (direction, pixels) => {
    const inCube = direction.map((step, axis) => step * spans[axis]);
    return inCube.map((step, axis) => (pixels * step * spans[axis]) / Math.hypot(...inCube) ** 2);
  };
  const [sideways, downwards] = [shift(across, dx), shift(down, dy)];
  /** @type {Pair[]} */
  const next = spans.map((span, axis) => {
    const centre = middle[axis] - sideways[axis] - downwards[axis];
    return [centre - (factor * span) / 2, centre + (factor * span) / 2];
  });
  const resolvable = next.every(([low, high]) => high - low > 1e-12 * Math.abs(high));
  return resolvable ? next : limits;
}

/**
 * Draw the cube's three far walls, with ticks and titles along its outline.
 * @param {CanvasRenderingContext2D} context
 * @param {Camera} camera
 * @param {Pair} rotation
 * @param {string[]} titles
 * @param {Theme} theme
 */
export function drawCube(context, { limits, origin, across, down }, rotation, titles, theme) {
  /** @param {number[]} point from -0.5 to 0.5 along each axis */
  const pixel = (point) =>
    [across, down].map((direction, i) =>
      point.reduce(
        (sum, share, axis) => sum + share * direction[axis] * (limits[axis][1] - limits[axis][0]),
        origin[i],
      ),
    );
  const [azimuth, elevation] = rotation.map((degrees) => (degrees * Math.PI) / 180);
  const towardsEye = [Math.cos(azimuth), Math.sin(azimuth), Math.sin(elevation)];
  /** @type {number[]} */
  const far = towardsEye.map((share) => (share >= 0 ? -0.5 : 0.5));
  context.save();
  limits.forEach(([low, high], axis) => {
    const corners = [0, 1, 2]
      .filter((other) => other !== axis)
      .map((other) => far.with(other, -far[other]));
    /** @param {number} share */
    const wallLine = (share) =>
      [corners[0], far, corners[1]].map((corner) => pixel(corner.with(axis, share)));
    const [start, end] = [wallLine(-0.5), wallLine(0.5)];
    // Of the two edges on the outline, label the lower; or, for the upright axis, the left one.
    const middle = wallLine(0);
    const first = axis === 2 ? middle[0][0] < middle[2][0] : middle[0][1] > middle[2][1];
    const side = first ? 0 : 2;
    const along = [end[side][0] - start[side][0], end[side][1] - start[side][1]];
    const length = Math.hypot(...along);
    const marks = ticks([low, high], length / 36);
    const lines = marks.map(({ value }) => wallLine((value - low) / (high - low) - 0.5));
    context.globalAlpha = 0.16;
    for (const line of lines) stroke(context, theme.muted, ...line);
    context.globalAlpha = 0.4;
    for (const i of [0, 1, 2]) stroke(context, theme.muted, start[i], end[i]);
    context.globalAlpha = 1;
    stroke(context, theme.muted, start[side], end[side]);
    if (length < 45) return;

    let normal = [-along[1] / length, along[0] / length];
    const outwards = normal.reduce((sum, n, i) => sum + n * (middle[side][i] - origin[i]), 0);
    normal = normal.map((n) => (outwards < 0 ? -n : n));
    /** @type {(point: number[], distance: number) => number[]} */
    const beyond = (point, distance) => point.map((at, i) => at + distance * normal[i]);
    context.font = `11px ${theme.fontFamily}`;
    const widest = Math.max(0, ...marks.map(({ text }) => context.measureText(text).width));
    const depth = widest * Math.abs(normal[0]) + 11 * Math.abs(normal[1]);
    marks.forEach(({ text }, i) => {
      write(context, text, beyond(lines[i][side], 5 + depth / 2), { color: theme.muted });
    });
    context.font = `12px ${theme.fontFamily}`;
    const angle = axis === 2 ? -Math.PI / 2 : Math.atan(along[1] / along[0]);
    write(context, titles[axis], beyond(middle[side], 17 + depth), { color: theme.ink, angle });
  });
  context.restore();
}
