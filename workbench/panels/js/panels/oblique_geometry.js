// The closed forms behind the oblique-projection panel.

/** @typedef {{x: number, y: number, sd_x: number, sd_y: number, correlation: number, angle: number}} Toy */

/**
 * The unit vector at an angle.
 * @param {number} radians
 * @returns {Pair}
 */
export function heading(radians) {
  return [Math.cos(radians), Math.sin(radians)];
}

/**
 * Project the point onto the line: at a right angle, or by maximum likelihood.
 * @param {Toy} toy
 * @param {boolean} weighted
 */
export function projectOntoLine({ x, y, sd_x, sd_y, correlation, angle }, weighted) {
  const [xx, xy, yy] = [sd_x ** 2, correlation * sd_x * sd_y, sd_y ** 2];
  const [u, v] = heading((angle * Math.PI) / 180);
  // Σ⁻¹ times the direction, but for a factor that cancels.
  const [a, b] = weighted ? [yy * u - xy * v, xx * v - xy * u] : [u, v];
  const along = a * u + b * v;
  const score = (a * x + b * y) / along;
  const [dx, dy] = [x - score * u, y - score * v];
  return {
    score,
    sd: Math.sqrt(a * a * xx + 2 * a * b * xy + b * b * yy) / along,
    chi2: (dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / (xx * yy - xy * xy),
    /** @type {Pair} */
    foot: [score * u, score * v],
  };
}

/**
 * The error ellipse's semi-axes, and the direction of the longer.
 * @param {Toy} toy
 */
export function ellipseOf({ sd_x, sd_y, correlation }) {
  const [xx, xy, yy] = [sd_x ** 2, correlation * sd_x * sd_y, sd_y ** 2];
  const [mean, gap] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  const tilt = Math.atan2(2 * xy, xx - yy) / 2;
  return { major: Math.sqrt(mean + gap), minor: Math.sqrt(mean - gap), tilt };
}

/**
 * The errors whose ellipse has one semi-axis as given, and the other of a given length.
 * @param {Pair} axis
 * @param {number} other
 */
export function errorsOf([dx, dy], other) {
  const [u, v] = heading(Math.atan2(dy, dx));
  const [sd_x, sd_y] = [Math.hypot(dx, other * v), Math.hypot(dy, other * u)];
  return { sd_x, sd_y, correlation: (dx * dy - other ** 2 * u * v) / (sd_x * sd_y) || 0 };
}
