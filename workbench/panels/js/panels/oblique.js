// A teaching panel: drag a point's error ellipse, and watch its projection slide along the line.

import { drawAxes, layOutAxes } from "../charts/axes.js";
import { Chart, clip, stroke, write } from "../charts/chart.js";
import { button, section, slider } from "../core/controls.js";
import { h, pointerIn } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { ellipseOf, errorsOf, heading, projectOntoLine } from "./oblique_geometry.js";
import { definePanel } from "../core/panel.js";

/** @typedef {import("./oblique_geometry.js").Toy} Toy */
/** @typedef {import("../core/panel.js").Panel} Panel */
/** @typedef {{name: string, at: Pair, moveTo: (place: Pair) => Partial<Toy>}} Grip */

const SETTINGS = ["x", "y", "sd_x", "sd_y", "correlation", "angle"];
const PRESETS = {
  Equal: { sd_x: 0.8, sd_y: 0.8, correlation: 0 },
  Unequal: { sd_x: 1.5, sd_y: 0.5, correlation: 0 },
  Correlated: { sd_x: 1, sd_y: 1, correlation: 0.9 },
};
/** How near a pointer must come to a grip, in pixels. */
const REACH = 16;

export const render = definePanel((panel) => {
  /** @type {Frame} */
  let frame;
  const chart = new Chart(panel, {
    label: "A point, its error ellipse, and its projections onto a line",
    height: 420,
    draw(context) {
      frame = squareAxes(context, chart);
      clip(context, frame);
      drawToy(context, panel, frame);
      const places = gripsOf(toyOf(panel)).map(({ name, at }) => [name, pixelOf(frame, at)]);
      chart.el.dataset.grips = JSON.stringify(Object.fromEntries(places));
    },
  });
  panel.watch(SETTINGS, chart.redraw);
  allowDragging(panel, chart.el, () => frame);
  const hint = "Drag the point, or a ring on the ellipse or the line. The dashed ellipse is the error ellipse, grown until it touches the line.";
  const plot = h("div", { class: "wb-plot" }, chart.el, h("p", { class: "wb-muted" }, hint));
  panel.root.append(h("div", { class: "wb-main wb-oblique" }, plot, sideBar(panel)));
});

/** @param {Panel} panel */
function toyOf(panel) {
  return /** @type {Toy} */ (Object.fromEntries(SETTINGS.map((name) => [name, panel.get(name)])));
}

/**
 * @param {Frame} frame
 * @param {Pair} place
 * @returns {Pair}
 */
function pixelOf(frame, [x, y]) {
  return [frame.x(x), frame.y(y)];
}

/**
 * What can be dragged, and the settings that follow from dropping it somewhere.
 * @param {Toy} toy
 * @returns {Grip[]}
 */
function gripsOf(toy) {
  const { major, minor, tilt } = ellipseOf(toy);
  /** @type {(name: string, length: number, other: number, radians: number) => Grip} */
  const axisEnd = (name, length, other, radians) => ({
    name,
    at: [toy.x + length * Math.cos(radians), toy.y + length * Math.sin(radians)],
    moveTo: ([x, y]) => errorsOf([x - toy.x, y - toy.y], other),
  });
  const [u, v] = heading((toy.angle * Math.PI) / 180);
  return [
    { name: "point", at: [toy.x, toy.y], moveTo: ([x, y]) => ({ x, y }) },
    axisEnd("major", major, minor, tilt),
    axisEnd("minor", minor, major, tilt + Math.PI / 2),
    {
      name: "line",
      at: [-2 * u, -2 * v],
      moveTo: ([x, y]) => ({ angle: (Math.atan(y / x) * 180) / Math.PI || 0 }),
    },
  ];
}

/**
 * @param {Panel} panel
 * @param {HTMLElement} surface
 * @param {() => Frame} frame
 */
function allowDragging(panel, surface, frame) {
  /** @type {Grip | undefined} */
  let held;
  /** @param {PointerEvent} event */
  const nearest = (event) => {
    const [x, y] = pointerIn(event, surface);
    /** @param {Grip} grip */
    const gap = ({ at }) => Math.hypot(frame().x(at[0]) - x, frame().y(at[1]) - y);
    return gripsOf(toyOf(panel))
      .filter((grip) => gap(grip) < REACH)
      .sort((first, second) => gap(first) - gap(second))[0];
  };
  surface.onpointerdown = (event) => {
    held = nearest(event);
    if (held) surface.setPointerCapture(event.pointerId);
  };
  // A finger scrolls the page unless it has taken a grip.
  surface.addEventListener("touchstart", (event) => held && event.preventDefault(), { passive: false });
  surface.onlostpointercapture = () => (held = undefined);
  surface.onpointermove = (event) => {
    if (!frame()) return;
    surface.style.cursor = held ? "grabbing" : nearest(event) ? "grab" : "";
    if (!held) return;
    const [x, y] = pointerIn(event, surface);
    const changes = Object.entries(held.moveTo([frame().xAt(x), frame().yAt(y)]));
    const allowed = changes.map(([name, value]) => {
      const [low, high] = panel.data.ranges[name];
      return [name, clamp(Number(value.toFixed(2)), low, high)];
    });
    panel.set(Object.fromEntries(allowed));
  };
}

