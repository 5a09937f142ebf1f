"""How often do 95% intervals hold the truth, and 95% limits hold ordinary samples?

``benchmarks/intervals.py`` runs the whole study, and the tests a slice of it.
"""

import numpy as np
from scipy.stats import chi2

import workbench as wb


def covered(view, truth):
    """Return whether each sample's ellipse holds its true position, given as (n, q)."""
    miss = view["scores"].values - truth
    distance = np.vecdot(miss, np.linalg.solve(view["scores_cov"].values, miss[..., None])[..., 0])
    return distance < chi2.ppf(0.95, miss.shape[1])


def mixtures(rng, samples, features, noise, errors="independent", stated=1.0, skewed=False):
    """Return noisy mixtures of three components, and the truth.

    The errors are ``noise`` times the mean signal. They differ by cell, or are correlated along a
    row and alike for all samples. The dataset states them ``stated`` times too large.
    """
    amounts = rng.lognormal(0, 0.6, (samples, 3)) if skewed else rng.normal(1.5, 0.4, (samples, 3))
    truth = amounts @ rng.uniform(0, 1, (3, features))
    size = noise * truth.mean()
    if errors == "independent":
        sd = size * np.exp(0.5 * rng.normal(size=truth.shape) - 0.25)
        return wb.dataset(rng.normal(truth, sd), sd=stated * sd), truth
    draws = rng.normal(size=(samples, features + 1))
    values = truth + size * (0.8 * draws[:, 1:] + 0.6 * draws[:, :1])  # a baseline offset
    return wb.dataset(values, cov=(stated * size) ** 2 * (0.64 * np.eye(features) + 0.36)), truth


def in_view(view, truth):
    return covered(view, (truth - view["offset"].values) @ view["projection"].values)


def in_intervals(result, truth):
    return (abs(result["value"] - truth) < 1.96 * result["value_sd"]).values


def below(result, name):
    return (result[name] <= result[f"{name}_limit"]).values


def shares(seed, samples, features, noise, errors, new=40, draws=0, **options):
    """Return the share that each kind of interval and limit holds, for one simulated table."""
    rng = np.random.default_rng([seed, samples, features])
    both, truths = mixtures(rng, samples + new, features, noise, errors, **options)
    ds, others = both.isel(sample=slice(samples)), both.isel(sample=slice(samples, None))
    profiles = truths / np.linalg.norm(truths, axis=1, keepdims=True)
    (truth, new_truth), (profile, new_profile) = (
        np.split(a, [samples]) for a in (truths, profiles)
    )
    fit, plain = wb.mlpca(ds, 3), wb.pca(ds, 3)
    view = wb.pca(wb.normalize(fit))
    placed, checked = wb.distances(wb.project(fit, others)), wb.distances(wb.project(plain, others))
    gaps = rng.random(truth.shape) < (0.05 if errors == "independent" else 3 / truth.size)
    filled = wb.mlpca(ds.where(ds["value"].copy(data=~gaps).variable), 3)
    exact = ds.assign(value=ds["value"].copy(data=truth)).drop_vars("_seal").drop_attrs(deep=False)
    exact["value_sd"].attrs = {}
    found = {
        "MLPCA cells": in_intervals(fit, truth),
        "MLPCA cells, new samples": in_intervals(placed, new_truth),
        "MLPCA gaps": in_intervals(filled, truth)[gaps],
        "MLPCA ellipses": covered(fit, wb.project(fit, exact)["scores"].values),
        "MLPCA, normalise, PCA": in_view(view, profile),
        "The same, new samples": in_view(wb.project(view, others), new_profile),
        "PCA ellipses": in_view(plain, truth),
        "χ² limit": below(wb.distances(fit), "sample_chi2"),
        "χ² limit, new samples": below(placed, "sample_chi2"),
        "Q limit": below(own := wb.distances(plain), "q"),
        "Q limit, new samples": below(checked, "q"),
        "T² limit": below(own, "t2"),
        "T² limit, new samples": below(checked, "t2"),
    }
    if draws:
        wide = wb.bootstrap(view, draws=draws)
        found["Bootstrap"] = in_view(wide, profile)
        found["Bootstrap, new samples"] = in_view(wb.project(wide, others), new_profile)
    return found


def coverage(sets, *design, **options):
    """Return each kind's coverage over several tables."""
    found = [shares(seed, *design, **options) for seed in range(sets)]
    return {name: np.concatenate([each[name] for each in found], None).mean() for name in found[0]}


def held_out_replicates(ds, by, model, rank, folds=4):
    """Return the share of held-out replicates whose ellipse holds the mean of their specimen."""
    groups, hits = np.unique(ds[by].values, return_inverse=True)[1], []
    for fold in range(folds):
        out = groups % folds == fold
        errors = wb.errors_from_replicates(ds.isel(sample=~out), by, model=model)
        placed = wb.project(wb.mlpca(errors, rank, intercept="column"), ds.isel(sample=out))
        scores = placed["scores"].to_pandas().groupby(groups[out])
        counts = scores.transform("size").to_numpy()[:, None]
        # The mean includes the replicate itself, which brings it closer.
        miss = (placed["scores"].values - scores.transform("mean").values) / np.sqrt(1 - 1 / counts)
        plane = placed.isel(component=[0, 1], component_=[0, 1])
        hits.append(
            [
                covered(v, v["scores"].values - miss[:, : v.sizes["component"]])
                for v in (plane, placed)
            ]
        )
    return np.concatenate(hits, axis=1).mean(axis=1)
