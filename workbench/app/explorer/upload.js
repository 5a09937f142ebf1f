// Picked or dropped files, sent one piece at a time, each after the kernel has the one before.

const PIECE_BYTES = 4_000_000;

/** The files of a dropped entry. Like `read`, it takes no folder inside a folder.
 * @param {any} entry
 * @returns {Promise<File[]>} */
async function filesOf(entry) {
  if (entry.isFile) return [await new Promise((done, fail) => entry.file(done, fail))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!batch.length) return files;
    for (const inner of batch) if (inner.isFile) files.push(...(await filesOf(inner)));
  }
}

/** @param {{ model: any, el: HTMLElement }} view */
function render({ model, el }) {
  const label = model.get("label");
  /** @type {() => void} */
  let acknowledge = () => {};
  const onReceived = () => acknowledge();
  model.on("change:received", onReceived);

  /** @param {string} text @param {boolean} folder */
  function picker(text, folder) {
    const input = document.createElement("input");
    Object.assign(input, { type: "file", hidden: true, multiple: true, webkitdirectory: folder });
    input.setAttribute("aria-label", text);
    input.onchange = async () => {
      await send([...(input.files ?? [])].filter((f) => f.webkitRelativePath.split("/").length < 3));
      input.value = "";
    };
    const made = document.createElement("button");
    Object.assign(made, { className: "jupyter-button wb-transfer", textContent: text });
    made.onclick = () => input.click();
    el.append(made, input);
    return made;
  }

  if (model.get("zone")) {
    el.classList.add("wb-x-zone");
    el.append(Object.assign(document.createElement("p"), { textContent: label }));
  }
  const caption = model.get("zone") ? "Choose files" : label;
  const button = picker(caption, false);
  if (model.get("zone")) picker("Choose a folder", true);

  /** @param {File[]} files */
  async function send(files) {
    if (button.disabled) return;
    const total = files.reduce((sum, file) => sum + file.size, 0);
    // Of too large an upload only the size goes, for the kernel to refuse.
    const refused = total > model.get("limit");
    let sent = 0;
    button.disabled = true;
    try {
      for (const [place, file] of (refused ? files.slice(0, 1) : files).entries()) {
        const { name, size } = file;
        const end = refused ? 0 : size;
        for (let start = 0; start === 0 || start < end; start += PIECE_BYTES) {
          button.textContent = `${Math.round((100 * sent) / (total || 1))}%`;
          const bytes = new DataView(await file.slice(start, Math.min(start + PIECE_BYTES, end)).arrayBuffer());
          const more = place < files.length - 1;
          await new Promise((resolve) => {
            acknowledge = () => resolve(null);
            model.set("piece", { name, size, place, start, bytes, total, more, serial: Math.random() });
            model.save_changes();
          });
          sent += bytes.byteLength;
        }
      }
    } finally {
      button.disabled = false;
      button.textContent = caption;
    }
  }

  el.ondragover = (event) => {
    event.preventDefault();
    event.stopPropagation();
    el.classList.add("wb-x-over");
  };
  el.ondragleave = () => el.classList.remove("wb-x-over");
  el.ondrop = async (event) => {
    event.preventDefault();
    event.stopPropagation();
    el.classList.remove("wb-x-over");
    const items = [...(event.dataTransfer?.items ?? [])].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesOf(entry) : [/** @type {File} */ (item.getAsFile())];
    });
    await send((await Promise.all(found)).flat());
  };
  return () => model.off("change:received", onReceived);
}

export default { render };
