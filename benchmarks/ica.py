"""ICA beside R's JADE and scikit-learn: agreement, speed, memory, and the permutation test's size.

    python benchmarks/ica.py [agreement] [speed] [image] [permutations]

The R rows need ``Rscript`` on PATH with the JADE package (conda-forge: ``r-jade``). With
``WORKBENCH_TEST_DATA`` set, more real spectra are compared.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.decomposition import PCA, FastICA
from timing import peak_megabytes, timed

import workbench as wb
from workbench.kernels.ica.jade import contrast, cumulant_matrices
from workbench.kernels.ica.sources import paired

R_SCRIPT = """
a <- commandArgs(TRUE); size <- as.integer(a[2:5])
x <- matrix(readBin(a[1], "double", size[1] * size[2]), ncol = size[1])
seconds <- Inf
for (run in seq_len(size[4])) {
  took <- system.time(fit <- JADE::JADE(x, size[3], maxiter = 1000))
  seconds <- min(seconds, took[["user.self"]] + took[["sys.self"]])
}
writeBin(c(seconds, fit$S), a[1])
"""
IMAGE = """
import numpy as np, xarray as xr, workbench as wb
rng = np.random.default_rng(0)
values = rng.standard_normal((200, 130, 801))
pure = rng.exponential(size=(10, 801)) ** 2
for line in values:
    line += 20 * rng.dirichlet(np.ones(10), 130) @ pure
cube = xr.DataArray(values, dims=("y", "x", "band"))
"""


def r_jade(values, count, runs=1):
    """Return the CPU seconds inside R's ``JADE()``, and its sources (p, count)."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "values"
        np.ascontiguousarray(values, float).tofile(path)
        arguments = map(str, (path, *values.shape, count, runs))
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run(["Rscript", "-e", R_SCRIPT, *arguments], check=True, env=one_thread)
        answer = np.fromfile(path)
    return answer[0], answer[1:].reshape(count, -1).T


def amari(truth, found):
    """0 when each found source is one true source, and at most 1."""
    truth = (truth - truth.mean(axis=0)) / truth.std(axis=0)
    gains = np.abs(np.linalg.lstsq(truth, found / found.std(axis=0))[0])
    excess = sum((gains.sum(axis) / gains.max(axis) - 1).sum() for axis in (0, 1))
    return excess / (2 * len(gains) * (len(gains) - 1))


def mixed(count, points):
    """Return square mixtures of spiky, skewed and flat sources, and those sources (p, count)."""
    rng = np.random.default_rng(count)
    kinds = (rng.laplace, rng.exponential, rng.uniform)
    truth = np.array([kinds[source % 3](size=points) for source in range(count)])
    return rng.standard_normal((count, count)) @ truth, truth.T


def spectra():
    """Yield a name, a table and the numbers of sources to ask for."""
    yield "simulated peaks", wb.simulate.mixtures(n_sources=6)["value"].values, (3, 6, 9)
    for name in ("coffee", "fermentation"):
        yield name, wb.examples.load(name)["value"].values, (3, 6, 10, 16)
    yield (
        "Indian Pines, 1 pixel in 50",
        wb.unfold(wb.examples.load("indian_pines"))["value"].values[::50],
        (4, 9, 14),
    )
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        reference = Path(folder) / "reference"
        yield "carbohydrates", np.load(reference / "carbs_raman.npz")["D"], (3, 5)
        yield "metals", pd.read_csv(reference / "metals_uvvis.csv").values[:, 5:], (3, 7)
        yield (
            "amino acids",
            wb.unfold(xr.load_dataset(reference / "amino_eem.nc"))["value"].values,
            (3, 4),
        )


def agreement():
    print("Least correlation with a source of R's JADE (our contrast ÷ R's; higher is better)")
    for name, values, counts in spectra():
        for count in counts:
            ours = wb.ica(wb.dataset(values), count)["loadings"].values
            peer = r_jade(values, count)[1]
            least = np.abs(paired(peer, ours)[1]).min()
            mine, theirs = (contrast(cumulant_matrices(s / s.std(axis=0))) for s in (ours, peer))
            print(f"  {name}, {count} sources: {least:.9f} ({mine / theirs:.6f})")


def speed():
    print("Sources × points: seconds (Amari index)")
    for count, points in ((10, 3601), (20, 3601), (30, 10_000), (45, 20_000)):
        values, truth = mixed(count, points)
        ours, result = timed(partial(wb.ica, wb.dataset(values), count), 5)
        found = result["loadings"].values
        fast, peer = timed(partial(FastICA(count, random_state=0).fit_transform, values.T), 5)
        print(f"  {count} × {points:,}: wb.ica {ours:.4f} ({amari(truth, found):.6f})")
        print(f"    FastICA {fast:.4f} ({amari(truth, peer):.6f}); ours ÷ this {ours / fast:.2f}")
        if shutil.which("Rscript"):
            slow, peer = r_jade(values, count, runs=3 if count < 40 else 1)
            least = np.abs(paired(peer, found)[1]).min()
            print(f"    R {slow:.3f} ({amari(truth, peer):.6f}); this ÷ ours {slow / ours:.1f}")
            print(f"    least correlation with R's sources {least:.9f}")


def image():
    scope = {}
    exec(IMAGE, scope)
    ds = wb.unfold(scope["cube"])
    ours, _ = timed(partial(wb.ica, ds, 10))
    peer, _ = timed(partial(PCA(10).fit_transform, ds["value"].values))
    peak = peak_megabytes(IMAGE + "maps = wb.refold(wb.ica(wb.unfold(cube), 10)['scores'])")
    print(f"26,000 × 801, 10 components: wb.ica {ours:.2f} s, scikit-learn PCA {peer:.2f} s")
    print(f"  {ours / peer:.2f} times that; {peak:.0f} MB at the peak, with the cube and its table")


def permutations(sets=400):
    print(f"Oriented ICA on {sets} sets of noise, 39 permutations each")
    for rows, columns, groups in ((40, 500, 2), (39, 47, 4), (120, 12, 3)):
        rng = np.random.default_rng(rows)
        p_values, wilks = np.empty((2, sets))
        for seed in range(sets):
            ds = wb.dataset(rng.normal(size=(rows, columns)), group=np.arange(rows) % groups)
            result = wb.oriented_ica(ds, 3, "group", permutations=39, seed=seed)
            p_values[seed], wilks[seed] = result["p_value"], result["wilks_lambda"]
        print(
            f"  {rows} × {columns}, {groups} groups: "
            f"p ≤ 0.05 in {np.mean(p_values <= 0.05):.1%}; median Λ {np.median(wilks):.2f}"
        )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (agreement, speed, image, permutations)}
    if not shutil.which("Rscript"):
        print("Rscript is not on PATH, so the comparisons with R are left out.")
        del studies["agreement"]
    for name in sys.argv[1:] or studies:
        studies[name]()
