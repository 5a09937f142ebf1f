// Moves a scatter view's points smoothly to new places.

import { plottable } from "./cloud.js";

const MILLISECONDS = 260;

/**
 * Return a function that takes the view to a new cloud of the same samples. The scale may change
 * a hundredfold on the way, so it is each point's place in the frame that moves evenly.
 * @param {import("./scatter.js").ScatterView} view
 * @returns {(cloud: Cloud, options?: {atOnce?: boolean}) => void}
 */
export function glider(view) {
  let request = 0;
  view.panel.onClose(() => cancelAnimationFrame(request));
  return (target, { atOnce = false } = {}) => {
    cancelAnimationFrame(request);
    delete view.el.dataset.gliding;
    const [start, before] = [view.cloud, view.limits];
    if (!atOnce) view.setLimits(null);
    view.fading.setCloud(target);
    view.setCloud(target);
    const [end, after] = [plottable(target), view.limits];
    if (atOnce || start.dims !== end.dims || matchMedia("(prefers-reduced-motion: reduce)").matches) return;

    const began = performance.now();
    const step = () => {
      const time = (performance.now() - began) / MILLISECONDS;
      view.el.toggleAttribute("data-gliding", time < 1);
      if (time >= 1) return view.setCloud(target);
      const share = 1 - (1 - time) ** 2;
      /** @type {(from: number, to: number) => number} */
      const mix = (from, to) => from + share * (to - from);
      /** @type {Pair[]} */
      const limits = after.map(([low, high], i) => [mix(before[i][0], low), mix(before[i][1], high)]);
      const scores = end.scores.map((score, i) => {
        const axis = i % end.dims;
        const place = mix(within(before[axis], start.scores[i]), within(after[axis], score));
        return limits[axis][0] + place * (limits[axis][1] - limits[axis][0]);
      });
      view.setCloud({ ...end, scores }, limits);
      request = requestAnimationFrame(step);
    };
    step();
  };
}

/**
 * @param {Pair} limits
 * @param {number} value
 */
function within([low, high], value) {
  return (value - low) / (high - low);
}
