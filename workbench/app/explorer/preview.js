// The first rows of a file as it was read, with a menu of roles over each column.

/** @param {string} tag @param {object} [properties] @returns {any} */
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** @param {{ model: any, el: HTMLElement }} view */
function render({ model, el }) {
  el.classList.add("wb-x-table", "mathjax_ignore", "tex2jax_ignore");

  function draw() {
    const table = make("table");
    const [menus, names] = [table.insertRow(), table.insertRow()];
    const columns = model.get("columns");
    const rows = (columns[0]?.cells ?? []).map(() => table.insertRow());
    for (const [place, { name, role, roles, cells }] of columns.entries()) {
      const menu = make("select", { ariaLabel: `Role of ${name}`, disabled: roles.length < 2 });
      for (const [key, text] of roles) menu.append(new Option(text, key, false, key === role));
      menu.onchange = () => {
        model.set("picked", { place, role: menu.value, serial: Math.random() });
        model.save_changes();
      };
      const className = `wb-x-is-${role}`;
      menus.appendChild(make("td", { className })).append(menu);
      names.append(make("th", { className, textContent: name }));
      for (const [at, textContent] of cells.entries()) rows[at].append(make("td", { className, textContent }));
    }
    const left = el.scrollLeft;
    el.replaceChildren(table);
    el.scrollLeft = left;
  }

  model.on("change:columns", draw);
  draw();
  return () => model.off("change:columns", draw);
}

export default { render };
