// A file picker that sends one piece at a time, each after the kernel has the one before.

const PIECE_BYTES = 4_000_000;

/** @param {{ model: any, el: HTMLElement }} view */
function render({ model, el }) {
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const button = document.createElement("button");
  button.className = "jupyter-button wb-transfer";
  input.setAttribute("aria-label", model.get("label"));
  el.append(button, input);

  /** @type {() => void} */
  let acknowledge = () => {};
  const onReceived = () => acknowledge();
  const showLabel = () => (button.textContent = model.get("label"));
  model.on("change:received", onReceived);
  showLabel();

  button.onclick = () => input.click();
  input.onchange = async () => {
    const file = input.files?.[0];
    if (!file) return;
    // Of a file that is too large, only the name and size go, for the kernel to refuse.
    const end = file.size > model.get("limit") ? 0 : file.size;
    button.disabled = true;
    try {
      for (let start = 0; start === 0 || start < end; start += PIECE_BYTES) {
        button.textContent = `${Math.round((100 * start) / (end || 1))}%`;
        const piece = await file.slice(start, Math.min(start + PIECE_BYTES, end)).arrayBuffer();
        await new Promise((resolve) => {
          acknowledge = () => resolve(null);
          const { name, size } = file;
          model.set("piece", { name, size, start, bytes: new DataView(piece), serial: Math.random() });
          model.save_changes();
        });
      }
    } finally {
      input.value = "";
      button.disabled = false;
      showLabel();
    }
  };
  return () => model.off("change:received", onReceived);
}

export default { render };
