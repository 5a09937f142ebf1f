// τ = g(f(Q)). This mirrors views/transparency.py, and one table of cases tests both.

import { constants } from "../../core/constants.js";
import { finiteRow } from "../cloud.js";

const SMALLEST_NORMAL = 2 ** -1022;

/**
 * @typedef {object} Assessment
 * @property {Float64Array} qualities Q of each sample, NaN if it is undetermined
 * @property {Float64Array} ordered the finite qualities, ascending
 * @property {Pair} automatic the default cut-offs
 * @property {boolean} [swamped] only the promise of a view that is never empty keeps any on show
 */

/**
 * @typedef {object} QualityScale
 * @property {(quality: number) => number} f
 * @property {(value: number) => number} inverse
 * @property {Float64Array} values f(Q) of each sample
 */

/**
 * @param {Cloud} cloud
 * @param {string | Numbers} quality a measure of the covariance, or the user's own numbers
 * @returns {Assessment}
 */
export function assess(cloud, quality) {
  const { count, dims, scores, cov } = cloud;
  const qualities = new Float64Array(count).map((_, row) => {
    if (!finiteRow(scores, row, dims)) return NaN;
    if (typeof quality !== "string") return Number.isFinite(quality[row]) ? quality[row] : NaN;
    if (!cov) return 0;
    return finiteRow(cov, row, dims * dims) ? measure(cov, row * dims * dims, dims, quality) : NaN;
  });
  const ordered = qualities.filter(Number.isFinite).sort();
  if (ordered.length && typeof quality !== "string") {
    return { qualities, ordered, automatic: [quantile(ordered, 0.5), quantile(ordered, 0.95)] };
  }
  if (!ordered.length || !cov) return { qualities, ordered, automatic: [0, 0] };
  const variances = new Float64Array(dims * dims);
  spread(cloud, cov, qualities).forEach((variance, axis) => (variances[axis * (dims + 1)] = variance));
  const { OPAQUE_ERROR, TRANSPARENT_ERROR, ALWAYS_OPAQUE_SHARE } = constants;
  const [small, large] = [OPAQUE_ERROR, TRANSPARENT_ERROR].map((share) =>
    measure(variances.map((variance) => share ** 2 * variance), 0, dims, String(quality)),
  );
  const opaque = Math.max(small, quantile(ordered, ALWAYS_OPAQUE_SHARE));
  const ratio = (TRANSPARENT_ERROR / OPAQUE_ERROR) ** (quality === "volume" ? dims : 2);
  return { qualities, ordered, automatic: [opaque, opaque * ratio], swamped: opaque > large && large > 0 };
}

/**
 * @param {Assessment} assessment
 * @param {string} transform
 * @returns {QualityScale}
 */
export function scaleOf({ qualities, ordered }, transform) {
  const floor = ordered[0] === 0 ? (ordered.find((q) => q > 0) ?? 1) / 10 : SMALLEST_NORMAL;
  const count = ordered.length;
  /** @type {Record<string, ((value: number) => number)[]>} */
  const pairs = {
    log: [(q) => Math.log10(Math.max(q, floor)), (value) => 10 ** value],
    identity: [(q) => q, (value) => Math.max(value, 0)],
    square: [(q) => q * q, (value) => Math.sqrt(Math.max(value, 0))],
    sqrt: [Math.sqrt, (value) => Math.max(value, 0) ** 2],
    rank: [
      (q) => countUpTo(ordered, q * (1 + constants.EQUAL)) / count,
      (share) => ordered[Math.min(Math.round(share * count), count) - 1] ?? 0,
    ],
  };
  const [f, inverse] = pairs[transform];
  return { f, inverse, values: qualities.map((q) => (Number.isNaN(q) ? NaN : f(q))) };
}

/**
 * The mapping g, as a function of a sample's f(Q) and Q.
 * @param {Assessment} assessment
 * @param {QualityScale} scale
 * @param {string} mapping
 * @param {Pair} cutoffs
 * @returns {(value: number, quality: number) => number}
 */
export function curveOf({ ordered }, { f }, mapping, cutoffs) {
  const [best, worst] = [ordered[0], ordered[ordered.length - 1]];
  if (!worst || (worst - best <= constants.EQUAL * worst && worst <= cutoffs[1])) return () => 0;
  const [opaque, transparent] = mapping === "linear" ? [best, worst] : cutoffs;
  const [low, span] = [f(opaque), f(transparent) - f(opaque)];
  if (mapping === "step" || span <= 0) return (_, quality) => (quality > transparent ? 1 : 0);
  if (mapping === "sigmoid") {
    return (value) => 1 / (1 + Math.exp(-2 * constants.SIGMOID_STEEPNESS * ((value - low) / span - 0.5)));
  }
  return (value) => Math.min(1, Math.max(0, (value - low) / span));
}

