"""Images: the explorer on one that fits in memory, and maps of one that does not (Linux).

Each job has an interpreter of its own, so its time includes the imports and its memory the cube.
The ENVI file takes 4 GB in the temporary folder.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

import workbench as wb

BANDS, NOISE = 200, 0.02
LINES, PIXELS = 2500, 2000
_centres = np.random.default_rng(0).uniform(0, 1, (4, 3, 1))
PURE = np.exp(-(((np.linspace(0, 1, BANDS) - _centres) / 0.04) ** 2)).sum(axis=1) + 0.2


def line(number: int, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the amounts in one line of an image, and its spectra with counting noise."""
    rng = np.random.default_rng(number)
    amounts = rng.gamma(4, 0.25, (pixels, len(PURE)))
    truth = amounts @ PURE
    return amounts, truth + NOISE * np.sqrt(truth) * rng.standard_normal(truth.shape, "f4")


def explore(errors: str, folder: Path) -> str:
    cube = xr.DataArray(np.empty((256, 256, BANDS)), dims=("y", "x", "band"))
    for number in range(256):
        cube.values[number] = line(number, 256)[1]
    sd = {"one sd": lambda: NOISE, "by cell": lambda: NOISE * np.sqrt(cube)}
    image = wb.unfold(cube, sd=sd.get(errors, lambda: None)())
    if errors == "noise model":
        image = wb.with_errors(image, proportional=NOISE)
    start = time.process_time()
    result = wb.explore(image).result
    seconds, peak = time.process_time() - start, megabytes()
    wb.save(result, folder / "result.nc")
    size = (folder / "result.nc").stat().st_size / 1e6
    return f"{seconds:.1f} | {peak:,.0f} | {result.attrs['steps']}; saved in {size:,.0f} MB"


def write_envi(folder: Path) -> None:
    with Path(folder / "scene.img").open("wb") as file:
        for number in range(LINES):
            file.write(line(number, PIXELS)[1].astype("<f4").T.tobytes())
    sizes = f"samples = {PIXELS}\nlines = {LINES}\nbands = {BANDS}"
    layout = "data type = 4\ninterleave = bil\nbyte order = 0"
    (folder / "scene.hdr").write_text(f"ENVI\n{sizes}\n{layout}\n", "utf-8")


def mapped(method: str, folder: Path) -> str:
    start, image = time.process_time(), wb.unfold(wb.read(folder / "scene.hdr"))
    if method == "pca":
        maps = wb.refold(wb.project(wb.pca(image, 4), image)["scores"]).values
    else:
        amounts, spectra = line(LINES, 200)
        model = wb.pls(wb.dataset(spectra, amount=amounts[:, 0]), "amount")
        maps = wb.refold(wb.predict(model, image)["predicted"]).values
    seconds, amount = time.process_time() - start, line(LINES - 1, PIXELS)[0][:, 0]
    misfit = np.linalg.lstsq(np.c_[maps[-1], np.ones(PIXELS)], amount)[1][0]
    check = f"R² {1 - misfit / amount.var() / PIXELS:.4f} with an amount in the last line"
    return f"{seconds:.1f} | {megabytes():,.0f} | {check}"


def megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


JOBS = {
    "`explore`, 256 × 256 × 200, no errors": (explore, "none"),
    "The same with one sd": (explore, "one sd"),
    "The same with an sd for each cell": (explore, "by cell"),
    "The same with proportional errors": (explore, "noise model"),
    "4 GB of ENVI: `pca` on a sample, and `project`": (mapped, "pca"),
    "4 GB of ENVI: `predict` by `pls`": (mapped, "pls"),
}

if __name__ == "__main__" and len(sys.argv) == 3:
    job, option = JOBS[sys.argv[1]]
    print(f"| {sys.argv[1]} | {job(option, Path(sys.argv[2]))} |")
elif __name__ == "__main__":
    print("| Job | CPU s | Peak MB | Result |\n|---|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_envi(Path(scratch))
        for title in JOBS:
            subprocess.run([sys.executable, "-W", "ignore", __file__, title, scratch], check=True)
