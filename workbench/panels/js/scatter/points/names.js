// The samples' names beside their points, as many as fit.

import { write } from "../../charts/chart.js";
import { constants } from "../../core/constants.js";
import { shortName } from "../../core/format.js";

const [LINE, WIDEST] = [12, 130];

/**
 * Name the selected samples, or else all; the outermost first, since they raise the questions.
 * @param {CanvasRenderingContext2D} context
 * @param {import("../scatter.js").ScatterView} view
 * @returns {string[]} the names that found room
 */
export function drawNames(context, { panel, pixels, camera, styling, fading: { tau } }) {
  /** @type {number[]} */
  const selection = panel.get("selection");
  const rows = (selection.length ? selection : [...tau.keys()]).filter(
    (row) => tau[row] <= constants.INVISIBLE && !Number.isNaN(pixels[2 * row]),
  );
  /** @type {(row: number) => number} */
  const distance = (row) => (pixels[2 * row] - camera.origin[0]) ** 2 + (pixels[2 * row + 1] - camera.origin[1]) ** 2;
  const nearest = Float64Array.from(rows, distance).sort().at(-constants.MOST_NAMES) ?? 0;
  const outermost = rows.filter((row) => distance(row) >= nearest).sort((a, b) => distance(b) - distance(a));
  const gap = panel.get("point_size") / 2 + 3;
  /** @type {{text: string, left: number, right: number, y: number}[]} */
  const written = [];
  for (const row of outermost.slice(0, constants.MOST_NAMES)) {
    const [text, x, y] = [shortName(styling.samples, row), pixels[2 * row], pixels[2 * row + 1]];
    const width = Math.min(context.measureText(text).width, WIDEST);
    const left = x + gap + width > camera.right ? x - gap - width : x + gap;
    if (written.some((other) => Math.abs(other.y - y) < LINE && left < other.right + 2 && other.left < left + width + 2)) continue;
    written.push({ text, left, right: left + width, y });
    context.globalAlpha = 1 - 0.7 * tau[row];
    write(context, text, [left, y], { color: panel.theme.ink, align: "left", room: WIDEST });
  }
  context.globalAlpha = 1;
  return written.map(({ text }) => text);
}