/**
 * Axes of one scale, so that a right angle looks like one.
 * @param {CanvasRenderingContext2D} context
 * @param {Chart} chart
 */
function squareAxes(context, chart) {
  /** @type {(title: string, middle: number, span: number) => Axis} */
  const axis = (title, middle, span) => ({ title, domain: [middle - span / 2, middle + span / 2] });
  const box = layOutAxes(context, chart, axis("x", 1, 9), axis("y", 1.25, 7.5));
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  const unit = Math.min(width / 9, height / 7.5);
  return drawAxes(context, chart, axis("x", 1, width / unit), axis("y", 1.25, height / unit));
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Panel} panel
 * @param {Frame} frame
 */
function drawToy(context, panel, frame) {
  const toy = toyOf(panel);
  const { accent, background, ink, muted } = panel.theme;
  const [u, v] = heading((toy.angle * Math.PI) / 180);
  /** @type {(score: number, aside?: number) => Pair} */
  const onLine = (score, aside = 0) => pixelOf(frame, [score * u - aside * v, score * v + aside * u]);
  const [point, unit] = [pixelOf(frame, [toy.x, toy.y]), frame.x(1) - frame.x(0)];
  const { major, minor, tilt } = ellipseOf(toy);
  /** @param {number} size in standard deviations */
  const ellipse = (size) => {
    context.beginPath();
    context.ellipse(...point, size * major * unit, size * minor * unit, -tilt, 0, 2 * Math.PI);
  };
  const [plain, likely] = [projectOntoLine(toy, false), projectOntoLine(toy, true)];

  context.lineWidth = 1.5;
  stroke(context, muted, onLine(-50), onLine(50));
  context.fillStyle = context.strokeStyle = accent;
  ellipse(1);
  context.stroke();
  context.globalAlpha = 0.16;
  context.fill();
  Object.assign(context, { globalAlpha: 1, lineWidth: 1 });
  context.setLineDash([5, 4]);
  ellipse(Math.sqrt(Math.max(likely.chi2, 0)));
  context.stroke();
  context.setLineDash([]);

  context.lineWidth = 2;
  context.font = `600 12px ${panel.theme.fontFamily}`;
  const away = toy.y * u - toy.x * v > 0 ? -1 : 1;
  const crowded = Math.abs(plain.score - likely.score) * unit < 50;
  const methods = /** @type {const} */ ([
    ["PCA", plain, panel.colors.palette[4], crowded ? 52 : 26],
    ["MLPCA", likely, accent, 26],
  ]);
  for (const [name, { foot, score }, color, pixels] of methods) {
    const [x, y] = pixelOf(frame, foot);
    stroke(context, color, point, [x, y]);
    context.fillStyle = color;
    context.beginPath();
    if (name === "PCA") context.rect(x - 5, y - 5, 10, 10);
    else context.arc(x, y, 5, 0, 2 * Math.PI);
    context.fill();
    write(context, name, onLine(score, (away * pixels) / unit), { color });
  }
  for (const { name, at } of gripsOf(toy).reverse()) {
    context.beginPath();
    context.arc(...pixelOf(frame, at), 5.5, 0, 2 * Math.PI);
    context.fillStyle = name === "point" ? ink : background;
    context.strokeStyle = name === "point" || name === "line" ? ink : accent;
    context.fill();
    context.stroke();
  }
}

/** @param {Panel} panel */
function sideBar(panel) {
  /** @type {(name: string, text: string, step?: number) => HTMLElement} */
  const control = (name, text, step = 0.01) => {
    const [min, max] = panel.data.ranges[name];
    /** @param {number} value */
    const format = (value) => (name === "angle" ? `${Math.round(value)}°` : value.toFixed(2));
    return slider(panel, name, text, { min, max, step, format });
  };
  const presets = Object.entries(PRESETS).map(([name, errors]) =>
    button(name, () => panel.set(errors)),
  );
  const table = h("table", { "aria-label": "Projections" });
  /** @type {(tag: "th" | "td", name: string, cells: string[]) => HTMLElement} */
  const row = (tag, name, cells) =>
    h("tr", {}, h("th", {}, name), ...cells.map((text) => h(tag, {}, text)));
  panel.follow(SETTINGS, () => {
    const rows = ["PCA", "MLPCA"].map((name) => {
      const { score, sd, chi2 } = projectOntoLine(toyOf(panel), name === "MLPCA");
      return row("td", name, [score, sd, chi2].map((value) => value.toFixed(2)));
    });
    table.replaceChildren(row("th", "", ["Score", "sd", "χ²"]), ...rows);
  });
  return h(
    "div",
    { class: "wb-side" },
    section(
      "Errors",
      h("div", { class: "wb-row" }, ...presets),
      control("sd_x", "sd of x"),
      control("sd_y", "sd of y"),
      control("correlation", "Correlation"),
    ),
    section("Point and line", control("x", "x"), control("y", "y"), control("angle", "Angle", 1)),
    section("Projections", table),
  );
}
