"""How often each of rank_scan's two suggestions is the true rank, and what the scan costs.

Run ``python benchmarks/rank_choice.py``, or name some parts: choice, grown, speed.
"""

import sys
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
from timing import timed
from workloads import Inputs

import workbench as wb
from workbench.data import repeats

RANK, REPEATS = 3, 10


def study(rows: int, columns: int, errors: str, seed: int):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(rows, RANK)) @ rng.normal(size=(RANK, columns))
    sd = 0.15 * np.exp(0.5 * rng.normal(size=truth.shape))
    if errors == "correlated":
        cov = 0.04 * 0.8 ** np.abs(np.subtract.outer(*[np.arange(columns)] * 2))
        noise = rng.normal(size=truth.shape) @ np.linalg.cholesky(cov).T
        return wb.dataset(truth + noise, cov=cov)
    stated = {
        "right": sd,
        "5 times too small": sd / 5,
        "wrong by feature": sd * np.exp(0.5 * rng.normal(size=columns)),
        "unknown": None,
    }
    return wb.dataset(rng.normal(truth, sd), sd=stated[errors])


def choice():
    print(
        f"Right of {REPEATS}: suggested_rank, held_out_rank; and how often the errors were refused"
    )
    for shape in (20, 10), (100, 15), (30, 200), (5000, 15), (60, 1000):
        for errors in "right", "correlated", "5 times too small", "wrong by feature", "unknown":
            scans = [wb.rank_scan(study(*shape, errors, s), starts=2) for s in range(REPEATS)]
            right = [
                sum(int(s[k]) == RANK for s in scans) for k in ("suggested_rank", "held_out_rank")
            ]
            print(shape, errors, right, sum(not s.get("fits_errors", True) for s in scans))
    air = wb.examples.load("st_louis")
    print("St Louis:", [int(wb.rank_scan(air, most)["suggested_rank"]) for most in (3, 7, 8, 12)])
    print(f"St Louis, default scan: {timed(lambda: wb.rank_scan(air))[0]:.2f} s")


def awkward(kind: str, seed: int):
    """Return a large table that has local optima or a weak component, and its rank."""
    rng = np.random.default_rng(seed)
    if kind == "hard":
        return wb.simulate.hard(n_samples=3000, seed=seed), 6
    sd = 0.1 + np.exp(rng.normal(size=(2000, 30)))
    strengths = [3, 2, 1, 0.1 if kind == "a weak component" else 1]
    values = rng.normal(rng.normal(size=(2000, 4)) * strengths @ rng.normal(size=(4, 30)), sd)
    if kind == "half missing":
        values[rng.random(values.shape) < 0.5] = np.nan
    if kind == "two blocks missing":
        values[:1000, :12] = values[1000:, 18:] = np.nan
    return wb.dataset(values, sd=sd), 4


def grown():
    """Each rank grown from the one below, as on large tables, beside a search at each rank."""
    for kind in "hard", "a weak component", "half missing", "two blocks missing":
        right, excess = np.zeros(2, int), []
        for seed in range(REPEATS):
            ds, rank = awkward(kind, seed)
            scans = [wb.rank_scan(ds)]
            with patch("workbench.steps.decomposition.rank_scan.LARGE", np.inf):
                scans.append(wb.rank_scan(ds, starts=3))
            right += [int(scan["suggested_rank"]) == rank for scan in scans]
            excess.append(float(scans[0]["chi2"].sel(rank=rank) / wb.mlpca(ds, rank)["chi2"]) - 1)
        print(
            f"{kind}: right in {right[0]} of {REPEATS}, and with a search in {right[1]}; "
            f"χ² at most {max(excess):.1e} above mlpca's"
        )


def speed():
    for shape in (30_000, 40), (200_000, 50):
        ds = Inputs(*shape, None).ds
        fit = timed(partial(wb.mlpca, ds, 4), 2)[0]
        for call in wb.rank_scan, wb.ridge_trace:
            seconds = timed(partial(call, ds), 1)[0]
            print(shape, f"{call.__name__}: {seconds:.1f} s, or {seconds / fit:.1f} fits")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    repeats.listener.set(lambda *_: None)  # no progress bars
    parts = {part.__name__: part for part in (choice, grown, speed)}
    for name in sys.argv[1:] or parts:
        parts[name]()
