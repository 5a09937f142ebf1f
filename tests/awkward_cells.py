"""Gross cells, noise models and limits: studies that the tests run small, the benchmark in full."""

import warnings

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import cross_val_score

import workbench as wb


def mixtures(rng, samples, features, rank, skew=0.5):
    """Return positive mixtures of mean 1, and their profiles (features, rank)."""
    profiles = rng.gamma(2.0, size=(features, rank))
    truth = rng.lognormal(sigma=skew, size=(samples, rank)) @ profiles.T
    return truth / truth.mean(), profiles


def spoilt(seed, share, errors="stated", shape=(90, 20, 3), factor=10.0, skew=0.5):
    """Return mixtures with a share of the cells (at least one, if any) multiplied by a factor.

    Also their true profiles, and which cells those are.
    """
    rng = np.random.default_rng(seed)
    truth, profiles = mixtures(rng, *shape, skew)
    sd = {"proportional": 0.03 * truth, "stated": rng.lognormal(-4, 0.7, truth.shape)}.get(
        errors, 0.02
    )
    values, gross = rng.normal(truth, sd), np.zeros(truth.shape, bool)
    gross.flat[rng.choice(truth.size, int(np.ceil(share * truth.size)), replace=False)] = True
    values[gross] *= factor
    if errors == "proportional":
        return wb.with_errors(wb.dataset(values), proportional=0.03), profiles, gross
    return wb.dataset(values, sd=None if errors == "unknown" else sd), profiles, gross


def robust_figures(seed, share, errors="stated", shape=(90, 20, 3), **options):
    """Return the angle to the true subspace, and the gross cells missed and the others flagged."""
    ds, profiles, gross = spoilt(seed, share, errors, shape, **options)
    fit = wb.mlpca(ds, shape[2], robust=True)
    flags = fit["outlier"].values
    angle = wb.metrics.subspace_angle(fit["loadings"].values, profiles)
    return angle, int((gross & ~flags).sum()), int((flags & ~gross).sum())


def plain_figures(seed, share, errors="stated", shape=(90, 20, 3)):
    """Return the plain fit's angle to the true subspace, and whether it named steering cells."""
    ds, profiles, _ = spoilt(seed, share, errors, shape)
    with warnings.catch_warnings(record=True, action="always") as warned:
        fit = wb.mlpca(ds, shape[2])
    angle = wb.metrics.subspace_angle(fit["loadings"].values, profiles)
    return angle, any("steer" in str(warning.message) for warning in warned)


def noisy(seed, noise, shape=(200, 30, 2)):
    """Return counts of mean 2 or values with 30% noise, with that noise model, and the truth."""
    rng = np.random.default_rng(seed)
    truth = 2 * mixtures(rng, *shape)[0]
    if noise == "counting":
        return wb.with_errors(wb.dataset(rng.poisson(truth)), counting=True), truth
    if noise == "proportional":
        return wb.with_errors(wb.dataset(rng.normal(truth, 0.3 * truth)), proportional=0.3), truth
    truth = np.repeat(truth[: shape[0] // 4], 4, axis=0)
    gains = rng.normal(1, 0.05, (len(truth), 1))
    ds = wb.dataset(rng.normal(gains * truth, 0.3 * truth), specimen=np.arange(len(truth)) // 4)
    return wb.errors_from_replicates(ds, "specimen", model="parametric"), truth


def bias(seed, noise, shape=(200, 30, 2), intercept="none"):
    """Return the relative bias of the estimate, for half the samples fitted and half projected."""
    ds, truth = noisy(seed, noise, shape)
    halves = slice(len(truth) // 2), slice(len(truth) // 2, None)
    fit = wb.mlpca(ds.isel(sample=halves[0]), shape[2], intercept=intercept)
    results = fit, wb.project(fit, ds.isel(sample=halves[1]))
    pairs = zip(results, halves, strict=True)
    return [float(result["value"].sum() / truth[half].sum() - 1) for result, half in pairs]


def two_batches(seed, errors="proportional", samples=200, noise=0.05, high=10.0):
    """Return one population of rank 3. In 3 of 8 analytes one batch has 100 times the limit."""
    rng = np.random.default_rng(seed)
    truth = mixtures(rng, samples, 8, 3)[0]
    values, batch = rng.normal(truth, noise * truth), np.arange(samples) % 2
    limits = np.zeros(truth.shape)
    limits[:, :3] = np.where(batch[:, None], high, high / 100) * np.median(truth[:, :3], axis=0)
    below = values < limits
    values = np.where(below, limits / 2, values)
    sd = np.where(below, 5 * limits / 6, noise * truth) if errors == "stated" else None
    ds = wb.dataset(values, sd=sd, batch=batch).assign(below_limit=(("sample", "feature"), below))
    return wb.with_errors(ds, proportional=noise) if errors == "proportional" else ds, truth


def batch_figures(ds, prepare, rank):
    """Return how well LDA tells the batch from the scores, of fitted and of new samples."""
    half = ds.sizes["sample"] // 2
    fit = wb.mlpca(prepare(ds.isel(sample=slice(half))), rank, intercept="column")
    return [
        cross_val_score(LinearDiscriminantAnalysis(), r["scores"].values, r["batch"].values).mean()
        for r in (fit, wb.project(fit, ds.isel(sample=slice(half, None))))
    ]


PREPROCESSING = {
    "normalize": wb.normalize,
    "area": lambda ds: wb.normalize(ds, "area"),
    "pqn": lambda ds: wb.normalize(ds, "pqn"),
    "snv": wb.snv,
    "msc": wb.msc,
    "clr": wb.clr,
    "savgol": wb.savgol,
    "first derivative": lambda ds: wb.savgol(ds, derivative=1),
    "second derivative": lambda ds: wb.savgol(ds, 15, derivative=2),
    "snv, derivative": lambda ds: wb.savgol(wb.snv(ds), derivative=1),
    "derivative, snv": lambda ds: wb.snv(wb.savgol(ds, derivative=1)),
    "savgol, msc, scale": lambda ds: wb.scale(wb.msc(wb.savgol(ds))),
    "savgol, scale, snv": lambda ds: wb.snv(wb.scale(wb.savgol(ds))),
    "savgol, range": lambda ds: wb.normalize(wb.savgol(ds).isel(feature=slice(8, -8))),
    "polynomial baseline": lambda ds: wb.baseline(ds, "polynomial"),
}


def spectra(samples, features, seed=0):
    """Return mixtures of three bands on a sloping floor, with an sd for each cell."""
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, features)
    bands = np.exp(-(((axis - np.c_[[0.25, 0.5, 0.7]]) / 0.08) ** 2)) + 0.2 + 0.1 * axis
    truth = rng.lognormal(sigma=0.5, size=(samples, 3)) @ bands
    sd = 0.01 * np.sqrt(truth) * rng.lognormal(sigma=0.5, size=truth.shape)
    return wb.dataset(rng.normal(truth, sd), sd=sd, features=np.arange(features))
