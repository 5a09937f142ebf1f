// The Fisher ratio of the points on show, as `separation` in views/comparison.py has it.

import { constants } from "../core/constants.js";

const FLAT = 1e-14;

/**
 * @param {Cloud} cloud of one or two axes
 * @param {ArrayLike<number>} tau
 * @param {Label | null | undefined} label
 * @returns {[name: string, text: string][]}
 */
export function separation({ scores, dims, single }, tau, label) {
  if (label?.kind !== "class") return [];
  const { codes } = label;
  const rows = [...codes.keys()].filter((row) => codes[row] >= 0 && tau[row] <= constants.INVISIBLE);
  const sizes = new Float64Array(label.classes.length);
  for (const row of rows) sizes[codes[row]]++;
  const classes = sizes.filter(Boolean).length;
  if (classes < 2 || classes > Math.min(constants.MOST_FISHER_CLASSES, rows.length - 1)) return [];

  // In orthonormal axes the total scatter is I, and B's eigenvalues b each add b / (1 − b).
  const basis = [new Float64Array(rows.length).fill(rows.length ** -0.5)];
  for (let axis = single ? 1 : 0; axis < dims; axis++) {
    let column = Float64Array.from(rows, (row) => scores[row * dims + axis]);
    const before = dot(column, column);
    for (const unit of basis) {
      const along = dot(column, unit);
      column = column.map((value, i) => value - along * unit[i]);
    }
    const left = dot(column, column);
    basis.push(column.map((value) => (left > FLAT ** 2 * before ? value / Math.sqrt(left) : 0)));
  }
  const [first, second = new Float64Array(sizes.length)] = basis.slice(1).map((unit) => {
    const sums = new Float64Array(sizes.length);
    rows.forEach((row, i) => (sums[codes[row]] += unit[i] / Math.sqrt(sizes[codes[row]])));
    return sums;
  });
  const [a, b, c] = [dot(first, first), dot(first, second), dot(second, second)];
  const within = (1 - a) * (1 - c) - b * b;
  if (within < FLAT) return [["Fisher ratio", "∞"]];
  const ratio = Math.max(0, (2 - a - c) / within - 2);
  const text = ratio < 1000 ? Number(ratio.toPrecision(3)) : Math.round(ratio).toLocaleString("en");
  return [["Fisher ratio", String(text)]];
}

/**
 * @param {Float64Array} first
 * @param {Float64Array} second
 */
function dot(first, second) {
  return first.reduce((sum, value, i) => sum + value * second[i], 0);
}
