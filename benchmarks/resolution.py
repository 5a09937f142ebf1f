"""Curve resolution: speed beside ESAT and pyMCR, purity, and how often its ranges hold.

    python benchmarks/resolution.py [speed] [purity] [search] [bands] [intervals] [resampling]

``speed`` needs ``PEERS_PYTHON``, the interpreter of an environment with ``esat`` and ``pymcr``;
ESAT takes two minutes. Baltimore, the emulsion, the carbohydrates and the metals need
``WORKBENCH_TEST_DATA``.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from timing import timed

import workbench as wb

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from resolution_studies import DESIGNS, held_by_bands, matched, mixtures, width_in_noise

DATA = Path(os.environ.get("WORKBENCH_TEST_DATA", "missing"))
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "NUMBA", "RAYON")}
SEEDS = range(1000, 1020)
CONDITIONS = {
    "40 × 60, 1%": {},
    "40 × 60, 0.1%": {"noise": 0.001},
    "100 × 20, 5%, 4 components": {"noise": 0.05, "samples": 100, "features": 20, "count": 4},
    "20 × 200, errors unknown": {"errors": "unknown", "samples": 20, "features": 200},
    "40 × 60, correlated": {"errors": "correlated"},
}


def peers(**arrays) -> list[tuple[str, float, float]]:
    script = Path(__file__).with_name("resolution_peers.py")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "data.npz", **arrays)
        run = subprocess.run(
            [os.environ["PEERS_PYTHON"], script, path],
            env=os.environ | ONE_THREAD,
            capture_output=True,
            text=True,
            check=True,
        )
    return [json.loads(line) for line in run.stdout.splitlines() if line.startswith('["')]


def compare(name: str, ds: xr.Dataset, count: int, runs: int = 20) -> None:
    seconds, result = timed(partial(wb.mcr, ds, count))
    values = ds["value"].values
    if "value_sd" in ds:
        given = {"sd": (sd := ds["value_sd"].values)}
    else:  # pyMCR has no start of its own, so it gets the purest samples
        given, sd = {"start": values[result["scores"].values.argmax(axis=0)]}, 1
    squares = (((values - result["value"].values) / sd) ** 2).sum()
    agreed = f"{int(result['starts_agreed'])} of {result.sizes['start']} starts agreed"
    print(f"{name}, {count} components: {seconds:.3f} s, χ² {squares:,.2f}; {agreed}")
    for peer, theirs, chi2 in peers(values=values, count=count, runs=runs, **given):
        print(
            f"  {peer}: {theirs:.2f} s ({theirs / seconds:.3g} times), χ² {chi2:,.2f}", flush=True
        )


def speed() -> None:
    compare("St Louis", wb.examples.load("st_louis"), 7)
    if DATA.exists():
        con, unc = (DATA / f"files/Dataset-Baltimore_{part}.txt" for part in ("con", "unc"))
        compare("Baltimore", wb.read(con, sd=unc), 7)
        cube = xr.load_dataarray(DATA / "reference/emulsion_raman_image.nc")
        compare("Emulsion", wb.unfold(cube), 4)
    large = mixtures("sources", 0, 0.05, samples=5000, features=40, count=7)[0]
    compare("5,000 × 40", large, 7, runs=2)  # ESAT's usual 20 take ten times as long


def best_correlations(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.corrcoef(found.T, truth.T)[: found.shape[1], found.shape[1] :].max(axis=0).round(4)


def purity() -> None:
    shares = wb.mcr(wb.examples.load("st_louis"), 7)["share"]
    print("St Louis, % of species:", (100 * shares).to_pandas().round().astype(int), sep="\n")
    if not DATA.exists():
        return
    carbs = np.load(DATA / "reference/carbs_raman.npz")
    result = wb.mcr(wb.dataset(carbs["D"]), 3)
    pure = result["scores"].values[carbs["C"].max(axis=1) == 1]
    print("Carbohydrates: r", best_correlations(result["loadings"].values, carbs["S"]), end="; ")
    print("pure samples", (pure.max(axis=1) / pure.sum(axis=1)).round(4))
    values, sd = (pd.read_csv(DATA / f"reference/metals_uvvis{end}.csv") for end in ("", "_sd"))
    ds, truth = wb.dataset(values.values[:, 5:], sd=sd.values[:, 5:]), values[["Cr", "Ni", "Co"]]
    result = wb.ambiguity(wb.mcr(ds, 3))
    print("Metals: r with Cr, Ni, Co", best_correlations(result["scores"].values, truth.values))
    weights = ds["value_sd"].values ** -2.0
    grams = np.einsum("ia,ij,ib->jab", truth, weights, truth)
    sums = (weights * ds["value"].values).T @ truth.values
    spectra = np.linalg.solve(grams, sums[..., None])[..., 0].clip(0)
    held = held_by_bands(result, truth.values, spectra)
    print(f"  The bands hold {held[0]:.1%} of the concentrations, {held[1]:.1%} of their spectra.")
    turned = result["scores"].values @ np.linalg.inv(result["rotation"].values)
    alike = np.array([best_correlations(each, truth.values) for each in turned])
    print("  Along the rotations, r runs from", alike.min(axis=0), "to", alike.max(axis=0))


def search() -> None:
    misses = []
    for design, count, seed in itertools.product(DESIGNS, (3, 4, 5), SEEDS[:10]):
        ds, amounts, profiles = mixtures(design, seed, 0.003, count=count)
        truth = (((ds["value"] - amounts @ profiles.T) / ds["value_sd"]) ** 2).sum()
        misses.append(bool(wb.mcr(ds, count)["chi2"] > truth))
    print(f"Fits with a higher χ² than the truth: {sum(misses)} of {len(misses)}")


def bands() -> None:
    print("True values inside the bands of ambiguity: mean (worst set) of", len(SEEDS))
    for design in DESIGNS:
        for condition, options in CONDITIONS.items():
            held, widths = [], []
            for seed in SEEDS:
                ds, amounts, profiles = mixtures(design, seed, **options)
                result = wb.ambiguity(wb.mcr(ds, amounts.shape[1]))
                held.append(held_by_bands(result, amounts, profiles))
                widths += [] if "errors" in options else [width_in_noise(result, ds)]
            (scores, loadings), worst = np.mean(held, axis=0), np.min(held, axis=0)
            print(
                f"  {design}, {condition}: profiles {loadings:.1%} ({worst[1]:.0%}), contributions "
                f"{scores:.1%} ({worst[0]:.0%})",
                f"; {np.median(widths):.1f} times the noise" if widths else "",
                sep="",
                flush=True,
            )


def inside(found: xr.Dataset, truth: np.ndarray) -> float:
    sd = np.sqrt(np.einsum("iaa->ia", found["scores_cov"].values))
    return float(np.mean(np.abs(found["scores"].values - truth) <= 1.96 * sd))


def intervals() -> None:
    print("True contributions of new samples inside the 95% intervals of scores_cov")
    for design, known in (("overlapping", True), ("selective", False), ("overlapping", False)):
        for errors in ("by cell", "correlated"):
            held = []
            for seed in SEEDS:
                ds, amounts, profiles = mixtures(design, seed, errors=errors, samples=100)
                result = wb.mcr(ds.isel(sample=slice(40)), 3, known=profiles.T if known else None)
                new = wb.project(result, ds.isel(sample=slice(40, None)))
                exact = amounts[40:] @ profiles.T
                errors_of = {"sd": ds["value_sd"].values[40:]}
                if errors == "correlated":
                    errors_of = {"cov": wb.covariance(ds).values[0]}
                own = wb.project(result, wb.dataset(exact, **errors_of))["scores"].values
                held.append(
                    [inside(new, matched(new, amounts[40:], profiles)[0]), inside(new, own)]
                )
            true, fitted = np.mean(held, axis=0)
            print(
                f"  {design}, {errors}{', spectra known' * known}: {true:.1%}; "
                f"of the fitted profiles {fitted:.1%}"
            )


def resampling() -> None:
    print("True values inside the 95% intervals of bootstrap")
    for design in ("selective", "overlapping"):
        for block in (None, 4):
            held = []
            for seed in SEEDS[:10]:
                ds, *truth = mixtures(design, seed)
                result = wb.bootstrap(wb.mcr(ds, 3), draws=60, block=block)
                amounts, profiles = matched(result, *truth)
                reach = 1.96 * result["loadings_sd"] + 1e-6 * profiles.max()  # a tail is never 0
                near = np.abs(result["loadings"] - profiles) <= reach
                held.append([float(near.mean()), inside(result, amounts)])
            loadings, scores = np.mean(held, axis=0)
            print(f"  {design}, block={block}: profiles {loadings:.1%}, contributions {scores:.1%}")
    air = wb.examples.load("st_louis")
    for count in (7, 9):
        found = wb.bootstrap(wb.mcr(air, count), draws=100, block=24)["recovered"].values
        print(f"St Louis, {count} components, blocks of 24: recovered", found)


if __name__ == "__main__":
    studies = {
        study.__name__: study for study in (speed, purity, search, bands, intervals, resampling)
    }
    if "PEERS_PYTHON" not in os.environ:
        print("PEERS_PYTHON is unset, so the comparison of speed is left out.")
        del studies["speed"]
    for name in sys.argv[1:] or studies:
        studies[name]()
