"""How often do 95% ellipses cover the truth? Shared by a test and a benchmark."""

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.stats import chi2

import workbench as wb


def covered(view, truth):
    """Return whether each sample's ellipse holds its true position, given as (n, q)."""
    miss = view["scores"].values - truth
    distance = np.vecdot(miss, np.linalg.solve(view["scores_cov"].values, miss[..., None])[..., 0])
    return distance < chi2.ppf(0.95, miss.shape[1])


def bootstrap_coverage(sets, draws, simulate, rank, **options):
    """Return the plain and bootstrapped coverage of the truth: in the view, and in its own PCA."""
    hits = []
    for seed in range(sets):
        ds = simulate(seed)
        view = wb.pca(wb.normalize(wb.mlpca(ds, rank, **options)))
        truth = wb.normalize(wb.dataset(ds["true_value"].values))
        in_view = (truth["value"].values - view["offset"].values) @ view["projection"].values
        own = wb.pca(truth)["scores"].values
        aligned = own @ orthogonal_procrustes(own, in_view - in_view.mean(0))[0] + in_view.mean(0)
        views = view, wb.bootstrap(view, draws=draws)
        hits.append([[covered(each, where) for each in views] for where in (in_view, aligned)])
    return np.mean(hits, axis=(0, 3))


def triangle(seed):
    """30 samples of ``triangle``, lifted so that no row is near 0. MLPCA needs rank 3."""
    ds = wb.simulate.triangle(n_samples=30, errors="cell", alpha=0.01, seed=seed)
    return wb.dataset(ds["value"] + 1, sd=ds["value_sd"]).assign(true_value=ds["true_value"] + 1)


def mixtures(seed, samples=30, features=10, noise=0.02):
    """Three-component mixtures with per-cell errors."""
    rng = np.random.default_rng(seed)
    truth = rng.uniform(0.5, 2, (samples, 3)) @ rng.uniform(0, 1, (3, features))
    sd = noise * (0.1 + np.exp(rng.normal(size=truth.shape)))
    ds = wb.dataset(rng.normal(truth, sd), sd=sd)
    return ds.assign(true_value=(("sample", "feature"), truth))
