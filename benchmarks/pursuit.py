"""Projection pursuit: speed beside the published iteration, memory, and what it finds.

Run ``python benchmarks/pursuit.py [speed] [scale] [recovery] [stepwise] [calibration]
[unequal] [fairness] [defaults] [real] [few] [level] [power] [sparse]``; all by default. The rows
for salmon, soybean and cow diet need WORKBENCH_TEST_DATA. The last six studies use seeds from
10,000 on, with which no rule was tuned.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import scipy.stats
import sklearn.datasets
from dip import dip_p_value
from threadpoolctl import threadpool_limits
from timing import peak_megabytes, timed

import workbench as wb
from workbench.kernels.pursuit import modes
from workbench.metrics import fisher_ratio, neighbour_accuracy

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import pursuit_data

LARGE = """
import workbench as wb
wb.projection_pursuit(wb.simulate.hidden_clusters(3, n_samples=100_000, n_features=20), {})
"""
RULES = ("auto", "stable")
FRESH = 10_000
gaussian = partial(wb.significance, null="gaussian")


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
            f"(p = {tested['p_value'].item():.1g}); as {(search + test) / each:.0f} baseline starts"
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
            views = [wb.projection_pursuit(ds, count, gamma=gamma) for gamma in ("stable", 0.5, 0)]
            ratios.append([fisher_ratio(view, "group") for view in (*views, wb.pca(ds, count))])
        medians = np.median(ratios, axis=0).round(2)
        print(f"few samples, {classes} classes: Fisher ratio, γ = stable, 0.5, 0; PCA: {medians}")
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
            pursue = partial(wb.projection_pursuit, wb.dataset(values), mode="stepwise")
            accuracy.append([neighbour_accuracy(pursue(gamma=rule), group) for rule in RULES])
        means = np.mean(accuracy, axis=0).round(2)
        print(f"four classes, {samples} × {features}: stepwise mean NN, γ = {RULES}: {means}")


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
                estimate, gamma="stable", seek=seek, weighted=seek == "clusters", starts=30
            )
            p.append(gaussian(view, draws=19, seed=seed)["p_value"].item())
        print(
            f"unequal errors, {'three classes' if clustered else 'one cloud'}, seeking {seek}: "
            f"p ≤ 0.05 in {np.sum(np.array(p) <= 0.05)} of {sets}; mean p {np.mean(p):.2f}"
        )


def calibration() -> None:
    """With 19 draws, p is 0.05 exactly when the data beat them all."""
    for samples, features, sets in ((300, 10, 100), (60, 20, 40), (30, 200, 30)):
        p = np.array(
            [
                gaussian(
                    wb.projection_pursuit(noise(samples, features, seed), gamma="stable"),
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
            view = wb.projection_pursuit(noise(samples, features, seed), gamma="stable")
            tested = gaussian(view, draws=1, seed=seed + 77777)
            pairs.append((tested["statistic"].item(), tested["null_statistic"].item()))
        own, null = np.transpose(pairs)
        print(
            f"noise {samples} × {features} beat one draw in {np.mean(own < null):.0%} of {sets}; "
            f"one distribution with p = {scipy.stats.ks_2samp(own, null).pvalue:.2f}"
        )


def fresh(count: int) -> range:
    return range(FRESH, FRESH + count)


def is_pca(view) -> bool:
    return view["choice"].item().startswith("PCA")


def defaults(sets: int = 20) -> None:
    """What the default view makes of noise, of two classes in a wide table, and of unequal ones."""
    for shape in ((30, 500), (60, 1000)):
        views = [wb.projection_pursuit(noise(*shape, seed)) for seed in fresh(sets)]
        radii = [pursuit_data.spread_of_radii(view) for view in views]
        print(
            f"noise {shape}: radii vary by {min(radii):.0%} at least; "
            f"PCA in {sum(map(is_pca, views))} of {sets}"
        )
    for apart in (8, 12):
        views = [
            wb.projection_pursuit(pursuit_data.classes((40, 500), (0.5, 0.5), apart, seed=seed))
            for seed in fresh(sets)
        ]
        radii = [pursuit_data.spread_of_radii(view) for view in views]
        accuracy = np.mean([neighbour_accuracy(view, "group") for view in views])
        print(
            f"two classes {apart} sd apart in 40 × 500: NN {accuracy:.2f}; radii vary by "
            f"{min(radii):.0%} at least; PCA in {sum(map(is_pca, views))} of {sets}"
        )
    for shares in ((0.9, 0.1), (0.8, 0.2), (0.7, 0.2, 0.1)):
        accuracy = [
            pursuit_data.balanced_accuracy(
                wb.projection_pursuit(pursuit_data.classes(shape, shares, 10, seed=seed))
            )
            for shape in ((200, 10), (100, 20), (60, 100))
            for seed in fresh(sets // 4)
        ]
        print(f"{shares}, 10 sd: least balanced accuracy of {len(accuracy)}: {min(accuracy):.2f}")


def real(seeds: int = 5) -> None:
    """Published classes. No rule was tuned on the last three."""
    sets = {
        "olive oil": (pursuit_data.olive_oil(), "region"),
        "coffee": (wb.examples.load("coffee"), "origin"),
        "wine": (wb.scale(wb.examples.load("wine")), "cultivar"),
    }
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        for name in ("salmon", "soybean", "cow_diet"):
            sets[name] = getattr(pursuit_data, name)(Path(folder)), "group"
    for name, every in (("iris", 1), ("breast_cancer", 1), ("digits", 4)):
        values, group = getattr(sklearn.datasets, f"load_{name}")(return_X_y=True)
        rows = np.flatnonzero(group < 4)[::every]
        ds = wb.dataset(values[rows], group=group[rows])
        sets[name] = ds if name == "digits" else wb.scale(ds), "group"
    for name, (ds, label) in sets.items():
        seconds, view = timed(partial(wb.projection_pursuit, ds), repeats=1)
        others = [wb.projection_pursuit(ds, seed=seed) for seed in fresh(seeds)]
        before, stable = timed(partial(wb.projection_pursuit, ds, gamma="stable"), repeats=1)
        own, old, pca, *rest = (
            neighbour_accuracy(v, label) for v in (view, stable, wb.pca(ds), *others)
        )
        print(
            f"{name}: NN {own:.2f} in {seconds:.2f} s (least of {seeds} seeds {min(rest):.2f}); "
            f"stable {old:.2f} in {before:.2f} s; PCA {pca:.2f}; "
            f"p = {wb.significance(view)['p_value'].item():.1g}; {view['choice'].item()}"
        )


def few(sets: int = 15) -> None:
    """What the default loses on ``few_samples``, and how often it finds clusters in their like."""
    for samples in (30, 50):
        for classes in (2, 3):
            accuracy, false = [], 0
            for seed in fresh(sets):
                ds = wb.simulate.few_samples(classes, n_samples=samples, seed=seed)
                views = [wb.projection_pursuit(ds, classes - 1, gamma=rule) for rule in RULES]
                views.append(wb.pca(ds, classes - 1))
                accuracy.append([neighbour_accuracy(view, "group") for view in views])
                values, group = ds["value"].values, ds["group"].values
                means = np.array([values[group == each].mean(axis=0) for each in group])
                true = ds["true_loadings"].values
                blank = wb.dataset(values - means @ true @ true.T)
                false += not is_pca(wb.projection_pursuit(blank, classes - 1))
            print(
                f"{classes} classes in {samples} × 29: mean NN of default, stable, PCA "
                f"{np.mean(accuracy, axis=0).round(2)}; with no classes, a pursuit in "
                f"{false} of {sets}"
            )


def p_values(ds, seed: int) -> tuple[float, float]:
    """Return the test's p, and twice the median p of Hartigan's dip on the same held-out scores."""
    values, random = ds["value"].values, np.random.default_rng(seed)
    splits = modes.held_out_splits(values, np.arange(len(values)), random)
    dips = [dip_p_value(split.scores) for split in splits]
    return scipy.stats.norm.sf(modes.combined_evidence(splits)), 2 * np.median(dips)


def level(sets: int = 40) -> None:
    """One population. The last is the worst case: flat beside a tall peak."""
    draws = {
        "log-normal, normalised": lambda r: (
            wb.normalize(wb.dataset(r.lognormal(size=(100, 10))))["value"].values
        ),
        "uniform 100 × 10": lambda r: r.random((100, 10)),
        "uniform 300 × 2": lambda r: r.random((300, 2)),
        "t₃": lambda r: r.standard_t(3, (100, 10)),
        "mixtures": lambda r: (
            r.dirichlet([1] * 3, 100) @ r.random((3, 50)) + r.normal(0, 0.01, (100, 50))
        ),
        "counts": lambda r: r.poisson(2, (100, 10)),
        "wide noise": lambda r: r.normal(size=(30, 500)),
        "a step": lambda r: np.where(r.random((200, 1)) < 0.3, 0.1, 1) * r.random((200, 1)),
    }
    for name, draw in draws.items():
        p = [p_values(wb.dataset(draw(np.random.default_rng(s))), s + 1)[0] for s in fresh(sets)]
        print(f"{name}: p ≤ 0.05 in {np.sum(np.array(p) <= 0.05)} of {sets}")


def power(sets: int = 20) -> None:
    cases = [(apart, {}) for apart in (6, 5, 4.5, 4)]
    cases += [(6, {"noise": "log-normal"}), (6, {"noise": "t3"}), (6, {"hidden": True})]
    for apart, options in cases:
        tables = (
            pursuit_data.classes((100, 10), (0.5, 0.5), apart, seed=s, **options)
            for s in fresh(sets)
        )
        ours, dip = np.sum(np.array([p_values(ds, 0) for ds in tables]) <= 0.05, axis=0)
        print(
            f"{apart} sd apart in 100 × 10 {options}: p ≤ 0.05 in {ours} of {sets}; the dip {dip}"
        )
    for samples in (50, 100):
        tables = (wb.simulate.few_samples(2, n_samples=samples, seed=s) for s in fresh(sets))
        found = sum(p_values(ds, 0)[0] <= 0.05 for ds in tables)
        print(f"few samples, two classes in {samples} × 29: p ≤ 0.05 in {found} of {sets}")
    tall = noise(2000, 50, FRESH), pursuit_data.classes((2000, 50), (0.5, 0.5), 6, seed=FRESH)
    for name, ds in zip(("noise", "two classes"), tall, strict=True):
        fit, view = timed(partial(wb.projection_pursuit, ds), repeats=1)
        test = timed(partial(wb.significance, view), repeats=1)[0]
        print(f"2,000 × 50, {name}: fit {fit:.2f} s; test {test:.2f} s, or {test / fit:.1f} fits")


def sparse(seeds: int = 5) -> None:
    if folder := os.environ.get("WORKBENCH_TEST_DATA"):
        salmon = pursuit_data.salmon(Path(folder))
        seconds, view = timed(partial(wb.projection_pursuit, salmon, n_features=8), repeats=1)
        plain = timed(partial(wb.projection_pursuit, salmon, gamma="stable"))[0]
        others = [wb.projection_pursuit(salmon, n_features=8, seed=seed) for seed in fresh(seeds)]
        own, *rest = (neighbour_accuracy(each, "group") for each in (view, *others))
        print(
            f"salmon from 8 features: NN {own:.2f} (other seeds {np.sort(rest).round(2)}); "
            f"{seconds:.2f} s, {seconds / plain:.0f} times the published rule's search"
        )
    for seed in fresh(3):
        view = wb.projection_pursuit(noise(40, 500, seed), 1, n_features=8, gamma=0.1)
        held_out = wb.cross_validate(view, folds=5)["scores"][:, 0]
        print(
            f"noise 40 × 500 from 8 features: kurtosis {view['kurtosis'].item():.1f}, held out "
            f"{scipy.stats.kurtosis(held_out, fisher=False):.1f}; "
            f"p = {wb.significance(view)['p_value'].item():.2f}"
        )


if __name__ == "__main__":
    every = speed, scale, recovery, stepwise, calibration, unequal, fairness
    held_out = defaults, real, few, level, power, sparse
    studies = {study.__name__: study for study in every + held_out}
    with threadpool_limits(1):
        for chosen in sys.argv[1:] or studies:
            studies[chosen]()
