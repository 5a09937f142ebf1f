"""Small views, as another program might supply them, for the tests of figures and panels."""

import numpy as np
import pandas as pd
import xarray as xr

HOSTILE = "</script><b>$x^$</b><img src=x onerror=alert(1)>"


def foreign_view(scores, cov=None, **labels):
    """Only scores and covariances; a 1-D ``cov`` holds the sd of round errors."""
    scores = np.asarray(scores, dtype=float)
    variables = {"scores": (("sample", "component"), scores)}
    if cov is not None:
        cov = np.asarray(cov, dtype=float)
        if cov.ndim == 1:
            cov = cov[:, None, None] ** 2 * np.eye(scores.shape[1])
        variables["scores_cov"] = (("sample", "component", "component_"), cov)
    return xr.Dataset(variables, {name: ("sample", label) for name, label in labels.items()})


def random_view(count=60, rank=3, seed=0):
    """Correlated errors that range from negligible to overwhelming."""
    random = np.random.default_rng(seed)
    roots = random.normal(size=(count, rank, rank)) * 10 ** random.uniform(-2, 1, (count, 1, 1))
    return foreign_view(random.normal(size=(count, rank)), roots @ roots.mT)


def grid_view():
    """Nine named samples on a grid, row by row; then one that is wild, and one undetermined."""
    grid = [(x, y, x * y) for y in (-1, 0, 1) for x in (-1, 0, 1)]
    scores = np.array([*grid, (40, 50, 0), [np.nan] * 3])
    view = foreign_view(
        scores,
        [*np.geomspace(0.01, 0.1, 9), 30, np.nan],
        sample=list("abcdefghijk"),
        row=["low"] * 3 + ["middle"] * 3 + ["high"] * 3 + [None, "high"],
        mass=np.linspace(0.5, 5.5, 11),
        day=pd.date_range("2024-03-01", periods=11),
    )
    loadings = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 3)))[0]
    return view.assign_coords(feature=["Cu", "Fe", "Ni", "Zn"], component=[1, 2, 3]).assign(
        loadings=(("feature", "component"), loadings),
        value=(("sample", "feature"), np.arange(44.0).reshape(11, 4)),
        value_sd=(("sample", "feature"), np.full((11, 4), 0.5)),
    )
