"""Tables with one population, and a check of memberships against the truth."""

import numpy as np
import pandas as pd


def _normalised(values):
    return values / values.sum(axis=1, keepdims=True)


def _factors(rng, shape, count):
    return rng.normal(size=(shape[0], count)) @ rng.normal(size=(count, shape[1]))


ONE_POPULATION = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "t3": lambda rng, shape: rng.standard_t(3, shape),
    "counts": lambda rng, shape: rng.poisson(rng.uniform(0.2, 3, shape[1]), shape) * 1.0,
    "correlated log-normal": lambda rng, shape: np.exp(
        0.5 * _factors(rng, shape, 2) + 0.3 * rng.normal(size=shape)
    ),
    "normalised log-normal": lambda rng, shape: _normalised(rng.lognormal(size=shape)),
    "mixtures of three": lambda rng, shape: rng.normal(
        rng.dirichlet(np.ones(3), shape[0]) @ rng.uniform(size=(3, shape[1])), 0.01
    ),
    "a reaction in time": lambda rng, shape: rng.normal(
        np.exp(-np.outer(np.linspace(0, 1, shape[0]), rng.uniform(0.5, 5, shape[1]))), 0.01
    ),
    "cut at a detection limit": lambda rng, shape: np.maximum(rng.normal(size=shape), -0.5),
}


def dealt(ds, count):
    """Return some samples at random, and the others."""
    order = np.random.default_rng(0).permutation(ds.sizes["sample"])
    return ds.isel(sample=order[:count]), ds.isel(sample=order[count:])


def claims(model, found):
    """Return each membership in ``found``, and whether the sample is of that cluster's group."""
    meanings = pd.crosstab(model["cluster"].values, model["group"].values).idxmax(axis=1)
    right = found["group"].values[:, None] == meanings.to_numpy()
    return np.array([found["membership"].values.ravel(), right.ravel()])
