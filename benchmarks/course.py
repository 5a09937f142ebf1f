"""Run the notebooks on one thread, and report each one's time and peak memory (Linux).

python benchmarks/course.py             measure all
python benchmarks/course.py --write 02  measure lesson 2, and store its new outputs
"""

import argparse
import base64
import io
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from course_support import NOTEBOOKS, kernel_environment

USAGE = """import pathlib, time
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(time.process_time(), int(peak) * 1024 / 1e6)"""


def run(notebook: nbformat.NotebookNode) -> tuple[float, float]:
    """Execute a notebook in an empty folder; return its kernel's CPU seconds and peak megabytes."""
    notebook.cells.append(nbformat.v4.new_code_cell(USAGE))
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, record_timing=False, store_widget_state=False)
        client.coalesce_streams = True
        client.execute(cwd=folder, env=kernel_environment(Path(folder)))
    seconds, megabytes = notebook.cells.pop().outputs[0].text.split()
    return float(seconds), float(megabytes)


def make_static(notebook: nbformat.NotebookNode) -> None:
    """Leave each panel's picture in its place, and keep the pictures small."""
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            formats = output.get("data", {})
            # With no kernel behind it, JupyterLab would show an error in place of the picture.
            formats.pop("application/vnd.jupyter.widget-view+json", None)
            if "image/png" in formats:
                picture = Image.open(io.BytesIO(base64.b64decode(formats["image/png"])))
                small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
                small.save(buffer := io.BytesIO(), "png", optimize=True)
                formats["image/png"] = base64.b64encode(buffer.getvalue()).decode("ascii")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="how the notebooks' names begin; all by default")
    parser.add_argument("--write", action="store_true", help="store the new outputs")
    options = parser.parse_args()
    print(f"{'Notebook':<44}{'CPU s':>7}{'Wall s':>8}{'Peak MB':>9}{'File kB':>9}")
    for path in NOTEBOOKS:
        if not path.name.startswith(tuple(options.names or [""])):
            continue
        notebook, start = nbformat.read(path, 4), time.monotonic()
        seconds, megabytes = run(notebook)
        wall = time.monotonic() - start
        if options.write:
            make_static(notebook)
            nbformat.write(notebook, path)
        size = path.stat().st_size / 1e3
        print(f"{path.name:<44}{seconds:7.1f}{wall:8.1f}{megabytes:9.0f}{size:9.0f}", flush=True)


if __name__ == "__main__":
    main()
