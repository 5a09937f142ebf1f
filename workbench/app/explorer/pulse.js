// Says when Python does not answer. Nothing else could: every other message comes from Python.

const PATIENCE_MS = 4000;
const ACTS = ["pointerdown", "keydown", "change", "drop"];

/** @param {{ model: any, el: HTMLElement }} view */
function render({ model, el }) {
  el.className += " wb-x-gone";
  el.setAttribute("role", "alert");
  let timer = 0;

  /** @param {boolean} gone */
  function show(gone) {
    el.textContent = gone
      ? "Python is not answering, so the plot may not match the controls. It is busy or has " +
        "stopped. If it has stopped, start it again and reload this page or run the cell."
      : "";
  }

  /** @param {Event} event */
  function ask(event) {
    if (timer || !el.closest(".wb-explorer")?.contains(/** @type {Node} */ (event.target))) return;
    timer = setTimeout(() => show(true), PATIENCE_MS);
    model.set("asked", Math.random());
    model.save_changes();
  }

  function answered() {
    clearTimeout(timer);
    timer = 0;
    show(false);
  }

  for (const act of ACTS) document.addEventListener(act, ask, true);
  model.on("change:answered", answered);
  return () => {
    for (const act of ACTS) document.removeEventListener(act, ask, true);
    model.off("change:answered", answered);
  };
}

export default { render };
