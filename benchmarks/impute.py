"""impute against scikit-learn's KNNImputer, the coverage of its sd, and two detection limits."""

import sys
import time

import numpy as np
from real_tables import real_tables
from sklearn.impute import KNNImputer

import workbench as wb


def hide(ds, seed=0):
    values = ds["value"].values
    hidden = (np.random.default_rng(seed).random(values.shape) < 0.1) & ~np.isnan(values)
    sd = ds["value_sd"].values if "value_sd" in ds else None
    return wb.dataset(np.where(hidden, np.nan, values), sd=sd), hidden


def accuracy():
    print("A tenth hidden. Root mean square and mean error, in each feature's sd; KNN's is the")
    print("better of raw and autoscaled. Then rank, CPU seconds and coverage, if errors are known.")
    for name, ds, _ in real_tables():
        (gapped, hidden), values = hide(ds), ds["value"].values
        spread = np.where(np.nanstd(values, axis=0) > 0, np.nanstd(values, axis=0), 1)
        start = time.process_time()
        filled = wb.impute(gapped)
        seconds = time.process_time() - start
        knn = KNNImputer(keep_empty_features=True)
        peers = [knn.fit_transform(gapped["value"].values / s) * s for s in (1, spread)]
        misses = np.abs([((f - values) / spread)[hidden] for f in (filled["value"].values, *peers)])
        rms, mean = np.sqrt((misses**2).mean(axis=1)), misses.mean(axis=1)
        print(
            f"{name:13} rms {rms[0]:.3f} KNN {rms[1:].min():.3f}  mean {mean[0]:.3f} KNN "
            f"{mean[1:].min():.3f}  rank {int(filled['rank']):2}  {seconds:4.1f} s",
            f"{covered(filled, values, hidden):.1%}" if "value_sd" in ds else "",
        )


def covered(filled, values, hidden):
    return (np.abs(filled["value"] - values) <= 1.96 * filled["value_sd"]).values[hidden].mean()


def mixtures(rng, rows, columns, noise):
    truth = rng.lognormal(0, 0.5, (rows, 3)) @ rng.lognormal(0, 1, (3, columns))
    sd = noise * truth * rng.lognormal(0, 0.3, truth.shape)
    return wb.dataset(rng.normal(truth, sd), sd=sd)


def coverage():
    print("Hidden cells within 1.96 sd: of the fitted samples, and of new ones")
    for rows, columns, repeats in (
        (12, 10, 30),
        (100, 15, 6),
        (20, 300, 6),
        (60, 2000, 1),
        (1000, 10, 2),
    ):
        for noise in 0.02, 0.2:
            shares = []
            for seed in range(repeats):
                ds = mixtures(np.random.default_rng(seed), 2 * rows, columns, noise)
                (gapped, hidden), values = hide(ds, seed), ds["value"].values
                old, new = slice(rows), slice(rows, None)
                filled = wb.impute(gapped.isel(sample=old))
                placed = wb.project(filled, gapped.isel(sample=new))
                pairs = (filled, old), (placed, new)
                shares.append([covered(f, values[part], hidden[part]) for f, part in pairs])
            print(f"{rows} × {columns}, noise {noise:.0%}:", np.mean(shares, axis=0).round(3))


def two_batches(seed, *, errors, shared=0.9, limit=3.0):
    """One population of 8 analytes. For three, the second batch has limits 100 times higher."""
    rng, batch = np.random.default_rng(seed), np.arange(120) % 2
    axes = rng.normal(size=(2, 8))
    common = rng.normal(size=(120, 2)) @ (axes / np.linalg.norm(axes, axis=0))
    values = np.exp(0.5 * (shared**0.5 * common + (1 - shared) ** 0.5 * rng.normal(size=(120, 8))))
    limits = np.outer(np.where(batch, limit, limit / 100), np.arange(8) < 3)
    below = values < limits
    sd = np.where(below, 5 * limits / 6, 0.05 * values) if errors else None
    ds = wb.dataset(np.where(below, limits / 2, values), sd=sd, batch=batch)
    return ds.assign(below_limit=(("sample", "feature"), below))


def batches():
    print("Nearest-neighbour accuracy for the batch in autoscaled PCA: L/2, impute. Chance is 0.5.")
    for shared in 0.9, 0.5, 0.0:
        for limit in 1.0, 3.0, 10.0:
            for errors in False, True:
                sets = [two_batches(s, errors=errors, shared=shared, limit=limit) for s in range(3)]
                views = [[wb.pca(wb.scale(d)) for d in (ds, wb.impute(ds))] for ds in sets]
                found = [
                    [wb.metrics.neighbour_accuracy(v, "batch") for v in pair] for pair in views
                ]
                print(f"{shared=} {limit=} {errors=}", np.mean(found, axis=0).round(2))


if __name__ == "__main__":
    for study in sys.argv[1:] or ("accuracy", "coverage", "batches"):
        globals()[study]()
