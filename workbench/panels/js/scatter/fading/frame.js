// The limits of a first view. This mirrors views/framing.py.

import { constants } from "../../core/constants.js";
import { extent, padded } from "../../core/format.js";

/**
 * The limits that hold what the default cut-offs leave plain to see, but for a few faded strays.
 * @param {Cloud} cloud
 * @param {import("./transparency.js").Assessment | null} assessment null frames every point
 */
export function reliableFrame(cloud, assessment) {
  if (!assessment) return frameOf(cloud, () => true);
  const { qualities, automatic } = assessment;
  const { EQUAL, FAINTEST_FRAMED } = constants;
  /** @param {number} limit */
  const upTo = (limit) => (/** @type {number} */ row) => qualities[row] <= limit * (1 + EQUAL);
  const faintest = automatic[0] ** (1 - FAINTEST_FRAMED) * automatic[1] ** FAINTEST_FRAMED;
  return frameOf(cloud, upTo(automatic[0]), upTo(faintest));
}

/**
 * The limits that hold every `wanted` sample, and the `welcome` ones but for a few far strays.
 * @param {Cloud} cloud
 * @param {(row: number) => boolean} wanted
 * @param {(row: number) => boolean} welcome true for the wanted ones too
 * @returns {Pair[]}
 */
function frameOf({ count, dims, scores }, wanted, welcome = wanted) {
  return Array.from({ length: dims }, (_, axis) => {
    const values = new Float64Array(count).map((_, row) => scores[row * dims + axis]);
    const ordered = values.filter((value, row) => welcome(row) && Number.isFinite(value)).sort();
    const strays = Math.floor(constants.STRAY_SHARE * ordered.length);
    const bulk = [ordered[strays], ordered[ordered.length - 1 - strays]];
    const [low, high] = extent([...bulk, ...extent(values.filter((_, row) => wanted(row)))]);
    const reach = constants.FRAME_REACH * (high - low);
    const near = ordered.filter((value) => value >= low - reach && value <= high + reach);
    return padded(extent(near), constants.FRAME_MARGIN);
  });
}
