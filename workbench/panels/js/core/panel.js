// One rendered view of a widget: its settings, its listeners and its redraws.

import { constants } from "./constants.js";
import { h } from "./dom.js";
import { glossary } from "./terms.js";
import { readTheme } from "./theme.js";

/** @type {Record<string, any>} */
const TYPED_ARRAYS = {
  uint8: Uint8Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/**
 * Turn each `{view, dtype, shape}` in a tree into a flat typed array that has a `shape`.
 * @param {any} tree
 * @returns {any}
 */
export function decode(tree) {
  if (tree === null || typeof tree !== "object") return tree;
  if (Array.isArray(tree)) return tree.map(decode);
  if (ArrayBuffer.isView(tree.view)) {
    // A copy, because a message's buffers need not be aligned.
    const { buffer, byteOffset, byteLength } = tree.view;
    const array = new TYPED_ARRAYS[tree.dtype](buffer.slice(byteOffset, byteOffset + byteLength));
    return Object.assign(array, { shape: tree.shape });
  }
  return Object.fromEntries(Object.entries(tree).map(([key, value]) => [key, decode(value)]));
}

/**
 * Cache a computation until one of its inputs is another object or value.
 * @template {any[]} Inputs
 * @template Result
 * @param {(...inputs: Inputs) => Result} compute
 * @returns {(...inputs: Inputs) => Result}
 */
export function memo(compute) {
  /** @type {{inputs: Inputs, result: Result} | undefined} */
  let last;
  return (...inputs) => {
    const before = last?.inputs;
    if (!last || inputs.some((input, i) => !Object.is(input, before?.[i]))) {
      last = { inputs, result: compute(...inputs) };
    }
    return last.result;
  };
}

/**
 * A notebook takes arrows and letters for its own commands, and pulls the focus back to the cell on
 * any key. So it hears only its shortcuts, such as Ctrl+S and Shift+Enter.
 * @param {KeyboardEvent} event
 */
function keepFromNotebook(event) {
  const { key, ctrlKey, metaKey, altKey, shiftKey } = event;
  const shortcut = ctrlKey || metaKey || altKey || (shiftKey && key === "Enter");
  if (!shortcut || ["Control", "Meta", "Alt"].includes(key)) event.stopPropagation();
}

export class Panel {
  #model;
  #closing = new AbortController();
  /** @type {Map<string, any>} */
  #local = new Map();
  #localChanges = new EventTarget();
  /** @type {Set<() => void>} */
  #due = new Set();
  #frame = 0;
  /** @type {Map<string, {request: string, resolve: Function, reject: Function}>} */
  #waiting = new Map();

  /** @param {Model} model */
  constructor(model) {
    this.#model = model;
    Object.assign(constants, model.get("_constants"));
    this.root = h("div", { class: "wb-panel", onkeydown: keepFromNotebook });
    this.data = decode(model.get("data"));
    /** @type {{palette: string[], missing: string, ramp: string[], lifted: string[], diverging: string[]}} */
    this.colors = model.get("_colors");
    /** @type {boolean} */
    this.hasKernel = model.get("_has_kernel");
    /** @type {Theme} */
    this.theme = readTheme(this.root);
    this.watch(["reply"], () => this.#receive());
    // The stylesheet gives colours a 1 ms transition, so any change of theme announces itself.
    // JupyterLab's own switch often cuts the transition short.
    for (const ending of ["transitionend", "transitioncancel"]) {
      this.root.addEventListener(ending, (event) => {
        if (event.target === this.root) this.later(() => {});
      });
    }
    // JupyterLab skips the styles of cells far off screen, so those hear of it only on returning.
    const returning = new IntersectionObserver(() => this.later(() => {}));
    returning.observe(this.root);
    this.onClose(() => returning.disconnect());
    this.onClose(() => cancelAnimationFrame(this.#frame));
  }

  /**
   * Read a trait; or, if the widget has none of that name, a value local to this view.
   * @param {string} name
   */
  get(name) {
    const value = this.#model.get(name);
    return value === undefined ? (this.#local.get(name) ?? null) : value;
  }

  /** @param {Record<string, any>} changes traits, or values local to this view such as `hover` */
  set(changes) {
    let synced = false;
    for (const [name, value] of Object.entries(changes)) {
      if (this.#model.get(name) !== undefined) {
        this.#model.set(name, value);
        synced = true;
      } else if (this.get(name) !== value) {
        this.#local.set(name, value);
        this.#localChanges.dispatchEvent(new Event(name));
      }
    }
    if (synced) this.#model.save_changes();
  }

  /**
   * Call a listener whenever one of the named values changes, until the view closes.
   * @param {string[]} names
   * @param {() => void} listener
   */
  watch(names, listener) {
    for (const name of names) {
      const call = () => listener();
      this.#model.on(`change:${name}`, call);
      this.#localChanges.addEventListener(name, call, { signal: this.#closing.signal });
      this.onClose(() => this.#model.off(`change:${name}`, call));
    }
  }

  /**
   * Run an update now, and before the next paint whenever one of the named values has changed.
   * @param {string[]} names
   * @param {() => void} update
   */
  follow(names, update) {
    this.watch(names, () => this.later(update));
    update();
  }

  /**
   * Run a job before the next paint, once however often it is asked for.
   * @param {() => void} job
   */
  later(job) {
    if (this.#closing.signal.aborted) return;
    this.#due.add(job);
    this.root.dataset.busy = "";
    this.#frame ||= requestAnimationFrame(() => this.#paint());
  }

  /**
   * Call the widget's `answer_<kind>` method. Only the latest request of a kind is answered.
   * @param {string} kind
   * @param {Record<string, any>} parameters
   * @returns {Promise<any>}
   */
  ask(kind, parameters) {
    if (!this.hasKernel) return Promise.reject(new Error("This needs a running Python kernel."));
    return new Promise((resolve, reject) => {
      this.#waiting.set(kind, { request: JSON.stringify([kind, parameters]), resolve, reject });
      this.#receive();
    });
  }

  /** @param {() => void} release */
  onClose(release) {
    this.#closing.signal.addEventListener("abort", release);
  }

  close() {
    this.#closing.abort();
    this.root.remove();
  }

  #receive() {
    const reply = this.get("reply");
    for (const [kind, { request, resolve, reject }] of this.#waiting) {
      if (request !== reply.request) continue;
      this.#waiting.delete(kind);
      if ("error" in reply) reject(new Error(reply.error));
      else resolve(decode(reply.result));
    }
    const [next] = this.#waiting.values();
    if (next) this.set({ request: next.request });
  }

  #paint() {
    try {
      const theme = readTheme(this.root);
      if (JSON.stringify(theme) !== JSON.stringify(this.theme)) {
        this.theme = theme;
        this.set({ theme });
      }
      for (const job of this.#due) {
        this.#due.delete(job);
        job();
      }
    } finally {
      this.#frame = 0;
    }
    delete this.root.dataset.busy;
    this.root.dataset.painted = String(Number(this.root.dataset.painted ?? 0) + 1);
  }
}

/**
 * Make anywidget's `render` from a function that fills `panel.root`. New data builds it afresh.
 * @param {(panel: Panel) => void} build
 * @returns {(context: {model: Model, el: HTMLElement}) => () => void}
 */
export function definePanel(build) {
  return ({ model, el }) => {
    /** @type {Panel | undefined} */
    let panel;
    const open = () => {
      panel?.close();
      panel = new Panel(model);
      el.append(panel.root);
      build(panel);
      panel.root.append(glossary(panel.root));
    };
    model.on("change:data", open);
    open();
    return () => {
      model.off("change:data", open);
      panel?.close();
    };
  };
}
