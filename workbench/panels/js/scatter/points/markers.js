// Marker shapes, in the order of MARKERS in plot/drawing/style.py, as SVG paths in a box of 16 by 16.

export const SHAPES = [
  "M3 8a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
  "M8 1.2l6.2 10.6h-12.4z",
  "M3.6 3.6h8.8v8.8h-8.8z",
  "M8 1.8l6.2 6.2l-6.2 6.2l-6.2-6.2z",
  "M8 14.8l6.2-10.6h-12.4z",
  "M6 2.2h4v3.8h3.8v4h-3.8v3.8h-4v-3.8h-3.8v-4h3.8z",
  "M5.3 2.5l2.7 2.7l2.7-2.7l2.8 2.8l-2.7 2.7l2.7 2.7l-2.8 2.8l-2.7-2.7l-2.7 2.7l-2.8-2.8l2.7-2.7l-2.7-2.7z",
];
const CIRCLE_DIAMETER = 10;
const FAINTEST_COVERAGE = 12;

/**
 * The pixels that a marker covers, from its centre, and the share of each.
 * @typedef {{dx: number[], dy: number[], coverage: number[]}} Sprite
 */

/**
 * @param {string} shape
 * @param {number} diameter in device pixels
 */
export function markerSprite(shape, diameter) {
  return sprite(diameter, (context) => {
    context.scale(diameter / CIRCLE_DIAMETER, diameter / CIRCLE_DIAMETER);
    context.translate(-8, -8);
    context.fill(new Path2D(shape));
  });
}

/**
 * @param {number} diameter
 * @param {(context: OffscreenCanvasRenderingContext2D) => void} draw about the origin
 * @returns {Sprite}
 */
function sprite(diameter, draw) {
  const reach = Math.ceil(0.8 * diameter);
  const side = 2 * reach + 1;
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true })
  );
  context.translate(reach + 0.5, reach + 0.5);
  draw(context);
  const { data } = context.getImageData(0, 0, side, side);
  const covered = [...Array(side * side).keys()].filter((i) => data[4 * i + 3] > FAINTEST_COVERAGE);
  return {
    dx: covered.map((i) => (i % side) - reach),
    dy: covered.map((i) => Math.floor(i / side) - reach),
    coverage: covered.map((i) => data[4 * i + 3] / 255),
  };
}
