// Building elements. Strings always become text, never HTML.

/** In pixels: how far a click or a tap may slip, and how near to a point it must be. */
export const MOUSE_SLACK = 5;
export const FINGER_SLACK = 14;

/** @type {Record<string, Pair>} */
export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes a function, as in `onclick`, becomes a listener
 * @param {(Node | string | null | false | undefined)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * An icon that takes the text's colour.
 * @param {string} outline SVG path data, in a box of 16 by 16
 * @param {string} [fill] paints the shape instead of stroking it
 */
export function icon(outline, fill) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  const path = svg.appendChild(document.createElementNS(namespace, "path"));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("class", "wb-icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", outline);
  if (fill) Object.assign(path.style, { fill, stroke: "none" });
  return svg;
}

/**
 * Where a pointer is, in an element's own CSS pixels.
 * @param {MouseEvent | Touch} event
 * @param {Element} element
 * @returns {Pair}
 */
export function pointerIn(event, element) {
  const { left, top } = element.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/**
 * Follow what a pointer points at. A finger points by a tap, which lasts until the next.
 * @param {HTMLElement} element
 * @param {(point: Pair | null) => void} listener
 */
export function onPointing(element, listener) {
  element.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") listener(event.buttons ? null : pointerIn(event, element));
  });
  element.addEventListener("pointerleave", (event) => event.pointerType === "touch" || listener(null));
  element.addEventListener("pointercancel", () => listener(null));
  onTap(element, listener);
}

/**
 * Follow a press or a sideways drag. A finger that only scrolls past changes nothing.
 * @param {HTMLElement} element
 * @param {(point: Pair) => void} listener
 */
export function onScrubbing(element, listener) {
  let start = 0;
  element.addEventListener("pointerdown", (event) => {
    start = event.clientX;
    if (event.pointerType !== "touch" && event.buttons === 1) listener(pointerIn(event, element));
  });
  element.addEventListener("pointermove", (event) => {
    const meant = event.pointerType !== "touch" || Math.abs(event.clientX - start) > FINGER_SLACK;
    if (meant && event.buttons === 1) listener(pointerIn(event, element));
  });
  onTap(element, listener);
}

/**
 * A browser sends no click for a tap that closely follows a swipe, so this reads the pointer.
 * @param {HTMLElement} element
 * @param {(point: Pair) => void} listener
 */
function onTap(element, listener) {
  let [x, y] = [0, 0];
  element.addEventListener("pointerdown", (event) => ([x, y] = [event.clientX, event.clientY]));
  element.addEventListener("pointerup", (event) => {
    const still = Math.hypot(event.clientX - x, event.clientY - y) < FINGER_SLACK;
    if (event.pointerType === "touch" && still) listener(pointerIn(event, element));
  });
}
