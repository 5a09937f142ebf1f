// Which points a click or a lasso means. Only points that can be seen can be picked.

import { constants } from "../core/constants.js";

/**
 * The rows nearest to a pixel, nearest first.
 * @param {Float32Array} pixels
 * @param {Float32Array} tau
 * @param {Pair} point
 * @param {number} count
 * @param {number} reach in pixels
 */
export function nearestRows(pixels, tau, [x, y], count, reach = Infinity) {
  const squares = new Float32Array(tau.length);
  let rows = [];
  for (let row = 0; row < tau.length; row++) {
    squares[row] = (pixels[2 * row] - x) ** 2 + (pixels[2 * row + 1] - y) ** 2;
    if (squares[row] <= reach * reach && tau[row] < constants.INVISIBLE) rows.push(row);
  }
  if (rows.length > count) {
    const furthest = Float32Array.from(rows, (row) => squares[row]).sort()[count - 1];
    rows = rows.filter((row) => squares[row] <= furthest);
  }
  return rows.sort((a, b) => squares[a] - squares[b]).slice(0, count);
}

/**
 * The rows inside a polygon.
 * @param {Float32Array} pixels
 * @param {Float32Array} tau
 * @param {Pair[]} polygon
 */
export function rowsInside(pixels, tau, polygon) {
  // Each point is tested only against the edges that cross its own line of pixels.
  /** @type {Map<number, number[][]>} */
  const edgesByLine = new Map();
  polygon.forEach(([x0, y0], i) => {
    const [x1, y1] = polygon[(i + 1) % polygon.length];
    for (let line = Math.floor(Math.min(y0, y1)); line <= Math.max(y0, y1); line++) {
      edgesByLine.set(line, [...(edgesByLine.get(line) ?? []), [x0, y0, x1, y1]]);
    }
  });
  const rows = [];
  for (let row = 0; row < tau.length; row++) {
    const [x, y] = [pixels[2 * row], pixels[2 * row + 1]];
    let inside = false;
    for (const [x0, y0, x1, y1] of edgesByLine.get(Math.floor(y)) ?? []) {
      if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) inside = !inside;
    }
    if (inside && tau[row] < constants.INVISIBLE) rows.push(row);
  }
  return rows;
}

/**
 * The next row that can be seen, going forwards (1) or backwards (-1); null if there is none.
 * @param {Float32Array} pixels
 * @param {Float32Array} tau
 * @param {number | null} from
 * @param {number} step
 */
export function nextRow(pixels, tau, from, step) {
  let row = from ?? (step > 0 ? -1 : 0);
  for (let tries = 0; tries < tau.length; tries++) {
    row = (row + step + tau.length) % tau.length;
    if (!Number.isNaN(pixels[2 * row]) && tau[row] < constants.INVISIBLE) return row;
  }
  return null;
}

/**
 * At most `most` of some rows, evenly spread.
 * @param {number[]} rows
 * @param {number} most
 */
export function thinned(rows, most) {
  if (rows.length <= most) return rows;
  return Array.from({ length: most }, (_, i) => rows[Math.floor((i * rows.length) / most)]);
}
