// What the pointer and the keyboard do in a scatter view.

import { moved } from "./camera.js";
import { ARROWS, FINGER_SLACK, MOUSE_SLACK, onPointing, pointerIn } from "../core/dom.js";
import { clamp } from "../core/format.js";
import { nearestRows, nextRow, rowsInside } from "./picking.js";

/** @typedef {import("./scatter.js").ScatterView} ScatterView */

const DEGREES_PER_PIXEL = 0.45;
const KEY_PIXELS = 20;

/** @param {ScatterView} view */
export function listenToGestures(view) {
  const { el, panel } = view;
  /** @type {{path: Pair[], navigating: boolean, dragged: boolean} | null} */
  let press = null;
  let slack = MOUSE_SLACK;
  /** Whether the plot was clicked since the pointer came over it. */
  let engaged = false;
  /** @type {number[][]} The selections before the last two clicks. */
  let earlier = [];

  /** @param {Pair} point */
  const rowsAt = (point) =>
    nearestRows(view.pixels, view.fading.tau, point, 1, panel.get("point_size") / 2 + slack);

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
    if (!event.isPrimary) return release(); // a second finger starts a pinch
    slack = event.pointerType === "touch" ? FINGER_SLACK : MOUSE_SLACK;
    engaged = true;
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
    if (!press) return;
    const point = pointerIn(event, el);
    const last = press.path[press.path.length - 1];
    /** @type {Pair} */
    const drag = [point[0] - last[0], point[1] - last[1]];
    if (!press.dragged && Math.hypot(...drag) < slack) return;
    press.dragged = true;
    press.path.push(point);
    hover(null);
    if (press.navigating) navigate(drag, event.shiftKey);
    else view.showLasso(press.path);
  });
  el.addEventListener("pointerup", (event) => {
    if (press && !press.dragged) {
      earlier = [...earlier.slice(-1), panel.get("selection")];
      pick(press.path[0], event.shiftKey);
    } else if (press && !press.navigating) {
      const rows = rowsInside(view.pixels, view.fading.tau, press.path);
      // A finger that caught nothing was only swiping.
      if (rows.length || event.pointerType !== "touch") select(rows, event.shiftKey);
    }
    release();
  });
  el.addEventListener("pointercancel", release);
  el.addEventListener("pointerleave", () => (engaged = false));
  onPointing(el, (point) => hover(point && (rowsAt(point)[0] ?? null)));
  listenToPinches(view);
  el.addEventListener("blur", () => {
    delete el.dataset.pointed;
    hover(null);
  });
  el.addEventListener("dblclick", () => {
    if (earlier.length) select(earlier[0], false);
    view.reset();
  });
  el.addEventListener(
    "wheel",
    (event) => {
      // Someone who is only scrolling past the panel should not be caught by it.
      if (!event.ctrlKey && !engaged) return;
      event.preventDefault();
      event.stopPropagation();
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
    else if (key === "0") view.reset();
    else if (key === "Escape") select([], false);
    else if (key === "n") hover(nextRow(view.pixels, view.fading.tau, row, 1));
    else if (key === "p") hover(nextRow(view.pixels, view.fading.tau, row, -1));
    else if (key === " " && row !== null) pick(view.pixelOf(row), shiftKey);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}

/**
 * Two fingers zoom and pan. These are touch events, since only those can stop the page's scrolling.
 * @param {ScatterView} view
 */
function listenToPinches(view) {
  /** @type {{middle: Pair, gap: number} | null} */
  let last = null;
  /** @param {TouchEvent} event */
  const follow = (event) => {
    const before = last;
    last = null;
    if (event.targetTouches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [a, b] = [...event.targetTouches].map((touch) => pointerIn(touch, view.el));
    last = { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], gap: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
    if (!before || event.type !== "touchmove") return;
    view.setLimits(moved(view.camera, [last.middle[0] - before.middle[0], last.middle[1] - before.middle[1]], 1));
    view.zoom(before.gap / last.gap, last.middle);
  };
  view.el.addEventListener("touchstart", follow, { passive: false });
  view.el.addEventListener("touchmove", follow, { passive: false });
}
