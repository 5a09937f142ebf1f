// A folded list of names to tick, with a search for long ones.

const MOST_SHOWN = 300;

/** @param {string} tag @param {object} [properties] @returns {any} */
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** @param {{ model: any, el: HTMLElement }} view */
function render({ model, el }) {
  const details = make("details", { className: "wb-x-ticks mathjax_ignore tex2jax_ignore" });
  const summary = make("summary");
  const search = make("input", { type: "search", placeholder: "Find", ariaLabel: "Find a feature" });
  const list = make("div");
  details.append(summary, search, list);
  el.append(details);
  /** @type {Map<number, HTMLInputElement>} */
  const boxes = new Map();

  function tick() {
    const off = new Set(model.get("off"));
    const count = model.get("names").length;
    summary.textContent = `Features: ${count - off.size} of ${count}`;
    for (const [place, box] of boxes) box.checked = !off.has(place);
  }

  function fill() {
    const wanted = search.value.toLowerCase();
    boxes.clear();
    list.replaceChildren();
    for (const [place, name] of model.get("names").entries()) {
      if (!name.toLowerCase().includes(wanted)) continue;
      if (boxes.size === MOST_SHOWN) {
        list.append("Type in Find to see the others.");
        break;
      }
      const box = make("input", { type: "checkbox" });
      box.onchange = () => {
        const others = model.get("off").filter((/** @type {number} */ each) => each !== place);
        model.set("off", box.checked ? others : [...others, place]);
        model.save_changes();
      };
      boxes.set(place, box);
      list.appendChild(make("label", { title: name })).append(box, name);
    }
    tick();
  }

  search.oninput = fill;
  model.on("change:names", fill);
  model.on("change:off", tick);
  fill();
  return () => {
    model.off("change:names", fill);
    model.off("change:off", tick);
  };
}

export default { render };
