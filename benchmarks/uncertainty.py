"""Carrying uncertainty: time and memory as tables widen, and agreement with chemotools.

    python benchmarks/uncertainty.py [widths] [baselines] [chain] [folder of another version]

With another version's folder, the replicate models are timed in both. ``widths`` takes 3 minutes.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
from chemotools.derivative import SavitzkyGolay
from chemotools.scatter import MultiplicativeScatterCorrection, StandardNormalVariate
from pybaselines import Baseline
from timing import peak_megabytes, timed

import workbench as wb
from workbench.data.repeats import listener

WIDTHS = (1_000, 10_000, 100_000)
SPECTRA = """
import tempfile, time, numpy as np, workbench as wb

def spectra(samples, width, repeats, drift, **stated):
    rng, axis = np.random.default_rng(0), np.linspace(0, 1, width)
    pots = np.arange(samples) // repeats
    amounts = rng.uniform(0.5, 2, (samples, 3))[pots]
    truth = amounts @ np.exp(-0.5 * ((axis - np.c_[[0.3, 0.5, 0.7]]) / 0.02) ** 2) + 1
    sd = 0.004 * truth * rng.lognormal(0, 0.3, truth.shape)
    values = rng.normal(truth + drift * rng.normal(size=(samples, 2)) @ [axis**0, axis], sd)
    return wb.dataset(values, sd=None if drift else sd, pot=pots, amount=amounts[:, 0])
