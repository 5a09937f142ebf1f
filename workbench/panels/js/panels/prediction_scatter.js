// A scatter view of two columns of the predictions, with their intervals and guide lines.

import { stroke } from "../charts/chart.js";
import { Fading } from "../scatter/fading/fading.js";
import { extent, padded } from "../core/format.js";
import { thinned } from "../scatter/picking.js";
import { ScatterView } from "../scatter/scatter.js";

/** @typedef {import("../core/panel.js").Panel} Panel */
/** As in views/predictions.py. @typedef {{values: Float64Array, title: string, rule: number | null, low: Numbers | null, high: Numbers | null}} Column */

const HEIGHT = 310;

/**
 * What belongs to the target on show.
 * @param {Panel} panel
 */
export function pageOf(panel) {
  return panel.data.pages[panel.get("target")] ?? panel.data.pages[0];
}

/**
 * One row of values (k, size), or the only one.
 * @param {Float64Array | Int32Array} values
 * @param {number} size
 * @param {number} count from 1
 */
export function atCount(values, size, count) {
  const row = Math.min(count, values.length / size) - 1;
  return values.subarray(row * size, (row + 1) * size);
}

/**
 * @param {Panel} panel
 * @param {import("../scatter/points/styling.js").Styling} styling
 * @param {string} label
 * @param {() => string[]} pair names the two columns
 */
export function predictionScatter(panel, styling, label, pair) {
  const { count } = panel.data.samples;
  /** @returns {Column[]} */
  const columns = () => pair().map((name) => pageOf(panel).columns?.[name] ?? panel.data.columns[name]);
  const hasIntervals = () => panel.get("n_components") === panel.data.chosen;
  /** @param {Column} column */
  const valuesOf = ({ values }) => atCount(values, count, panel.get("n_components"));
  /** @returns {Cloud} */
  const cloud = () => {
    const axes = columns().map(valuesOf);
    const scores = new Float64Array(2 * count).map((_, i) => axes[i % 2][i >> 1]);
    const positions = pair()[0] === "order" ? [1, count] : undefined;
    return { count, dims: 2, scores, cov: null, titles: columns().map(({ title }) => title), positions };
  };
  /** @param {Column} column */
  const frameOf = (column) => {
    const ends = hasIntervals() ? [column.low ?? [], column.high ?? []] : [];
    return padded(extent([valuesOf(column), [column.rule ?? NaN], ...ends].flatMap(extent)), 0.06);
  };
  const fading = new Fading(panel, cloud());
  const view = new ScatterView(panel, { styling, fading, limits: `limits of ${label}`, height: HEIGHT, label });
  const update = () => {
    fading.setCloud(cloud());
    view.setCloud(fading.cloud, columns().map(frameOf));
  };
  update();
  panel.watch(["n_components"], update);
  panel.watch(["target", "second", "classes"], () => {
    view.setLimits(null);
    update();
  });

  view.onDraw(() => {
    const context = /** @type {CanvasRenderingContext2D} */ (view.chart.canvas.getContext("2d"));
    const { origin, middle, across, down, limits } = view.camera;
    /** @type {(x: number, y: number) => Pair} */
    const pixel = (x, y) => [origin[0] + (x - middle[0]) * across[0], origin[1] + (y - middle[1]) * down[1]];
    const [[x, y], { muted }] = [columns(), panel.theme];
    Object.assign(context, { lineWidth: 1, globalAlpha: 1 });
    context.setLineDash([5, 4]);
    if (pair().join() === "measured,predicted") stroke(context, muted, ...limits[0].map((end) => pixel(end, end)));
    if (x.rule !== null) stroke(context, muted, ...limits[1].map((end) => pixel(Number(x.rule), end)));
    if (y.rule !== null) stroke(context, muted, ...limits[0].map((end) => pixel(end, Number(y.rule))));
    context.setLineDash([]);
    const { low, high } = y;
    const onShow = low && hasIntervals() ? [...Array(count).keys()].filter((row) => !Number.isNaN(view.pixelOf(row)[0])) : [];
    const rows = thinned(onShow, panel.data.most_intervals);
    const [xs, hover] = [valuesOf(x), panel.get("hover")];
    for (const row of low && high && rows.length ? [...rows, ...(hover === null ? [] : [hover])] : []) {
      context.globalAlpha = row === hover ? 1 : 0.35;
      stroke(context, styling.colorOf(row), pixel(xs[row], Number(low?.[row])), pixel(xs[row], Number(high?.[row])));
    }
    view.el.dataset.intervals = String(rows.length);
  });
  return view;
}
