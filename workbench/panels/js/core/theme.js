// The page's colours, as the stylesheet has resolved them for a panel.

/**
 * @param {string} color `#rrggbb`, or `rgb(...)` as computed styles give it
 * @returns {number[]} red, green and blue, from 0 to 255
 */
export function rgbOf(color) {
  if (color.startsWith("#")) return [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return (color.match(/[\d.]+/g) ?? []).slice(0, 3).map(Number);
}

/**
 * @param {HTMLElement} root
 * @returns {Theme}
 */
export function readTheme(root) {
  const style = getComputedStyle(root);
  const backgroundRgb = rgbOf(style.backgroundColor || "#ffffff");
  const inkRgb = rgbOf(style.color || "#24292f");
  const dark = inkRgb[1] > backgroundRgb[1];
  /** @param {number} share */
  const tint = (share) =>
    `rgb(${backgroundRgb.map((level, i) => Math.round(level + share * (inkRgb[i] - level)))})`;
  root.style.colorScheme = dark ? "dark" : "light";
  return {
    background: tint(0),
    backgroundRgb,
    ink: tint(0.9),
    inkRgb,
    muted: tint(0.68),
    rule: tint(0.14),
    accent: dark ? "#56b4e9" : "#0072b2",
    dark,
    fontFamily: style.fontFamily || "sans-serif",
  };
}
