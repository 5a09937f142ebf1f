"""Figures of merit for a view."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array, blocks
from workbench.data.layout import to_table
from workbench.data.table import groups_of
from workbench.data.uncertainty.declaring import as_floats
from workbench.steps.validation.specimens import specimens_of


def fisher_ratio(scores: Any, groups: Any) -> float:
    """Return tr(S_within⁻¹ S_between): how far apart the classes lie, beside their own spread.

    Parameters
    ----------
    scores
        A view, or its scores (n, q).
    groups
        The name of a label of the view, or a class for each sample (a DataArray goes by its
        ``sample``). Samples with no class or no scores are left out.

    Returns
    -------
    float
        Unchanged by rotating or scaling the axes; infinite if the classes differ along a
        direction in which they have no spread.

    See Also
    --------
    neighbour_accuracy : Also suits classes that are not round.

    References
    ----------
    .. [1] Fisher (1936). The use of multiple measurements in taxonomic problems. Annals of Eugenics
       7, 179–188.

    Examples
    --------
    >>> import workbench as wb
    >>> round(wb.metrics.fisher_ratio([0, 2, 4, 6], ["a", "a", "b", "b"]), 3)
    4.0
    """
    points, codes, _ = _classified(scores, groups)
    points = points - points.mean(axis=0)
    # In whitened axes S_within + S_between = I, so each eigenvalue b of S_between adds b/(1 − b).
    whitened = _orthonormal(points)
    sums = np.zeros((codes.max() + 1, whitened.shape[1]))
    np.add.at(sums, codes, whitened)
    between = np.linalg.svdvals(sums / np.sqrt(np.bincount(codes))[:, None]) ** 2
    return np.inf if (between > 1 - 1e-14).any() else float((between / (1 - between)).sum())


def neighbour_accuracy(scores: Any, groups: Any, *, by: Any = None) -> float:
    """Return the share of samples whose nearest neighbour, in standardised axes, is of their class.

    Parameters
    ----------
    scores
        A view, or its scores (n, q).
    groups
        The name of a label of the view, or a class for each sample.
    by
        What replicates share: the name of a label, or a value for each sample. A sample's own
        replicates never count as its neighbours. By default they are the samples whose names
        repeat, or that ``errors_from_replicates`` grouped.

    Returns
    -------
    float
        From 0 to 1. It describes this view only. It is too high as an accuracy for new samples if
        the view was fitted to the classes.

    See Also
    --------
    fisher_ratio : Compares the distance between classes with their spread.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.pca(wb.scale(wb.examples.load("wine")), 2)
    >>> round(wb.metrics.neighbour_accuracy(view, "cultivar"), 2)
    0.94
    """
    from scipy.spatial import KDTree

    points, codes, known = _classified(scores, groups)
    specimens = _specimens(scores, by, codes, known)
    if not specimens.any():
        raise ValueError(
            'All the samples are replicates of one specimen. If they are not, pass by="sample".'
        )
    spread = points.std(axis=0)
    points = points / np.where(spread > 0, spread, 1)
    tree, neighbours = KDTree(points), np.empty(len(points), int)
    sizes = np.bincount(specimens)[specimens]
    for size in np.unique(sizes):
        # Of one more than a specimen has, at least one point is another's.
        alike = np.flatnonzero(sizes == size)
        for rows in (alike[block] for block in blocks(len(alike), size + 1)):
            near = np.asarray(tree.query(points[rows], k=size + 1)[1])
            first = (specimens[near] != specimens[rows, None]).argmax(axis=1)
            neighbours[rows] = near[np.arange(len(rows)), first]
    return float(np.mean(codes[neighbours] == codes))


def _specimens(scores: Any, by: Any, codes: Array, known: Array) -> Array:
    """Number the specimens of the ``known`` samples."""
    if by is None and isinstance(scores, xr.Dataset) and "value" in scores:
        classes = np.full(len(known), -1)
        classes[known] = codes
        return pd.factorize(specimens_of(to_table(scores), None, classes)[known])[0]
    if by is None and "name" not in getattr(scores, "coords", {}):
        return np.arange(len(codes))
    shared = _by_sample(scores, "name" if by is None else by, "by")[known]
    numbers = groups_of([xr.Variable("sample", shared)])
    names_are_classes = by is None and np.array_equal(numbers, codes)
    return np.arange(len(codes)) if names_are_classes else numbers


def subspace_angle(first: Any, second: Any) -> float:
    """Return the angle in degrees between two subspaces: arccos |det(AᵀB)| for orthonormal A, B.

    Parameters
    ----------
    first, second
        Views, whose loadings are used, or matrices (p, q) whose columns span the subspaces. If
        one has fewer columns, the angle says how far it stands out of the other.

    Returns
    -------
    float
        0 if the subspaces are the same; 90 if one has a direction at right angles to the other.

    See Also
    --------
    workbench.simulate.triangle : Data whose true subspace is known.

    References
    ----------
    .. [1] Björck and Golub (1973). Numerical methods for computing angles between linear subspaces.
       Mathematics of Computation 27, 579–594.

    Examples
    --------
    >>> import workbench as wb
    >>> round(wb.metrics.subspace_angle([1, 0, 0], [1, 1, 0]), 1)
    45.0
    """
    first, second = (_columns(space, "loadings", "feature") for space in (first, second))
    if _both_name("feature", first, second):
        if set(first.indexes["feature"]) != set(second.indexes["feature"]):
            raise ValueError("The two subspaces must have the same features.")
        second = second.sel(feature=first["feature"].values)
    a, b = (as_floats(space, "A subspace").reshape(len(space), -1) for space in (first, second))
    if len(a) != len(b):
        raise ValueError(f"The subspaces have {len(a)} and {len(b)} features; give both as (p, q).")
    known = np.isfinite(a).all(axis=1) & np.isfinite(b).all(axis=1)
    small, large = sorted(
        (_orthonormal(a[known]), _orthonormal(b[known])), key=lambda m: m.shape[1]
    )
    if not small.size:
        raise ValueError("A subspace needs at least one column that is not all zeros.")
    # Sines keep the digits of a small angle, which a cosine near 1 has lost.
    sines = np.minimum(np.linalg.svdvals(small - large @ (large.T @ small)), 1)
    with np.errstate(divide="ignore"):
        log_cosine = np.log1p(-(sines**2)).sum() / 2
    return float(np.degrees(np.arctan2(np.sqrt(-np.expm1(2 * log_cosine)), np.exp(log_cosine))))


def _columns(given: Any, variable: str, dim: str) -> Any:
    if isinstance(given, xr.Dataset):
        if variable not in given:
            raise ValueError(f"This dataset has no {variable}. Project it first, as with wb.pca.")
        given = given[variable]
    if np.ndim(given) > 2:
        raise ValueError(
            f"These {variable} hold several views. Select one, as with trace.sel(gamma=0.2)."
        )
    labelled = isinstance(given, xr.DataArray) and dim in given.dims
    return given.transpose(dim, ...) if labelled else given


def _both_name(dim: str, *arrays: Any) -> bool:
    return all(isinstance(array, xr.DataArray) and dim in array.indexes for array in arrays)


def _orthonormal(columns: Array) -> Array:
    lengths = np.linalg.norm(columns, axis=0)
    left, singular, _ = np.linalg.svd(columns / np.where(lengths, lengths, 1), full_matrices=False)
    return left[:, singular > max(columns.shape) * np.finfo(float).eps]


def _by_sample(scores: Any, given: Any, option: str) -> Array:
    """Return a value for each sample, from a label's name or the values themselves."""
    if isinstance(given, str):
        source = (
            scores.variables if isinstance(scores, xr.Dataset) else getattr(scores, "coords", {})
        )
        names = [name for name in source if source[name].dims == ("sample",)]
        if given not in names:
            raise ValueError(f'There is no sample label "{given}". The labels are {names}.')
        given = source[given]
    scores = _columns(scores, "scores", "sample")
    if _both_name("sample", scores, given) and scores["sample"].isin(given["sample"]).all():
        given = given.sel(sample=scores["sample"].values)
    if np.shape(given) != (len(scores),):
        raise ValueError(
            f"There are {len(scores)} samples, but {option} has the shape {np.shape(given)}."
        )
    return np.asarray(given)


def _classified(scores: Any, groups: Any) -> tuple[Array, Array, Array]:
    """Return the points that have a position and a class, their class numbers, and their mask."""
    groups = _by_sample(scores, groups, "groups")
    points = as_floats(_columns(scores, "scores", "sample"), "scores")
    points = points.reshape(len(points), -1)
    known = np.isfinite(points).all(axis=1) & pd.notna(groups)
    codes, classes = pd.factorize(groups[known])
    if len(classes) < 2:
        raise ValueError(f"Separation needs at least two classes, and there are {len(classes)}.")
    return points[known], codes, known
