"""Projection pursuit: speed beside the published iteration, memory, and what it finds.

Run ``python benchmarks/pursuit.py [speed] [scale] [recovery] [stepwise] [calibration]
[unequal] [fairness]``; all by default. The salmon rows need WORKBENCH_TEST_DATA.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import scipy.stats
from threadpoolctl import threadpool_limits
from timing import peak_megabytes, timed

import workbench as wb
from workbench.metrics import fisher_ratio, neighbour_accuracy

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import pursuit_data

LARGE = """
import workbench as wb
wb.projection_pursuit(wb.simulate.hidden_clusters(3, n_samples=100_000, n_features=20), {})
"""


def noise(samples: int, features: int, seed: int = 0):
    return wb.dataset(np.random.default_rng(seed).standard_normal((samples, features)))


def baseline(ds, count: int, gamma: float, starts: int) -> tuple[float, float]:
    """Return the published iteration's seconds for one start, and its best objective."""
    options = {"gamma": gamma, "starts": starts, "solver": "shifted-quasi-power"}
    with warnings.catch_warnings(action="ignore", category=wb.ConvergenceWarning):
        seconds, view = timed(partial(wb.projection_pursuit, ds, count, **options), repeats=1)
    overhead = timed(partial(wb.pca, ds, count))[0]
    return (seconds - overhead) / starts, view["objective"].item()


def speed() -> None:
    olive = pursuit_data.olive_oil()
    wide = wb.simulate.few_samples(3, n_samples=50, n_features=200, seed=5)
    cases = [
        ("olive oil", olive, 0),
        ("wine", wb.scale(wb.examples.load("wine")), 0),
        (
            "hidden clusters 1,000 × 15",
            wb.simulate.hidden_clusters(3, n_samples=1000, n_features=15),
            0,
        ),
        ("few samples 50 × 200", wide, 0.2),
        ("coffee 60 × 1,841", wb.examples.load("coffee"), 0.2),
    ]
    for name, ds, gamma in cases:
        for count, starts in ((1, 100), (2, 20)):
            each, theirs = baseline(ds, count, gamma, starts)
            ours, view = timed(partial(wb.projection_pursuit, ds, count, gamma=gamma, starts=1000))
            print(
                f"{name}, {count} axes, γ = {gamma}: 1,000 starts in {ours:.3f} s, "
                f"{1000 * each / ours:.0f} times as fast as the baseline ({1000 * each:.1f} ms a "
                f"start, over {starts}); objective {view['objective'].item():.4f} to {theirs:.4f}"
            )
            if ds is wide and count == 2:
                trace = timed(partial(wb.ridge_trace, ds))[0]
                print(f"  whole ridge trace {trace:.2f} s; 20 baseline starts {20 * each:.2f} s")
    print(f"olive oil, defaults: {timed(partial(wb.projection_pursuit, olive))[0]:.3f} s")
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        salmon = pursuit_data.salmon(Path(folder))
        search, view = timed(partial(wb.projection_pursuit, salmon))
        test, tested = timed(partial(wb.significance, view), repeats=1)
        each = baseline(salmon, 2, 0.25, 40)[0]
        print(
            f"salmon, defaults: search {search:.2f} s, significance {test:.1f} s "
            f"(p = {tested['p_value'].item()}); as {(search + test) / each:.0f} baseline starts"
        )


def scale() -> None:
    for samples in (10_000, 100_000):
        ds = wb.simulate.hidden_clusters(3, n_samples=samples, n_features=20)
        print(f"{samples:,} × 20: {timed(partial(wb.projection_pursuit, ds))[0]:.2f} s")
    for options in ("", "starts=1000, mode='stepwise'", "index='recentered', starts=10"):
        megabytes = peak_megabytes(LARGE.format(options))
        print(f"100,000 × 20 ({options or 'defaults'}): {megabytes:.0f} MB")


