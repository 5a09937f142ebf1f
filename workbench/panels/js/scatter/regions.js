// Ellipses that should hold 95% of new samples: of each class, and of all (Hotelling's T²).
// This mirrors views/regions.py, and one test holds the two together.

import { constants } from "../core/constants.js";

/**
 * @typedef {object} Region
 * @property {number | null} code of the class; null for all samples
 * @property {number[]} centre
 * @property {Float64Array} shape a covariance, scaled so that the outline is at one sd
 */

/**
 * @param {Cloud} cloud
 * @param {Float32Array} tau samples that are too uncertain to show have no say
 * @param {Uint8Array} visible a hidden class has no ellipse
 * @param {Label | false | undefined} classes
 * @param {boolean} hotelling
 * @returns {Region[]}
 */
export function regionsOf(cloud, tau, visible, classes, hotelling) {
  if (cloud.dims < 2 || !(classes || hotelling)) return [];
  /** @type {Map<number | null, number[]>} */
  const groups = new Map();
  /** @type {(code: number | null, row: number) => unknown} */
  const add = (code, row) => groups.get(code)?.push(row) ?? groups.set(code, [row]);
  for (let row = 0; row < cloud.count; row++) {
    if (tau[row] > constants.INVISIBLE) continue;
    if (hotelling) add(null, row);
    if (classes && classes.kind === "class" && visible[row] && classes.codes[row] >= 0) add(classes.codes[row], row);
  }
  return [...groups]
    .filter(([, rows]) => rows.length >= constants.FEWEST_FOR_ELLIPSE)
    .map(([code, rows]) => ({ code, ...predictionEllipse(cloud, rows) }));
}

/**
 * @param {Cloud} cloud
 * @param {number[]} rows
 */
function predictionEllipse({ dims, scores }, rows) {
  const n = rows.length;
  const centre = Array.from({ length: dims }, (_, a) => rows.reduce((sum, row) => sum + scores[row * dims + a], 0) / n);
  const limit = ((n * n - 1) / n) * (0.05 ** (-2 / (n - 2)) - 1);
  /** @type {(row: number, axis: number) => number} */
  const offset = (row, axis) => scores[row * dims + axis] - centre[axis];
  const shape = new Float64Array(dims * dims).map(
    (_, i) => (limit / (n - 1)) * rows.reduce((sum, row) => sum + offset(row, Math.floor(i / dims)) * offset(row, i % dims), 0),
  );
  return { centre, shape };
}

/**
 * Widen limits until they hold some regions.
 * @param {Pair[]} limits
 * @param {Region[]} regions
 * @returns {Pair[]}
 */
export function holding(limits, regions) {
  if (!regions.length) return limits;
  return limits.map(([low, high], axis) => {
    const ends = regions.flatMap(({ centre, shape }) => {
      const reach = (1 + constants.FRAME_MARGIN) * Math.sqrt(shape[axis * (limits.length + 1)]);
      return [centre[axis] - reach, centre[axis] + reach];
    });
    return [Math.min(low, ...ends), Math.max(high, ...ends)];
  });
}
