// The scatter view that every panel uses. Views in one panel share its selection and hover.

import { constants } from "../core/constants.js";
import { drawAxes, layOutAxes } from "../charts/axes.js";
import { cameraOf, chevron, drawCube, moved, project } from "./camera.js";
import { Chart, clip, stroke } from "../charts/chart.js";
import { plottable } from "./cloud.js";
import { traceEllipse, traceShape } from "./ellipse.js";
import { formatNumber, labelText, sampleName } from "../core/format.js";
import { reliableFrame } from "./fading/frame.js";
import { listenToGestures } from "./gestures.js";
import { drawNames } from "./points/names.js";
import { memo } from "../core/panel.js";
import { thinned } from "./picking.js";
import { PointLayer } from "./points/point_layer.js";
import { holding, regionsOf } from "./regions.js";

/** @typedef {import("./fading/fading.js").Fading} Fading */
/** @typedef {import("./points/styling.js").Styling} Styling */

const MOST_TIP_LABELS = 6;
const KEYS = "Arrows move, + and - zoom, N and P step through the points, Space selects.";

export class ScatterView {
  #limitsName;
  /** @type {Pair[] | null} */
  #fixedHome = null;
  /** @type {Pair[]} */
  #lasso = [];
  /** @type {Box} */
  #box = { left: 0, top: 0, right: 1, bottom: 1 };
  #home = memo(reliableFrame);
  #regions = memo(regionsOf);
  #widened = memo(holding);
  #camera = memo(cameraOf);
  #pixels = memo(project);
  #points;
  /** @type {(() => void)[]} */
  #listeners = [];