def recovery() -> None:
    for classes in (2, 3):
        ratios = []
        for seed in range(100):
            ds, count = wb.simulate.few_samples(classes, seed=seed), classes - 1
            views = [wb.projection_pursuit(ds, count, gamma=gamma) for gamma in ("auto", 0.5, 0)]
            ratios.append([fisher_ratio(view, "group") for view in (*views, wb.pca(ds, count))])
        medians = np.median(ratios, axis=0).round(2)
        print(f"few samples, {classes} classes: Fisher ratio, γ = auto, 0.5, 0; PCA: {medians}")
    ratios = []
    for seed in range(12):
        ds = wb.simulate.triangle(seed=seed)
        estimate, good = wb.mlpca(ds, 5), (ds["value_sd"].max("feature") < 0.2).values
        views = [wb.projection_pursuit(estimate, weighted=weighted) for weighted in (False, True)]
        scores = [*(view["scores"] for view in views), estimate["value"] @ ds["true_loadings"]]
        ratios.append([fisher_ratio(each[good], ds["group"][good]) for each in scores])
    print(f"triangle: Fisher ratio, plain, weighted and true: {np.median(ratios, axis=0).round(1)}")


def stepwise() -> None:
    """Four classes at the corners of a rectangle, under noise whose leading axes are longer."""
    for samples, features, side in ((40, 80, 4.4), (120, 300, 3)):
        group, accuracy = np.arange(samples) % 4, []
        for seed in range(10):
            values = noise(samples, features, seed)["value"].values.copy()
            values *= np.r_[0.35, 0.35, 3.2 / np.sqrt(np.arange(1, features - 1))]
            values[:, :2] += side * np.c_[group % 2, 0.8 * (group // 2)]
            view = wb.projection_pursuit(wb.dataset(values), mode="stepwise")
            accuracy.append(neighbour_accuracy(view, group))
        print(f"four classes, {samples} × {features}: stepwise mean NN {np.mean(accuracy):.2f}")


def unequal(sets: int = 60) -> None:
    """`triangle` after MLPCA, and the same errors about one Gaussian cloud."""
    for clustered, seek in ((True, "clusters"), (False, "clusters"), (False, "outliers")):
        p = []
        for seed in range(sets):
            ds = wb.simulate.triangle(n_samples=150, seed=seed)
            values, random = ds["value"].values, np.random.default_rng(1000 + seed)
            if not clustered:
                cloud = random.normal(0, 0.44, (150, 2)) @ ds["true_loadings"].values.T
                values = values - ds["true_value"].values + cloud
            estimate = wb.mlpca(wb.dataset(values, sd=ds["value_sd"].values), 5)
            view = wb.projection_pursuit(
                estimate, seek=seek, weighted=seek == "clusters", starts=30
            )
            p.append(wb.significance(view, draws=19, seed=seed)["p_value"].item())
        print(
            f"unequal errors, {'three classes' if clustered else 'one cloud'}, seeking {seek}: "
            f"p ≤ 0.05 in {np.sum(np.array(p) <= 0.05)} of {sets}; mean p {np.mean(p):.2f}"
        )


def calibration() -> None:
    """With 19 draws, p is 0.05 exactly when the data beat them all."""
    for samples, features, sets in ((300, 10, 100), (60, 20, 40), (30, 200, 30)):
        p = np.array(
            [
                wb.significance(
                    wb.projection_pursuit(noise(samples, features, seed)),
                    draws=19,
                    seed=1000 + seed,
                )["p_value"]
                for seed in range(sets)
            ]
        )
        quarters = np.bincount((np.round(20 * p).astype(int) - 1) // 5, minlength=4)
        print(
            f"noise {samples} × {features}: p ≤ 0.05 in {(p <= 0.05).sum()} of {sets}; by quarter "
            f"{quarters}, which is uniform with p = {scipy.stats.chisquare(quarters).pvalue:.2f}"
        )


def fairness() -> None:
    """A sharper check for its cost: noise should beat a single null draw half the time."""
    for samples, features, sets in ((60, 20, 300), (30, 200, 160)):
        pairs = []
        for seed in range(5000, 5000 + sets):
            view = wb.projection_pursuit(noise(samples, features, seed))
            tested = wb.significance(view, draws=1, seed=seed + 77777)
            pairs.append((tested["statistic"].item(), tested["null_statistic"].item()))
        own, null = np.transpose(pairs)
        print(
            f"noise {samples} × {features} beat one draw in {np.mean(own < null):.0%} of {sets}; "
            f"one distribution with p = {scipy.stats.ks_2samp(own, null).pvalue:.2f}"
        )


if __name__ == "__main__":
    every = speed, scale, recovery, stepwise, calibration, unequal, fairness
    studies = {study.__name__: study for study in every}
    with threadpool_limits(1):
        for chosen in sys.argv[1:] or studies:
            studies[chosen]()
