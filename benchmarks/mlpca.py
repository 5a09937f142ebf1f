"""MLPCA: speed beside hyperspy, the search, its statistics, and memory.

Run ``python benchmarks/mlpca.py``, or name some parts: speed, sizes, search, plain, mixing,
statistics, memory, robust, noise_models, limits, preprocessed.
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits
from timing import peak_megabytes, timed

import workbench as wb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import awkward_cells as awkward
import mlpca_studies as studies


def with_gaps(ds, share, seed=0):
    """Return the values and any sd, with a share of the cells missing at random."""
    gaps = np.random.default_rng(seed).random(ds["value"].shape) < share
    sd = ds["value_sd"].values if "value_sd" in ds else None
    return wb.dataset(np.where(gaps, np.nan, ds["value"]), sd=sd)


def speed():
    """Our default call, search included, against one hyperspy run in its faster orientation."""
    from hyperspy.learn import mlpca as peer

    workloads = [(f"hard, set {seed}", wb.simulate.hard(seed=seed), 6) for seed in (11, 12, 13)]
    for floor, errors in (0.1, "0.1 + exp(z)"), (0.0, "exp(z)"):
        workloads += [
            (f"tall, sd = {errors}", studies.gaussian(3695, 18, 8, seed=11, floor=floor), 8),
            (f"wide, sd = {errors}", studies.gaussian(200, 1000, 5, seed=11, floor=floor), 5),
        ]
    for name, ds, rank in workloads:
        values, variances = ds["value"].values, ds["value_sd"].values ** 2
        runs = [
            timed(partial(peer, turn(values), turn(variances), rank), repeats=1)
            for turn in (np.asarray, np.transpose)
        ]
        theirs, result = min(runs, key=lambda run: run[0])
        ours, fit = timed(partial(wb.mlpca, ds, rank), repeats=5)
        print(
            f"{name:26} hyperspy {theirs:6.2f} s, χ² {result[3]:.3f} | ours {ours:.3f} s, "
            f"χ² {float(fit['chi2']):.3f}, {fit.sizes['start']} starts | {theirs / ours:.0f} times"
        )


def sizes():
    air = wb.examples.load("st_louis")
    print(f"St Louis, rank 7: {timed(lambda: wb.mlpca(air, 7))[0]:.3f} s")
    print(f"St Louis, rank_scan: {timed(lambda: wb.rank_scan(air))[0]:.2f} s")
    scan = partial(wb.rank_scan, with_gaps(wb.examples.load("coffee"), 0.1), intercept="column")
    print(f"coffee with a tenth missing and no errors, rank_scan: {timed(scan)[0]:.2f} s")
    for shape in (3695, 18, 8), (36950, 18, 8), (200, 1000, 5), (2000, 1000, 5):
        seconds, _ = timed(partial(wb.mlpca, studies.gaussian(*shape), shape[2]))
        print("{:,} × {:,}, rank {}:".format(*shape), f"{seconds:.3f} s")


def search(sets=30):
    excess = np.array([studies.excess_over_best(seed) for seed in range(1000, 1000 + sets)])
    print(
        f"hard: within 0.01% of the best of 200 other starts in {(excess < 1e-4).sum()} of {sets} "
        f"sets; at worst {excess.max():.3%} above"
    )


def troubled(seed):
    """Return a small table with gaps, gross cells or misleading errors, and a rank to fit."""
    rng = np.random.default_rng(seed)
    (n, p), rank = [(300, 12), (100, 40), (40, 200), (500, 30)][seed % 4], int(rng.integers(1, 5))
    sd = np.exp(rng.choice([0.3, 1, 2]) * rng.normal(size=(n, p))) + rng.choice([0, 0.1, 1])
    sizes = rng.choice([1, 10, 1000]) * np.exp(rng.normal(size=rank + rng.integers(3)))
    values = rng.normal(
        rng.normal(size=(n, len(sizes))) * sizes @ rng.normal(size=(len(sizes), p)), sd
    )
    match rng.integers(4):
        case 1:
            values[rng.random((n, p)) < 0.4] = np.nan
        case 2:
            values[: n // 2, : p // 3] = values[n // 2 :, -p // 3 :] = np.nan
        case 3:
            cells = rng.integers(n * p, size=2)
            values.flat[cells] *= 300
            sd.flat[cells] *= rng.choice([1, 10, 100])
    return wb.dataset(values, sd=sd), rank


def plain(sets=1500):
    """Whether an optimum taken without a search is the best. Small tables try that hardest."""
    excess = []
    with (
        patch("workbench.kernels.mlpca.plain_optimum.LEAST_CELLS", 0),
        warnings.catch_warnings(action="ignore"),
    ):
        for ds, rank in map(troubled, range(sets)):
            with patch("workbench.kernels.mlpca.fitting.search", side_effect=LookupError):
                try:
                    chi2 = float(wb.mlpca(ds, rank)["chi2"])
                except LookupError:
                    continue
            excess.append(chi2 / float(wb.mlpca(ds, rank, starts=12)["chi2"]) - 1)
    print(
        f"no search in {len(excess)} of {sets} troubled sets; χ² at worst {max(excess):.1e} above "
        "the best of 12 starts"
    )


def mixing():
    """Filling gaps where no errors are known, with and without Anderson mixing."""
    ds = with_gaps(wb.examples.load("coffee"), 0.1)
    call = partial(wb.mlpca, ds, 8, intercept="column")
    seconds, _ = timed(call)
    with patch("workbench.kernels.mlpca.filling.Mixer.onward", lambda _, at, change: at + change):
        print(
            f"coffee, a tenth missing, without mixing: {timed(call)[0] / seconds:.1f} times as long"
        )


def statistics():
    for intercept in studies.INTERCEPTS:
        mean, dof, p_value = studies.chi2_distribution(intercept, 500)
        print(f"χ², {intercept:6}: mean {mean:.1f} of 500 sets, dof {dof}, KS p = {p_value:.2f}")
    cases = [(f"tiny's errors, {i}", studies.small_errors(i), 3, i) for i in studies.INTERCEPTS]
    cases += [
        (
            "triangle",
            lambda s: wb.simulate.triangle(n_samples=1000, errors="cell", seed=s),
            2,
            "none",
        ),
        ("hard", lambda s: wb.simulate.hard(n_samples=1000, seed=s), 6, "none"),
        (
            "hard, column",
            lambda s: wb.simulate.hard(n_samples=1000, intercept=True, seed=s),
            6,
            "column",
        ),
    ]
    for name, *case in cases:
        own, after = studies.coverage(*case, sets=10)
        print(f"95% ellipses, {name}: {own:.1%}; after weighted PCA {after:.1%}")
    plain, weighted = studies.triangle_angles(24)
    print(f"triangle, median angle to the true plane: plain {plain:.0f}°, weighted {weighted:.1f}°")


def memory():
    script = (
        "import numpy as np, workbench as wb\n"
        "rng = np.random.default_rng(0)\n"
        "sd = 0.1 + np.exp(rng.normal(size=(2000, 1000)))\n"
        "truth = rng.normal(size=(2000, 7)) @ rng.normal(size=(7, 1000))\n"
        "ds = wb.dataset(rng.normal(truth, sd), sd=sd)\n"
        "wb.pca(wb.normalize(wb.mlpca(ds, 7)), weighted=True)"
    )
    print(f"mlpca → normalize → pca on 2,000 × 1,000: {peak_megabytes(script):.0f} MB at the peak")


def robust(sets=100):
    """Mixtures of rank 3, 90 × 20, with cells multiplied by ten."""
    seeds = range(1000, 1000 + sets)
    for errors in "equal", "stated", "proportional", "unknown":
        for name, share in ("clean", 0), ("one cell", 1e-9), ("2% of cells", 0.02):
            figures = np.array([awkward.robust_figures(seed, share, errors) for seed in seeds])
            plain = np.array([awkward.plain_figures(seed, share, errors) for seed in seeds])
            print(
                f"{errors:12} {name:11}: angle at most {figures[:, 0].max():.1f}°, "
                f"{figures[:, 1].sum():.0f} cells missed and {figures[:, 2].sum():.0f} wrongly "
                f"flagged in {sets} sets | plain: median {np.median(plain[:, 0]):.0f}°, over 30° "
                f"in {(plain[:, 0] > 30).sum()}, warned in {plain[:, 1].sum():.0f}"
            )
    for shape in (90, 20, 3), (100, 2000, 3), (5000, 20, 3):
        for errors in "equal", "stated", "proportional", "unknown":
            ratios = []
            for share in 0, 0.02:
                ds = awkward.spoilt(0, share, errors, shape)[0]
                with warnings.catch_warnings(action="ignore"):
                    times = [timed(partial(wb.mlpca, ds, 3, robust=r))[0] for r in (True, False)]
                ratios.append(times[0] / times[1])
            print(
                shape, errors, "robust / plain time, clean and 2%: {:.1f}, {:.1f}".format(*ratios)
            )


def noise_models(sets=10):
    for noise in "counting", "proportional", "replicates":
        for shape in (200, 30, 2), (200, 8, 3), (40, 300, 3):
            found = np.mean([awkward.bias(seed, noise, shape) for seed in range(sets)], axis=0)
            print(noise, shape, "bias of fitted and new samples: {:+.1%}, {:+.1%}".format(*found))
    for noise in "counting", "proportional":
        ds, truth = awkward.noisy(0, noise)
        fit = wb.mlpca(wb.dataset(ds["value"].values, sd=ds["value_sd"].values), 2)
        print(f"{noise}, sd as plain numbers: {fit['value'].mean() / truth.mean() - 1:+.1%}")


def limits(sets=5):
    """How well two batches of one population can be told apart; chance is 0.5."""
    for errors in "unknown", "stated", "proportional":
        for name, prepare in ("raw", lambda ds: ds), ("scale", wb.scale), ("log", wb.log):
            found = []
            for seed in range(sets):
                ds = awkward.two_batches(seed, errors)[0]
                found.append(
                    [
                        awkward.batch_figures(d, prepare, 4)
                        for d in (ds, ds.drop_vars("below_limit"))
                    ]
                )
            print(
                f"{errors:12} {name:5}: accuracy for fitted and new samples "
                "{:.2f}, {:.2f}; without the flags {:.2f}, {:.2f}".format(*np.mean(found, 0).flat)
            )


def preprocessed():
    for name in "normalize", "snv", "msc", "clr", "savgol", "snv, derivative", "derivative, snv":
        script = (
            f"import sys; sys.path[:0] = {sys.path[:1] + sys.path[-1:]!r}\n"
            "import workbench as wb, awkward_cells as awkward, timing\n"
            f"ds = awkward.PREPROCESSING[{name!r}](awkward.spectra(500, 3000))\n"
            "seconds, _ = timing.timed(lambda: wb.mlpca(ds, 3), 1)\n"
            "print(f'{seconds:.1f} s,', end=' ', file=sys.stderr)"
        )
        print(f"mlpca after {name}, 500 × 3,000:", end=" ", flush=True)
        print(f"{peak_megabytes(script):.0f} MB at the peak")


if __name__ == "__main__":
    every = speed, sizes, search, plain, mixing, statistics, memory, robust, noise_models, limits
    parts = {part.__name__: part for part in (*every, preprocessed)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
