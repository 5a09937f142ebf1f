// What the pointer and the keyboard do in a scatter view.

import { moved } from "./camera.js";
import { ARROWS, pointerIn } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { nearestRows, nextRow, rowsInside } from "./picking.js";

/** @typedef {import("./scatter.js").ScatterView} ScatterView */

const CLICK_SLACK = 4;
const DEGREES_PER_PIXEL = 0.45;
const KEY_PIXELS = 20;

/** @param {ScatterView} view */
export function listenToGestures(view) {
  const { el, panel } = view;
  /** @type {{path: Pair[], navigating: boolean, dragged: boolean} | null} */
  let press = null;

  /** @param {Pair} point */
  const rowsAt = (point) =>
    nearestRows(view.pixels, view.fading.tau, point, 1, panel.get("point_size") / 2 + 6);

  /** @type {(rows: number[], adding: boolean) => void} */
  const select = (rows, adding) =>
    panel.set({ selection: adding ? [...new Set([...panel.get("selection"), ...rows])] : rows });

  /** @type {(point: Pair, adding: boolean) => void} */
  const pick = (point, adding) => {
    if (panel.get("tool") === "nearest") {
      return select(nearestRows(view.pixels, view.fading.tau, point, panel.get("nearest")), adding);
    }
    const rows = rowsAt(point);
    /** @type {number[]} */
    const selection = panel.get("selection");
    if (!adding || !selection.includes(rows[0])) return select(rows, adding);
    panel.set({ selection: selection.filter((row) => row !== rows[0]) });
  };

  /** @type {(drag: Pair, sliding: boolean) => void} */
  const navigate = ([dx, dy], sliding) => {
    if (view.cloud.dims < 3 || sliding) return view.setLimits(moved(view.camera, [dx, dy], 1));
    const [azimuth, elevation] = view.rotation;
    const tilted = clamp(elevation + DEGREES_PER_PIXEL * dy, -90, 90);
    panel.set({ rotation: [(azimuth - DEGREES_PER_PIXEL * dx) % 360, tilted] });
  };

  /** @type {(row: number | null) => void} */
  const hover = (row) => {
    panel.set({ hover: row });
    view.describe(row);
  };

  const release = () => {
    press = null;
    view.showLasso([]);
  };

  el.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    const navigating = panel.get("tool") !== "lasso" || event.altKey || event.button === 1;
    press = { path: [pointerIn(event, el)], navigating, dragged: false };
    el.setPointerCapture(event.pointerId);
  });
  // JupyterLab would take a shift-click for a selection of cells, and move the focus away.
  el.addEventListener("mousedown", (event) => {
    event.preventDefault();
    event.stopPropagation();
    el.dataset.pointed = "";
    el.focus({ preventScroll: true });
  });
  el.addEventListener("pointermove", (event) => {
    const point = pointerIn(event, el);
    if (!press) return hover(rowsAt(point)[0] ?? null);
    const last = press.path[press.path.length - 1];
    /** @type {Pair} */
    const drag = [point[0] - last[0], point[1] - last[1]];
    if (!press.dragged && Math.hypot(...drag) < CLICK_SLACK) return;
    press.dragged = true;
    press.path.push(point);
    hover(null);
    if (press.navigating) navigate(drag, event.shiftKey);
    else view.showLasso(press.path);
  });
  el.addEventListener("pointerup", (event) => {
    if (press && !press.dragged) pick(press.path[0], event.shiftKey);
    else if (press && !press.navigating) {
      select(rowsInside(view.pixels, view.fading.tau, press.path), event.shiftKey);
    }
    release();
  });
  el.addEventListener("pointercancel", release);
  el.addEventListener("pointerleave", () => hover(null));
  el.addEventListener("blur", () => {
    delete el.dataset.pointed;
    hover(null);
  });
  el.addEventListener("dblclick", () => view.setLimits(null));
  el.addEventListener(
    "wheel",
    (event) => {
      // Someone who is only scrolling past the panel should not be caught by it.
      if (!event.ctrlKey && !el.matches(":focus") && panel.get("tool") !== "pan") return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      view.zoom(Math.exp(clamp(pixels, -120, 120) / 500), pointerIn(event, el));
      hover(null);
    },
    { passive: false },
  );
  el.addEventListener("keydown", (event) => {
    const { key, shiftKey } = event;
    const row = panel.get("hover");
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) navigate([KEY_PIXELS * ARROWS[key][0], KEY_PIXELS * ARROWS[key][1]], shiftKey);
    else if (key === "+" || key === "=") view.zoom(0.8);
    else if (key === "-") view.zoom(1.25);
    else if (key === "0") view.setLimits(null);
    else if (key === "Escape") select([], false);
    else if (key === "n") hover(nextRow(view.pixels, view.fading.tau, row, 1));
    else if (key === "p") hover(nextRow(view.pixels, view.fading.tau, row, -1));
    else if (key === " " && row !== null) pick(view.pixelOf(row), shiftKey);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}