"""
CELLS, DRIFTS = "ds = spectra(60, {width}, 3, 0)", "ds = spectra(60, {width}, 3, 0.1)"
REPLICATES = DRIFTS + "; ds = wb.errors_from_replicates(ds, 'pot')"
FIT = "fit = wb.mlpca(ds, 3, intercept='column')"
VIEW = (
    REPLICATES + "; ds = wb.baseline(ds); view = wb.pca(ds); folder = tempfile.TemporaryDirectory()"
)
# What comes before, which counts for the memory alone, and what is timed.
WORK = {
    "`baseline`, an sd for each cell": (CELLS, "wb.baseline(ds)"),
    "then `mlpca`": (CELLS + "; ds = wb.baseline(ds)", FIT),
    "or `savgol`, `snv`, `scale`, `pca`": (
        CELLS + "; ds = wb.baseline(ds)",
        "wb.pca(wb.scale(wb.snv(wb.savgol(ds))))",
    ),
    "`errors_from_replicates`": (DRIFTS, "wb.errors_from_replicates(ds, 'pot')"),
    "then `mlpca`, with its check": (REPLICATES, FIT),
    "or `normalize`, `mlpca`": (REPLICATES, "fit = wb.mlpca(wb.normalize(ds), 4)"),
    "or `pls`": (REPLICATES, "wb.pls(ds, 'amount')"),
    "or `baseline`, `pca`": (REPLICATES, "wb.pca(wb.baseline(ds))"),
    "then `project`": (VIEW, "wb.project(view, spectra(6, {width}, 1, 0.1))"),
    "or `save`, `load`, `isel`, `panels.errors`, `report`": (
        VIEW,
        "wb.save(view, folder.name + '/v.nc'); view = wb.load(folder.name + '/v.nc');"
        "wb.panels.errors(view.isel(feature=slice(100, None)));"
        "wb.report(view, folder.name + '/v.html')",
    ),
}
CORN = "ds = wb.errors_from_replicates(wb.read({path!r}), 'name')"
CHAIN = """
import numpy as np, workbench as wb
rng = np.random.default_rng(0)
ds = wb.dataset(rng.normal(size=(1000, 2000)), sd=rng.uniform(1, 2, (1000, 2000)))
ds.pipe(wb.savgol).pipe(wb.snv).pipe(wb.center).pipe(wb.pca)
"""


def measured(before: str, work: str, version: Path | None = None) -> tuple[float, float, str]:
    """Return the CPU seconds and peak MB in a fresh interpreter, and χ²/dof if there is a fit."""
    script = f"""{SPECTRA}
{before}
start = time.process_time()
{work}
print(time.process_time() - start, open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
print(f"; χ²/dof {{float(fit['chi2'] / fit['dof']):.2f}}" if 'fit' in dir() else '')
"""
    version = version or Path(wb.__file__).parents[1]
    settings = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    call = [sys.executable, "-c", script]
    run = subprocess.run(
        call, capture_output=True, text=True, check=True, cwd=version, env=settings
    )
    figures, misfit = run.stdout.splitlines()[-2:]
    seconds, kilobytes = map(float, figures.split())
    return seconds, kilobytes * 1024 / 1e6, misfit


def widths() -> None:
    print("| 60 spectra |", " | ".join(f"{width:,} features" for width in WIDTHS), "|")
    print("|---|" + "--:|" * len(WIDTHS))
    for name, parts in WORK.items():
        found = (measured(*(part.format(width=width) for part in parts)) for width in WIDTHS)
        cells = [f"{seconds:.1f} s, {peak:,.0f} MB{misfit}" for seconds, peak, misfit in found]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def baselines() -> None:
    exec(SPECTRA, names := {})
    for samples, width in (60, 1_000), (60, 2_000), (500, 2_000), (60, 10_000), (12, 100_000):
        ds, smoothness = names["spectra"](samples, width, 1, 0.1), min(1e-6 * width**4, 1e13)
        for method in "arpls", "asls":
            peer = partial(getattr(Baseline(), method), lam=smoothness)
            ours = timed(partial(wb.baseline, ds, method))[0]
            theirs = timed(partial(lambda f, rows: [*map(f, rows)], peer, ds["value"].values))[0]
            print(
                f"{method}, {samples} × {width:,}: {ours:.3f} s, {theirs / ours:.1f} × pybaselines"
            )


def against(version: Path) -> None:
    parametric = "wb.errors_from_replicates(ds, 'pot', model='parametric')"
    work = {
        "Parametric errors, 200 × 2,000": ("ds = spectra(200, 2000, 2, 0)", parametric),
        "The same with drifts": ("ds = spectra(200, 2000, 2, 0.1)", parametric),
    }
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        path = str(Path(folder, "reference/corn_nir_3instruments.csv"))
        work["mlpca on corn"] = CORN.format(path=path), "wb.mlpca(ds, 5)"
    for name, (before, call) in work.items():
        warm = f"{before}; {call}"  # so that imports are not timed
        ours, theirs = (measured(warm, call, each)[0] for each in (None, version))
        print(f"{name}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f} ×")


def chain() -> None:
    seconds, _ = timed(lambda: exec(CHAIN), 1)
    peak = peak_megabytes(CHAIN)
    print(f"savgol, snv, center, pca on 1,000 × 2,000: {peak:.0f} MB, {seconds:.1f} s")
    agreement()


def agreement() -> None:
    coffee = wb.examples.load("coffee")
    values, width = coffee["value"].values, coffee.sizes["feature"]
    derivative = SavitzkyGolay(window_length=11, polyorder=2, deriv=1, mode="interp")
    for name, ours, peer, factor in [
        ("snv", wb.snv, StandardNormalVariate(), np.sqrt((width - 1) / width)),
        ("msc", wb.msc, MultiplicativeScatterCorrection(), 1),
        ("savgol", partial(wb.savgol, derivative=1), derivative, 1),
    ]:
        gap = np.abs(ours(coffee)["value"].values - factor * peer.fit_transform(values)).max()
        print(f"{name}: largest difference from chemotools {gap:.0e}")


if __name__ == "__main__":
    listener.set(lambda *_: None)  # no progress bars
    studies = {study.__name__: study for study in (chain, baselines, widths)}
    for asked in sys.argv[1:] or studies:
        studies.get(asked, partial(against, Path(asked)))()
