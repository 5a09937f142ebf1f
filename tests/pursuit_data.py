"""The published data on which pursuit has reference values, and simple classes."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

import workbench as wb


def olive_oil():
    return wb.scale(wb.examples.load("olive_oil"))


def _classes(path, label, *others):
    table = pd.read_csv(path)
    return wb.dataset(table.drop(columns=[label, *others]), group=table[label].astype(str).values)


def salmon(folder):
    return wb.scale(_classes(folder / "reference/salmon_nmr.csv", "class"))


def soybean(folder):
    return _classes(folder / "reference/soybean_small.csv", "class")


def cow_diet(folder):
    return _classes(folder / "reference/cow_diet.csv", "Diet", "Sample")


def classes(shape, shares, apart, *, seed=0, noise="normal", rotated=True, hidden=False):
    """Gaussian classes whose means are ``apart`` sd from each other, beside features of noise."""
    rng, count = np.random.default_rng(seed), len(shares)
    group = np.searchsorted(np.cumsum(shares), (np.arange(shape[0]) + 0.5) / shape[0])
    values = NOISES[noise](rng, shape)
    if count == 2:
        values[:, 0] = rng.normal(apart * group)
    else:
        values[:, :count] = rng.normal(np.eye(count)[group] * apart / 2**0.5)
    if hidden:  # from PCA: the classes get the least variance
        values[:, : count - (count == 2)] *= 0.7 / values[:, 0].std()
    if rotated:
        values = values @ np.linalg.qr(rng.normal(size=(shape[1], shape[1]))).Q
    return wb.dataset(values, group=group)


NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "t3": lambda rng, shape: rng.standard_t(3, shape),
    "uniform": lambda rng, shape: rng.uniform(-1.7, 1.7, shape),
}


def standardised(view):
    return (view["scores"] / view["scores"].std("sample")).values


def spread_of_radii(view):
    """0 for a ring, and 0.52 for a Gaussian cloud."""
    radii = np.linalg.norm(standardised(view), axis=1)
    return radii.std() / radii.mean()


def balanced_accuracy(view):
    """The nearest-neighbour accuracy of each class, averaged."""
    scores, group = standardised(view), view["group"].values
    nearest = KDTree(scores).query(scores, 2)[1][:, 1]
    return pd.Series(group[nearest] == group).groupby(group).mean().mean()
