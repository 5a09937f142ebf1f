"""Simulated mixtures with known parts, and how often the ranges of ``mcr`` hold those parts."""

import numpy as np
from scipy.optimize import linear_sum_assignment

import workbench as wb

DESIGNS = ("overlapping", "selective", "sources", "chromatogram")


def parts(design, rng, samples=40, features=60, count=3):
    """Return contributions (n, k) and profiles (p, k). No sample is pure, but in a chromatogram."""
    axis = np.linspace(0, 1, features)[:, None]
    centres = np.linspace(0.25, 0.75, count) + rng.uniform(-0.04, 0.04, count)
    width = 0.05 if design == "selective" else 0.2
    profiles = np.exp(-0.5 * ((axis - centres) / width) ** 2)
    profiles += (
        0.4
        * np.exp(-0.5 * ((axis - rng.uniform(0.3, 0.7, count)) / width) ** 2)
        * (design != "selective")
    )
    amounts = rng.uniform(0.2, 1, (samples, count))
    if design == "selective":  # each sample lacks one component
        amounts[np.arange(samples), np.arange(samples) % count] = 0
    elif design == "sources":
        amounts = rng.lognormal(0, 0.8, (samples, count))
        profiles = rng.random((features, count)) ** 4 * 10 ** rng.uniform(-2, 0, (features, 1))
    elif design == "chromatogram":
        times = np.linspace(0, 1, samples)[:, None]
        amounts = np.exp(-0.5 * ((times - np.linspace(0.35, 0.65, count)) / 0.08) ** 2)
    return amounts, profiles


def mixtures(design, seed, noise=0.01, errors="by cell", **sizes):
    """Return a noisy dataset, and its true contributions and profiles."""
    rng = np.random.default_rng(seed)
    amounts, profiles = parts(design, rng, **sizes)
    truth = amounts @ profiles.T
    level = truth.mean(axis=0) if design == "sources" else truth.mean()
    sd, draw = noise * (level + truth), rng.standard_normal(truth.shape)
    if errors == "by cell":
        return wb.dataset(truth + sd * draw, sd=sd), amounts, profiles
    if errors == "unknown":
        return wb.dataset(truth + noise * 2 * truth.mean() * draw), amounts, profiles
    places = np.arange(truth.shape[1])
    cov = 0.9 ** np.abs(places - places[:, None]) * np.outer(sd.mean(axis=0), sd.mean(axis=0))
    return wb.dataset(truth + draw @ np.linalg.cholesky(cov).T, cov=cov), amounts, profiles


def matched(result, amounts, profiles):
    """Return the truth in the result's order, each profile at the sum of the result's own."""
    own, count = result["loadings"].values, profiles.shape[1]
    alike = np.corrcoef(result["scores"].values.T, amounts.T)[:count, count:]
    order = linear_sum_assignment(alike, maximize=True)[1]
    scales = own.sum(axis=0) / profiles[:, order].sum(axis=0)
    return amounts[:, order] / scales, profiles[:, order] * scales


def held_by_bands(result, amounts, profiles):
    """Return the shares of the true contributions and profiles that the bands hold."""
    shares = []
    for name, truth in zip(("scores", "loadings"), matched(result, amounts, profiles), strict=True):
        rounding = 1e-9 * truth.max()
        low, high = (result[f"{name}_{end}"].values for end in ("low", "high"))
        shares.append(np.mean((low - rounding <= truth) & (truth <= high + rounding)))
    return shares


def width_in_noise(result, ds):
    """Return the mean width of the profiles' bands, over that of a 95% interval with C known."""
    scores, weights = result["scores"].values, ds["value_sd"].values ** -2.0
    grams = np.einsum("ia,ij,ib->jab", scores, weights, scores)
    reach = 1.96 * np.sqrt(np.einsum("jaa->ja", np.linalg.inv(grams)))
    plain = result["loadings"].values + reach - (result["loadings"].values - reach).clip(0)
    return float((result["loadings_high"] - result["loadings_low"]).sum() / plain.sum())
