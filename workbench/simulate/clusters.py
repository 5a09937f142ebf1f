"""Classes that do not lie along the directions of greatest variance."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr
from scipy.fft import idct
from scipy.stats import special_ortho_group

from workbench.data.arrays import Array
from workbench.data.build import dataset
from workbench.data.checks import one_of, whole_number

MOST_RANDOMLY_ROTATED = 2000

Rotation = Callable[[Array], Array]  # of each row


def hidden_clusters(
    n_classes: int = 2, *, n_samples: int | None = None, n_features: int = 10, seed: int = 0
) -> xr.Dataset:
    """Simulate classes that PCA misses and projection pursuit finds.

    Parameters
    ----------
    n_classes
        Two, at ±1 with variance 0.2; or three, at the corners of a triangle, with variances 0.1
        and 0.2. The other directions hold noise of variance 1.
    n_samples
        100 for each class by default.
    n_features
        With two classes, 2 gives the picture for :func:`workbench.plot.polar`: 100 samples, with
        noise of variance 1.5, turned by 30°.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        ``value``, the label ``group``, and ``true_loadings``, which span the class means.

    See Also
    --------
    few_samples : A harder case.
    workbench.projection_pursuit : Finds these classes.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.hidden_clusters(3)
    >>> ds["value"].shape
    (300, 10)
    """
    one_of("n_classes", n_classes, (2, 3))
    width = whole_number("n_features", n_features, least=2)
    random, variances = np.random.default_rng(seed), np.ones(width)
    if n_classes == 2:
        means, variances[0] = np.array([[-1.0], [1]]), 0.2
    else:
        means, variances[:2] = np.array([[-1, -0.58], [1, -0.58], [0, 1.15]]), (0.1, 0.2)
    turn, usual = _rotation(width, random), 100 * n_classes
    if n_classes == width == 2:
        turn, usual, variances[1] = _times(np.array([[3**0.5, -1], [1, 3**0.5]]) / 2), 100, 1.5
    return _classes(usual if n_samples is None else n_samples, means, variances, turn, random)


def few_samples(
    n_classes: int = 2, *, n_samples: int = 30, n_features: int = 29, seed: int = 0
) -> xr.Dataset:
    """Simulate so few samples that pursuit with no ridge finds false clusters.

    Parameters
    ----------
    n_classes
        Two, at ±1.5 with variance 0.2; or three, at the corners of a triangle of side 4, with
        variance 0.1. The other directions have variances z² + 0.1 or z² + 0.2, for normal z.
    n_samples, n_features
        The size of the table.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        As from :func:`hidden_clusters`.

    See Also
    --------
    hidden_clusters : The same idea, with enough samples.
    workbench.ridge_trace : Chooses the ridge.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.few_samples()
    >>> ds["value"].shape
    (30, 29)
    """
    one_of("n_classes", n_classes, (2, 3))
    width = whole_number("n_features", n_features, least=2)
    random = np.random.default_rng(seed)
    if n_classes == 2:
        means, within, floor = np.array([[-1.5], [1.5]]), 0.2, 0.1
    else:
        means, within, floor = np.array([[-2, -1.16], [2, -1.16], [0, 2.3]]), 0.1, 0.2
    variances = random.standard_normal(width) ** 2 + floor
    variances[: means.shape[1]] = within
    turn = _rotation(width, random)
    return _classes(n_samples, means, variances, turn, random)


def _rotation(width: int, random: np.random.Generator) -> Rotation:
    if width > MOST_RANDOMLY_ROTATED:  # the cosine transform needs no width × width matrix
        return partial(idct, norm="ortho")
    return _times(special_ortho_group.rvs(width, random_state=random))


def _times(matrix: Array) -> Rotation:
    return lambda rows: rows @ matrix.T


def _classes(
    count: int, means: Array, variances: Array, turn: Rotation, random: np.random.Generator
) -> xr.Dataset:
    classes, axes = means.shape
    codes = np.arange(whole_number("n_samples", count, least=classes)) * classes // count
    points = random.standard_normal((count, len(variances))) * np.sqrt(variances)
    points[:, :axes] += means[codes]
    ds = dataset(turn(points), group=np.array(list("ABC"))[codes])
    loadings = turn(np.eye(axes, len(variances))).T
    return ds.assign_coords(true_loadings=(("feature", "true_component"), loadings))
