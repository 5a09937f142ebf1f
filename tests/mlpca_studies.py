"""Statistical studies of MLPCA, run small by the tests and in full by the benchmark."""

import numpy as np
from coverage_study import covered
from scipy import stats

import workbench as wb

INTERCEPTS = ["none", "column", "row", "both"]


def gaussian(samples, features, rank, *, seed=0, floor=0.1):
    """Gaussian factors with sd = floor + exp(z)."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(samples, rank)) @ rng.normal(size=(rank, features))
    sd = floor + np.exp(rng.normal(size=truth.shape))
    return wb.dataset(rng.normal(truth, sd), sd=sd)


def excess_over_best(seed, starts=200):
    """Return how far the default χ² on `hard` lies above the best of many other starts."""
    ds = wb.simulate.hard(seed=seed)
    return float(wb.mlpca(ds, 6)["chi2"] / wb.mlpca(ds, 6, starts=starts, seed=1)["chi2"]) - 1


def chi2_distribution(intercept, sets):
    """Return the mean χ², its degrees of freedom, and the Kolmogorov–Smirnov p-value."""
    options = {"n_samples": 30, "n_features": 10, "rank": 2, "intercept": intercept}
    fits = [
        wb.mlpca(wb.simulate.tiny(seed=seed, **options), 2, intercept=intercept)
        for seed in range(sets)
    ]
    chi2, dof = [float(fit["chi2"]) for fit in fits], int(fits[0]["dof"])
    return np.mean(chi2), dof, stats.kstest(chi2, stats.chi2(dof).cdf).pvalue


def coverage(simulate, rank, intercept, sets):
    """Return the share of true positions inside the 95% ellipses: of MLPCA, and of PCA after it."""
    hits = []
    for seed in range(sets):
        ds = simulate(seed)
        fit = wb.mlpca(ds, rank, intercept=intercept)
        views = fit.isel(component=[0, 1], component_=[0, 1]), wb.pca(fit, weighted=True)
        truth = ds["true_value"].values
        hits.append(
            [covered(v, (truth - v["offset"].values) @ v["projection"].values) for v in views]
        )
    return np.mean(hits, axis=(0, 2))


def small_errors(intercept):
    options = {"n_samples": 1000, "n_features": 10, "rank": 3, "intercept": intercept}
    return lambda seed: wb.simulate.tiny(seed=seed, **options)


def triangle_angles(sets):
    """Return the median angle to the true plane of plain and of weighted PCA after MLPCA."""
    angles = []
    for seed in range(sets):
        ds = wb.simulate.triangle(seed=seed)
        views = [wb.pca(wb.mlpca(ds, 5), weighted=weighted) for weighted in (False, True)]
        truth = ds["true_loadings"].values
        angles.append([wb.metrics.subspace_angle(v["loadings"].values, truth) for v in views])
    return np.median(angles, axis=0)
