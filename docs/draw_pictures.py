"""Draw the picture at the top of each page, by running the page's first example.

``python docs/draw_pictures.py`` draws them all, and ``python docs/draw_pictures.py pca mcr`` only
those. It needs Chromium: each example runs in JupyterLab, and its picture is what the cell shows.
"""

import contextlib
import io
import re
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageChops, ImageOps

from workbench.plot.drawing.style import png

PROJECT = Path(__file__).resolve().parent.parent
sys.path.append(str(PROJECT / "tests"))
from browser_support import chromium, jupyterlab, new_page  # noqa: E402
from docs_support import PAGES, opening  # noqa: E402

README = PAGES[0]


def in_notebook(lab, code: str) -> Image.Image:
    """Return the last output of a cell."""
    lab.run(code)
    output = lab.page.locator(".jp-Cell.jp-mod-active .jp-OutputArea-output").last
    if "wb.panels." in code or "wb.explore" in code:
        output.locator(".wb-panel[data-painted]").first.wait_for(timeout=90_000)
    lab.page.wait_for_timeout(1500)
    return Image.open(io.BytesIO(output.screenshot()))


def top_of_report(browser, file: Path) -> Image.Image:
    with new_page(browser, width=1000, height=812) as page:
        page.goto(file.as_uri())
        page.locator(".wb-panel[data-painted]").first.wait_for()
        return Image.open(io.BytesIO(page.screenshot()))


def in_two_rows(code: str) -> Image.Image:
    """Return the README's four ``figures`` in two rows, each under its heading."""
    exec(code, names := {})
    width, height, gap, dpi = 660, 370, 24, 120
    sheet = Image.new("RGB", (2 * width + gap, 2 * height + gap), "white")
    for place, (heading, figure) in enumerate(names["figures"].items()):
        figure.set_size_inches(width / dpi, height / dpi)
        figure.suptitle(heading, x=0.02, ha="left", size=12, weight="bold")
        corner = place % 2 * (width + gap), place // 2 * (height + gap)
        sheet.paste(Image.open(io.BytesIO(png(figure, dpi=dpi))), corner)
    return sheet


def save(picture: Image.Image, path: Path) -> None:
    """Trim the white margin, and write a small PNG with a palette."""
    picture = picture.convert("RGB")
    picture = ImageOps.expand(picture.crop(ImageChops.invert(picture).getbbox()), 10, "white")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1000).save(path, optimize=True)
    print(f"{path.name}: {picture.width} × {picture.height}, {path.stat().st_size // 1000} kB")


def main(wanted: list[str]) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        chromium() as browser,
        jupyterlab(browser, Path(folder), width=1400, height=2200) as lab,
    ):
        lab.run("%matplotlib inline")  # so that a figure's size does not depend on earlier pages
        for page in filter(opening, PAGES):
            path, code = opening(page)
            if wanted and path.stem not in wanted:
                continue
            if page == README:
                save(in_two_rows(code), path)
            elif report := re.search(r'wb\.report\(.*"(.+\.html)"', code):
                lab.run(code)
                save(top_of_report(browser, Path(folder, report[1])), path)
            else:
                save(in_notebook(lab, code), path)
                lab.command("notebook:delete-cell")


if __name__ == "__main__":
    main(sys.argv[1:])
