"""How many real samples lie past the limits of ``distances``, and how many planted outliers do.

Each table gets PCA with 2, 3 and 5 components. Most of the tables need WORKBENCH_TEST_DATA. The
rule for long tails was chosen on those marked *.
"""

import numpy as np
import pandas as pd
from real_tables import real_tables
from scipy.special import chdtri

import workbench as wb

CHOSEN_ON = {"wine", "olive_oil", "st_louis", "coffee", "fermentation", "baltimore", "gastric"}
LEVELS, FOLDS = (0.95, 0.99), 5


def fitted(values, components):
    ds = wb.dataset(values)
    return wb.pca(wb.scale(ds) if values.shape[1] < 150 else ds, components)


def past(view, kind):
    """Return the samples past each limit, and past the one for normal data."""
    found = {}
    for level in LEVELS:
        checked = wb.distances(view, level=level)
        for name in "q", "t2":
            limit = checked[f"{name}_limit"]
            found[kind, name, level] = (checked[name] > limit).values
            if "if_normal" in limit.attrs:
                found["if normal", name, level] = checked[name].values > limit.if_normal
    return pd.DataFrame(found)


def alarms(values, components):
    folds = np.random.default_rng(0).permutation(len(values)) % FOLDS
    new = (
        wb.project(fitted(values[folds != k], components), wb.dataset(values[folds == k]))
        for k in range(FOLDS)
    )
    held_out = pd.concat(past(view, "held out") for view in new)
    return pd.concat([past(fitted(values, components), "fitted").mean(), held_out.mean()])


def found_among_real(values, seed):
    """Add noise to 3% of the samples, with the Q of 3 times the others' 99th percentile."""
    rng = np.random.default_rng(seed)
    view = wb.distances(fitted(values, 3))
    values, count = view["value"].values.copy(), -(-3 * len(values) // 100)
    rows, noise = rng.permutation(len(values))[:count], rng.normal(size=values[:count].shape)
    size = np.sqrt(3 * np.quantile(view["q"], 0.99))
    values[rows] += size * noise / np.linalg.norm(noise, axis=1, keepdims=True)
    return past(wb.pca(wb.dataset(values), 3), "fitted").iloc[rows].mean()


def found_among_normal(count, size, seed):
    """Give ``count`` of 100 normal samples a Q of ``size`` times the true 99% limit."""
    values = np.random.default_rng(seed).normal(size=(100, 13))
    rest = values[:count, 3:]
    rest *= np.sqrt(size * chdtri(10, 0.01)) / np.linalg.norm(rest, axis=1, keepdims=True)
    view = wb.pca(wb.dataset(values * np.r_[12, 9, 7, np.ones(10)]), 3)
    return past(view, "fitted")[: count or None].mean()


def show(title, rows):
    print(f"\n{title}, %\n{(100 * pd.DataFrame(rows).T.sort_index(axis=1)).round(1).to_string()}")


if __name__ == "__main__":
    rates, power = {}, {}
    for name, ds, _ in real_tables():
        values = ds["value"].dropna("feature").values
        values = values[:, np.ptp(values, axis=0) > 0][:, :: -(-values.shape[1] // 400)]
        name += "*" * (name in CHOSEN_ON)
        rates[name] = sum(alarms(values, components) for components in (2, 3, 5)) / 3
        found = sum(found_among_real(values, seed) for seed in range(8)) / 8
        power[name] = found.xs(("q", 0.99), level=(1, 2))
    for mark, title in (True, "mean of *"), (False, "mean of the others"):
        chosen = [name for name in power if name.endswith("*") == mark]
        rates[title] = pd.DataFrame(rates)[chosen].mean(axis=1)
    show("Samples past the limit", rates)
    show("Outliers found among real samples", power | {"mean": sum(power.values()) / len(power)})
    designs = (0, 1), (1, 1.5), (5, 2), (10, 2), (10, 4), (20, 3)
    show(
        "Outliers found among normal samples, by number and size (0: false alarms)",
        {each: sum(found_among_normal(*each, seed) for seed in range(40)) / 40 for each in designs},
    )
