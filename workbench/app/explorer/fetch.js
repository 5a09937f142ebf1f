// A button that asks the kernel for a parcel, then downloads or copies it.

/** @param {{ model: any, el: HTMLElement }} view */
function render({ model, el }) {
  const button = document.createElement("button");
  button.className = "jupyter-button wb-transfer";
  el.append(button);
  // Only the view that was clicked takes the parcel.
  let awaited = 0;

  function show(text = model.get("label")) {
    button.textContent = text;
    button.disabled = awaited > 0;
  }

  async function receive() {
    const { request, name, bytes, text } = model.get("parcel");
    if (!awaited || request !== awaited) return;
    awaited = 0;
    show();
    if (bytes) {
      const href = URL.createObjectURL(new Blob([bytes]));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 10_000);
    } else if (text) {
      // Browsers may refuse the clipboard; the text is on the page as well.
      const copied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
      show(copied ? "Copied" : "Shown below");
      setTimeout(() => show(), 1500);
    }
  }

  button.onclick = () => {
    awaited = model.get("requests") + 1;
    show();
    model.set("requests", awaited);
    model.save_changes();
  };
  model.on("change:parcel", receive);
  show();
  return () => model.off("change:parcel", receive);
}

export default { render };