/**
 * τ of each sample.
 * @param {Assessment} assessment
 * @param {QualityScale} scale
 * @param {(value: number, quality: number) => number} curve
 */
export function fade({ qualities }, { values }, curve) {
  const tau = new Float32Array(qualities.length);
  for (let row = 0; row < tau.length; row++) {
    tau[row] = Number.isNaN(qualities[row]) ? 1 : curve(values[row], qualities[row]);
  }
  return tau;
}

/**
 * @param {Float64Array} cov
 * @param {number} at where the matrix starts
 * @param {number} dims
 * @param {string} quality
 */
function measure(cov, at, dims, quality) {
  const a = cov[at];
  if (dims === 1) return quality === "volume" ? 2 * Math.sqrt(a) : a;
  const b = cov[at + dims + 1];
  const ab = cov[at + 1];
  const c = dims === 3 ? cov[at + 8] : 0;
  if (quality === "trace") return a + b + c;
  if (quality === "diagonal") return Math.max(a, b, c);
  if (dims === 2) {
    if (quality === "volume") return Math.PI * Math.sqrt(Math.max(a * b - ab * ab, 0));
    return (a + b) / 2 + Math.sqrt(((a - b) / 2) ** 2 + ab * ab);
  }
  const [ac, bc] = [cov[at + 2], cov[at + 5]];
  /** @param {number} shift subtracted from the diagonal */
  const determinant = (shift) => {
    const [x, y, z] = [a - shift, b - shift, c - shift];
    return x * y * z + 2 * ab * ac * bc - x * bc * bc - y * ac * ac - z * ab * ab;
  };
  if (quality === "volume") return (4 / 3) * Math.PI * Math.sqrt(Math.max(determinant(0), 0));
  // The largest root of the characteristic cubic, by the trigonometric method.
  const mean = (a + b + c) / 3;
  const squares = (a - mean) ** 2 + (b - mean) ** 2 + (c - mean) ** 2;
  const radius = Math.sqrt((squares + 2 * (ab * ab + ac * ac + bc * bc)) / 6);
  if (radius === 0) return mean;
  const cosine = Math.min(1, Math.max(-1, determinant(mean) / (2 * radius ** 3)));
  return mean + 2 * radius * Math.cos(Math.acos(cosine) / 3);
}

/**
 * Variance along each axis, in which a sample whose error dwarfs the cloud has no say.
 * @param {Cloud} cloud
 * @param {Float64Array} cov
 * @param {Float64Array} qualities
 */
function spread({ dims, scores }, cov, qualities) {
  const rows = qualities.map((q, row) => (Number.isNaN(q) ? -1 : row)).filter((row) => row >= 0);
  const axes = Array.from({ length: dims }, (_, a) => rows.map((row) => scores[row * dims + a]));
  const distances = new Float64Array(rows.length);
  for (const values of axes) {
    const middle = quantile(values.toSorted(), 0.5);
    values.forEach((value, i) => (distances[i] += (value - middle) ** 2));
  }
  const size = quantile(distances.sort(), 0.5);
  const weights = rows.map((row) =>
    size > 0 ? (size / (measure(cov, row * dims * dims, dims, "trace") + size)) ** 2 : 1,
  );
  const total = weights.reduce((sum, weight) => sum + weight);
  return axes.map((values) => {
    const mean = values.reduce((sum, value, i) => sum + weights[i] * value, 0) / total;
    return values.reduce((sum, value, i) => sum + weights[i] * (value - mean) ** 2, 0) / total;
  });
}

/**
 * @param {Float64Array} ordered
 * @param {number} share
 */
function quantile(ordered, share) {
  const at = share * (ordered.length - 1);
  const [below, above] = [ordered[Math.floor(at)], ordered[Math.ceil(at)]];
  return below + (at % 1) * (above - below);
}

/**
 * How many of some ascending values are no larger than a limit.
 * @param {Float64Array} ordered
 * @param {number} limit
 */
export function countUpTo(ordered, limit) {
  let low = 0;
  let high = ordered.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ordered[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
