// Ellipses, as a camera sees them.

/** The radius, in standard deviations, that holds 95% of a 2-D Gaussian. */
const RADIUS = Math.sqrt(-2 * Math.log(0.05));
/** The same on a line, where the ellipse is an error bar. */
export const BAND = 1.96;
/** A canvas is slow to stroke, and wrong, far beyond its edges. */
const LONGEST_SEMI_AXIS = 1e5;

/**
 * Start a path around a sample's error ellipse, as the camera sees it.
 * @param {CanvasRenderingContext2D} context
 * @param {Cloud} cloud
 * @param {Camera} camera
 * @param {number} row
 * @param {Pair} centre
 */
export function traceEllipse(context, { dims, cov, single }, camera, row, centre) {
  const shape = cov?.subarray(row * dims * dims, (row + 1) * dims * dims);
  if (shape) traceShape(context, shape, single ? BAND : RADIUS, camera, centre);
}

/**
 * Start a path at some standard deviations of a covariance.
 * @param {CanvasRenderingContext2D} context
 * @param {Float64Array} shape
 * @param {number} radius
 * @param {Camera} camera
 * @param {number[]} centre in pixels
 */
export function traceShape(context, shape, radius, { across, down }, [x, y]) {
  const dims = across.length;
  let [xx, xy, yy] = [0, 0, 0];
  for (let a = 0; a < dims; a++) {
    for (let b = 0; b < dims; b++) {
      const entry = shape[a * dims + b];
      xx += across[a] * entry * across[b];
      xy += across[a] * entry * down[b];
      yy += down[a] * entry * down[b];
    }
  }
  const [mean, gap] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  const [major, minor] = [mean + gap, mean - gap].map((variance) =>
    Math.min(LONGEST_SEMI_AXIS, radius * Math.sqrt(Math.max(variance, 0))),
  );
  context.beginPath();
  context.ellipse(x, y, major, minor, Math.atan2(2 * xy, xx - yy) / 2, 0, 2 * Math.PI);
}
