// Numbers, dates and labels as text, and where to put an axis's ticks.

/**
 * @param {number} value
 * @param {number} digits significant digits; those before the decimal point are always kept
 */
export function formatNumber(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  let text = String(size >= 10 ** digits ? Math.round(value) : rounded);
  if (size && (size < 1e-3 || size >= 1e6)) {
    const short = rounded.toExponential().replace("e+", "e");
    if (short.length < text.length) text = short;
  }
  return text.replaceAll("-", "−");
}

/** @param {number} milliseconds of wall-clock time since 1970 */
export function formatDate(milliseconds) {
  const text = new Date(milliseconds).toISOString().slice(0, 19).replace("T", " ");
  return text.replace(/( 00:00)?:00$/, "");
}

/**
 * @param {number} count
 * @param {string} noun in the singular
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * One sample's value of a label.
 * @param {Label} label
 * @param {number} row
 */
export function labelText(label, row) {
  if (label.codes[row] < 0) return "–";
  if (!label.values) return label.classes[label.codes[row]];
  const value = label.values[row];
  if (label.kind === "date") return formatDate(value);
  return Number.isInteger(value) ? String(value) : formatNumber(value, 6);
}

/**
 * A numbered sample keeps its name too, as in `sample_names` of data/labels.py.
 * @param {Samples} samples
 * @param {number} row
 */
export function shortName({ labels }, row) {
  const text = labelText(labels[labels.length - 1], row);
  const own = /^\d+$/.test(text) && labels.find(({ name }) => name === "name");
  return own && own.codes[row] >= 0 ? `${labelText(own, row)} #${text}` : text;
}

/**
 * @param {Samples} samples
 * @param {number} row
 */
export function sampleName(samples, row) {
  const text = shortName(samples, row);
  return /^\d+$/.test(text) ? `Sample ${text}` : text;
}

/**
 * Drop the words that all names start with, if cutting their ends would leave little else.
 * @param {string[]} names
 * @param {number} room in letters
 */
export function distinctive(names, room) {
  if (names.length < 2 || names.every((name) => name.length <= room)) return names;
  let shared = names[0];
  for (const name of names) while (!name.startsWith(shared)) shared = shared.slice(0, -1);
  const start = shared.replace(/[^ _-]*$/, "").length;
  return start > 0.7 * room ? names.map((name) => `…${name.slice(start)}`) : names;
}

/**
 * Round values within a domain.
 * @param {Pair} domain
 * @param {number} about how many are wanted
 * @returns {{value: number, text: string}[]}
 */
export function ticks(domain, about) {
  const [low, high] = [Math.min(...domain), Math.max(...domain)];
  const rough = (high - low) / Math.max(about, 3);
  if (!(rough > 0 && rough < Infinity)) return [];
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * 1.45 * decade >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  if (count < 2 && about < 6) return ticks(domain, 6); // one tick gives no scale
  const values = Array.from({ length: count }, (_, i) => (first + i) * step);
  return values.map((value) => ({ value, text: formatNumber(value, 14) }));
}

/**
 * Ticks for an axis that is measured in decades.
 * @param {Pair} domain
 * @param {number} about
 */
export function logTicks([low, high], about) {
  const decades = ticks([low, high], about).filter(({ value }) => Number.isInteger(value));
  if (decades.length > 1) {
    return decades.map(({ value }) => ({ value, text: formatNumber(10 ** value) }));
  }
  const steps = [0, 1, 2].flatMap((up) => [1, 2, 5].map((k) => k * 10 ** (Math.floor(low) + up)));
  const inside = steps.filter((step) => step >= 10 ** low && step <= 10 ** high);
  if (inside.length > 2) return inside.map((step) => ({ value: Math.log10(step), text: formatNumber(step) }));
  const plain = ticks([10 ** low, 10 ** high], about);
  return plain.map(({ value, text }) => ({ value: Math.log10(value), text }));
}

/**
 * The least and the greatest of the finite values; [Infinity, -Infinity] if there are none.
 * @param {Numbers} values
 * @returns {Pair}
 */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (let i = 0; i < values.length; i++) {
    if (!Number.isFinite(values[i])) continue;
    if (values[i] < low) low = values[i];
    if (values[i] > high) high = values[i];
  }
  return [low, high];
}

/**
 * Widen a range by a share of itself at each end; an empty or a single value gets some room too.
 * @param {Pair} range
 * @param {number} share
 * @returns {Pair}
 */
export function padded([low, high], share) {
  if (low > high) return [-1, 1];
  const margin = high > low ? share * (high - low) : Math.abs(low) || 1;
  return [low - margin, high + margin];
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