  /**
   * @param {import("../core/panel.js").Panel} panel
   * @param {{styling: Styling, fading: Fading, limits?: string, height?: number, label?: string}} options
   *   the view starts on the fading's cloud; `limits` names the setting that holds its pan and zoom
   */
  constructor(panel, { styling, fading, limits = "limits", height = 420, label = "Scores plot" }) {
    this.panel = panel;
    this.styling = styling;
    this.fading = fading;
    this.cloud = plottable(fading.cloud);
    this.#limitsName = limits;
    this.chart = new Chart(panel, { label, height, draw: (context) => this.#draw(context) });
    this.#points = new PointLayer(this.chart);
    this.el = this.chart.el;
    this.el.classList.add("wb-scatter");
    Object.assign(this.el, { tabIndex: 0, role: "application", ariaLabel: `${label}. ${KEYS}` });
    const settings = ["point_size", "opacity", "ellipses", "selection", "hover", "rotation"];
    panel.watch([limits, ...settings, "names", "class_ellipses", "hotelling"], this.chart.redraw);
    panel.follow(["tool"], () => (this.el.dataset.tool = panel.get("tool")));
    styling.watch(this.chart.redraw);
    fading.watch(this.chart.redraw);
    listenToGestures(this);
  }

  /**
   * Move the points. The transparency stays as it is until the fading gets the cloud too.
   * @param {Cloud} cloud
   * @param {Pair[] | null} home limits to rest at, in place of those of the reliable points
   */
  setCloud(cloud, home = null) {
    this.cloud = plottable(cloud);
    this.#fixedHome = home;
    this.chart.redraw();
  }

  /** @param {() => void} listener called after each drawing */
  onDraw(listener) {
    this.#listeners.push(listener);
  }

  /** @returns {Pair[]} */
  get limits() {
    const chosen = this.panel.get(this.#limitsName);
    if (chosen?.length === this.cloud.dims) return chosen;
    const assessment = this.panel.get("fade") ? this.fading.assessment : null;
    return this.#fixedHome ?? this.#widened(this.#home(this.cloud, assessment), this.regions);
  }

  /** The ellipses around the classes and around all samples, as far as they are asked for. */
  get regions() {
    const { panel, fading, styling } = this;
    const classes = panel.get("class_ellipses") && styling.colorLabel;
    return this.#regions(fading.cloud, fading.tau, styling.visible, classes, panel.get("hotelling"));
  }

  /** Go back to the first view. */
  reset() {
    this.setLimits(null);
    if (this.cloud.dims === 3) this.panel.set({ rotation: constants.ROTATION });
  }

  /** @param {Pair[] | null} limits null goes back to the first view */
  setLimits(limits) {
    this.panel.set({ [this.#limitsName]: limits });
  }

  /**
   * @param {number} factor below 1 zooms in
   * @param {Pair} about the pixel that stays still
   */
  zoom(factor, about = this.camera.origin) {
    const [dx, dy] = this.camera.origin.map((centre, i) => (centre - about[i]) * (1 - factor));
    this.setLimits(moved(this.camera, [dx, dy], factor));
  }

  /** @returns {Pair} */
  get rotation() {
    return this.panel.get("rotation") ?? constants.ROTATION;
  }

  get camera() {
    return this.#camera(this.#box, this.limits, this.rotation);
  }

  /** Each sample's x and y in CSS pixels; NaN if it is not on show. */
  get pixels() {
    return this.#pixels(this.cloud, this.camera, this.styling.visible);
  }

  /**
   * @param {number} row
   * @returns {Pair}
   */
  pixelOf(row) {
    return [this.pixels[2 * row], this.pixels[2 * row + 1]];
  }

  /** @param {Pair[]} path */
  showLasso(path) {
    this.#lasso = path;
    this.chart.redraw();
  }

  /** @param {number | null} row the sample to show a tooltip for */
  describe(row) {
    if (row === null) return this.chart.hideTip();
    const { samples, colorLabel, markerLabel } = this.styling;
    const labels = [...new Set([colorLabel, markerLabel, ...samples.labels])]
      .flatMap((label) => (label && label.name !== "sample" ? [label] : []))
      .slice(0, MOST_TIP_LABELS);
    const { dims, scores, cov, titles } = this.cloud;
    /** @type {[string, string][]} */
    const rows = labels.map((label) => [label.title, labelText(label, row)]);
    titles.forEach((title, axis) => {
      if (axis === 0 && this.cloud.names) return;
      const variance = cov?.[(row * dims + axis) * dims + axis];
      const error = variance ? ` ± ${formatNumber(Math.sqrt(variance), 2)}` : "";
      rows.push([title, formatNumber(scores[row * dims + axis]) + error]);
    });
    if (this.fading.available) rows.push(["Faded by", `${Math.round(100 * this.fading.tau[row])}%`]);
    this.chart.showTip(this.pixelOf(row), sampleName(samples, row), rows);
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    const { chart, panel, styling, fading, limits } = this;
    /** @type {Axis[]} */
    const [x, y] = limits.map((domain, axis) => ({ domain, title: this.cloud.titles[axis] }));
    [x.names, x.positions] = [this.cloud.names, this.cloud.positions];
    const flat = this.cloud.dims < 3;
    const whole = { left: 0, top: 0, right: chart.width, bottom: chart.height };
    const { left, top, right, bottom } = flat ? layOutAxes(context, chart, x, y) : whole;
    const box = { left, top, right, bottom };
    if (JSON.stringify(box) !== JSON.stringify(this.#box)) this.#box = box;

    const { colors, shapes } = styling;
    const points = { pixels: this.pixels, colors, shapes, order: fading.order };
    this.#points.draw(context, points, fading.tau);
    if (flat) drawAxes(context, chart, x, y);
    else drawCube(context, this.camera, this.rotation, this.cloud.titles, panel.theme);
    if (flat) this.#drawStrays(context);
    clip(context, box);
    this.#drawRegions(context);
    this.#drawEllipses(context);
    this.el.dataset.names = JSON.stringify(panel.get("names") ? drawNames(context, this) : []);
    this.#drawPointer(context);
    this.el.dataset.camera = JSON.stringify(this.camera);
    for (const listener of this.#listeners) listener();
  }

  /**
   * Point from the frame to each of a few samples that lie beyond it.
   * @param {CanvasRenderingContext2D} context
   */
  #drawStrays(context) {
    const { pixels, styling, fading: { tau } } = this;
    const { visible } = styling;
    const rows = [];
    for (let row = 0; row < tau.length && rows.length <= constants.MOST_STRAYS; row++) {
      if (Number.isNaN(pixels[2 * row]) && visible[row] && tau[row] <= constants.INVISIBLE) rows.push(row);
    }
    context.lineWidth = 1.6;
    for (const row of rows.length > constants.MOST_STRAYS ? [] : rows) {
      const scores = this.cloud.scores.subarray(2 * row, 2 * row + 2);
      context.globalAlpha = 1 - 0.7 * tau[row];
      stroke(context, styling.colorOf(row), ...chevron(this.camera, scores));
    }
    Object.assign(context, { lineWidth: 1, globalAlpha: 1 });
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawRegions(context) {
    const { camera, styling, panel } = this;
    const regions = this.#fixedHome ? [] : this.regions; // not while the points glide
    context.save();
    context.lineWidth = 1.4;
    for (const { code, centre, shape } of regions) {
      const pixel = [camera.across, camera.down].map((direction, i) =>
        centre.reduce((sum, score, axis) => sum + (score - camera.middle[axis]) * direction[axis], camera.origin[i]),
      );
      traceShape(context, shape, 1, camera, pixel);
      context.setLineDash(code === null ? [6, 4] : []);
      context.strokeStyle = code === null ? panel.theme.muted : styling.classColor(code);
      context.stroke();
    }
    context.restore();
    this.el.dataset.regions = String(regions.length);
  }

  /** The selected samples, if they are few enough to be marked one by one. */
  get #marked() {
    /** @type {number[]} */
    const selection = this.panel.get("selection");
    return selection.length > constants.MOST_MARKED ? [] : selection;
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawEllipses(context) {
    const { panel, cloud, camera, pixels } = this;
    const mode = cloud.cov ? panel.get("ellipses") : "none";
    const { tau } = this.fading;
    let drawn = 0;
    /** @type {(rows: number[], strength: (row: number) => number, fill?: number) => void} */
    const outline = (rows, strength, fill) => {
      const inView = rows.filter((row) => strength(row) > 0 && !Number.isNaN(pixels[2 * row]));
      for (const row of thinned(inView, constants.MOST_ELLIPSES)) {
        traceEllipse(context, cloud, camera, row, [pixels[2 * row], pixels[2 * row + 1]]);
        context.strokeStyle = context.fillStyle = this.styling.colorOf(row);
        context.globalAlpha = strength(row);
        context.stroke();
        drawn++;
        if (!fill) continue;
        context.globalAlpha = fill;
        context.fill();
      }
    };
    if (mode === "all") outline([...tau.keys()], (row) => 0.4 * (1 - tau[row]));
    if (mode === "all" || mode === "selected") outline(this.#marked, (row) => 0.9 - 0.6 * tau[row]);
    if (mode !== "none" && panel.get("hover") !== null) outline([panel.get("hover")], () => 1, 0.12);
    context.globalAlpha = 1;
    this.el.dataset.ellipses = String(drawn);
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawPointer(context) {
    const { theme } = this.panel;
    const hover = this.panel.get("hover");
    context.lineWidth = 1.5;
    for (const row of hover === null ? this.#marked : [...this.#marked, hover]) {
      context.beginPath();
      context.arc(...this.pixelOf(row), this.panel.get("point_size") / 2 + 3, 0, 2 * Math.PI);
      context.strokeStyle = row === hover ? theme.ink : this.styling.colorOf(row);
      context.stroke();
    }
    if (!this.#lasso.length) return;
    context.setLineDash([5, 4]);
    stroke(context, theme.accent, ...this.#lasso, this.#lasso[0]);
    Object.assign(context, { fillStyle: theme.accent, globalAlpha: 0.08 });
    context.fill("evenodd");
  }
}
