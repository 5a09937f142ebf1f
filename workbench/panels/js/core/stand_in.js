// A widget's model for a page that has no kernel: the report, and the panels' tests.

/**
 * @param {string} json a panel's snapshot, with each array's `view` in base 64
 * @returns {Model & {listeners: Map<string, Set<() => void>>}}
 */
function standInModel(json) {
  const state = new Map(Object.entries(JSON.parse(json, withBytes)));
  /** @type {Map<string, Set<() => void>>} */
  const listeners = new Map();
  return {
    listeners,
    get: (name) => state.get(name),
    set(name, value) {
      state.set(name, value);
      for (const listener of [...(listeners.get(`change:${name}`) ?? [])]) listener();
    },
    on: (event, listener) => listeners.set(event, new Set(listeners.get(event)).add(listener)),
    off: (event, listener) => listeners.get(event)?.delete(listener),
    save_changes() {},
  };
}

/**
 * Revive an array's bytes while JSON is parsed.
 * @param {string} _key
 * @param {any} value
 */
function withBytes(_key, value) {
  if (typeof value?.view !== "string" || !Array.isArray(value.shape)) return value;
  const text = atob(value.view);
  const view = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) view[i] = text.charCodeAt(i);
  return { ...value, view };
}

/**
 * Draw each panel of the page. Its element keeps the `model`, and `close` to take it down.
 * @param {Record<string, any>} modules
 */
export function mountPanels(modules) {
  for (const el of document.querySelectorAll("[data-panel]")) {
    const model = standInModel(el.textContent ?? "");
    const { render } = modules[`panels/${el.getAttribute("data-panel")}.js`];
    el.replaceChildren();
    Object.assign(el, { model, close: render({ model, el }) });
  }
}
