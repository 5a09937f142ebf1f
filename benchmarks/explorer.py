"""How soon ``explore`` paints in JupyterLab: its first view, and after a changed setting."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browser_support import chromium, jupyterlab

CHANGES = {
    "st_louis": [("Normalise", "Unit area"), ("Rank", "6"), ("Method", "Pursuit: clusters")],
    "olive_oil": [("Scale", "Pareto"), ("Method", "Pursuit: clusters"), ("Search", "Stepwise")],
}
NEW_VIEW = "() => document.querySelector('.wb-x-view .wb-panel[data-painted]:not([data-old])')"
MARK_OLD = "() => document.querySelectorAll('.wb-panel').forEach((el) => (el.dataset.old = ''))"


def until_painted(lab, action, *arguments) -> float:
    lab.page.wait_for_timeout(1000)
    lab.page.evaluate(MARK_OLD)
    start = time.perf_counter()
    action(*arguments)
    lab.page.wait_for_function(NEW_VIEW)
    return time.perf_counter() - start


def change(lab, label: str, value: str) -> None:
    control = lab.page.get_by_label(label, exact=True)
    if value.isdigit():
        control.fill(value)
        control.press("Tab")
    else:
        control.select_option(label=value)


def measure(lab, name: str) -> None:
    lab.run(f"import workbench as wb\nds = wb.examples.load({name!r})")
    first = until_painted(lab, lab.run, "wb.explore(ds)")
    print(f"{name}: first view in a new kernel, imports included, {first:.2f} s")
    for label, value in CHANGES[name]:
        print(f"  {label} → {value}: {until_painted(lab, change, lab, label, value):.2f} s")
    lab.command("notebook:clear-all-cell-outputs")
    print(f"  opened again: {until_painted(lab, lab.run, 'wb.explore(ds)'):.2f} s")


if __name__ == "__main__":
    for example in CHANGES:
        with (
            tempfile.TemporaryDirectory() as folder,
            chromium() as browser,
            jupyterlab(browser, Path(folder)) as notebook,
        ):
            measure(notebook, example)
