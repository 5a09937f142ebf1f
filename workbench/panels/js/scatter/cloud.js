// The scores and covariances of the axes on show.

/**
 * @param {View} view
 * @param {number[]} components positions, from 0
 * @returns {Cloud}
 */
export function cloudOf(view, components) {
  const [rank, dims] = [view.titles.length, components.length];
  const count = view.scores.length / rank;
  const scores = new Float64Array(count * dims);
  const cov = view.cov && new Float64Array(count * dims * dims);
  for (let row = 0; row < count; row++) {
    for (let a = 0; a < dims; a++) {
      const from = row * rank + components[a];
      scores[row * dims + a] = view.scores[from];
      for (let b = 0; cov && view.cov && b < dims; b++) {
        cov[(row * dims + a) * dims + b] = view.cov[from * rank + components[b]];
      }
    }
  }
  return { count, dims, scores, cov, titles: components.map((each) => view.titles[each]) };
}

/**
 * Give a single axis something to be plotted against: the samples' order.
 * @param {Cloud} cloud
 * @returns {Cloud}
 */
export function plottable(cloud) {
  if (cloud.dims > 1) return cloud;
  const { count, scores, cov, titles } = cloud;
  return {
    count,
    dims: 2,
    single: true,
    positions: [1, count],
    scores: new Float64Array(2 * count).map((_, i) => (i % 2 ? scores[i >> 1] : i / 2 + 1)),
    cov: cov && new Float64Array(4 * count).map((_, i) => (i % 4 === 3 ? cov[i >> 2] : 0)),
    titles: ["Sample order", ...titles],
  };
}

/**
 * Whether `size` values of a row are all finite.
 * @param {Float64Array} values
 * @param {number} row
 * @param {number} size
 */
export function finiteRow(values, row, size) {
  for (let i = row * size; i < (row + 1) * size; i++) if (!Number.isFinite(values[i])) return false;
  return true;
}
