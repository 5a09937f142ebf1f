// Unfolded samples or features, put back in their plane; and contour lines on it.

import { extent } from "../core/format.js";

/**
 * Built in component_parts.py. `cells` holds `row * columns + column` for each sample or feature.
 * @typedef {{x: Features, y: Features, cells: Int32Array, image: boolean, note: string}} UnfoldedPlane
 */

/**
 * What a heat map needs to show one value for each sample or feature.
 * @param {UnfoldedPlane} grid
 * @param {Numbers} values those that share a cell are averaged
 * @param {string} title
 */
export function heatOf({ x, y, cells, image, note }, values, title = "") {
  const sums = new Float64Array(x.positions.length * y.positions.length);
  const counts = new Uint32Array(sums.length);
  cells.forEach((cell, i) => {
    if (!Number.isFinite(values[i])) return;
    sums[cell] += values[i];
    counts[cell]++;
  });
  const means = sums.map((sum, cell) => sum / counts[cell]);
  const words = note ? `${title}, ${note}` : title;
  return { x, y, values: means, title: words, downward: image, square: image };
}

/**
 * Trace contours by marching squares.
 * @param {Frame} frame
 * @param {{x: Features, y: Features, values: Numbers}} heat
 * @param {number[]} shares the levels, as shares of the range of the values
 */
export function contours(frame, { x, y, values }, shares) {
  const [low, high] = extent(values);
  const [columns, path] = [x.positions.length, new Path2D()];
  /** @param {number} cell */
  const pixel = (cell) => [
    frame.x(x.positions[cell % columns]),
    frame.y(y.positions[Math.floor(cell / columns)]),
  ];
  for (const level of shares.map((share) => low + share * (high - low))) {
    for (let cell = 0; cell < values.length - columns; cell++) {
      const corners = [cell, cell + 1, cell + 1 + columns, cell + columns];
      if ((cell + 1) % columns === 0 || corners.some((at) => Number.isNaN(values[at]))) continue;
      let crossings = 0;
      corners.forEach((from, side) => {
        const to = corners[(side + 1) % 4];
        if (values[from] > level === values[to] > level) return;
        const [start, end] = [pixel(from), pixel(to)];
        const way = (level - values[from]) / (values[to] - values[from]);
        const [across, down] = start.map((at, axis) => at + way * (end[axis] - at));
        if (crossings++ % 2) path.lineTo(across, down);
        else path.moveTo(across, down);
      });
    }
  }
  return path;
}
