"""Tables of known low rank whose errors differ widely from cell to cell.

Each has the truth beside it: ``true_value`` (sample, feature), ``true_loadings`` (feature,
source), which span the true subspace, ``true_scores`` (sample, source) and ``true_offset``
(feature). Where there are classes, they are the label ``group``.
"""

import numpy as np
import xarray as xr
from scipy.special import ndtri

from workbench.data.arrays import Array
from workbench.data.build import dataset
from workbench.data.checks import one_of, whole_number

TRIANGLE_CORNERS = np.array([(-0.5, -1 / 12**0.5), (0.5, -1 / 12**0.5), (0.0, 1 / 3**0.5)])
HARD_CENTRES = np.array([(-3, -3, 0, 0, 3, 3), (0, 3, -3, 3, 0, -3), (3, 0, 3, -3, -3, 0)])


def triangle(
    *,
    n_samples: int = 300,
    n_features: int = 20,
    alpha: float = 0.5,
    sigma_log: float = 0.5,
    errors: str = "sample",
    seed: int = 0,
) -> xr.Dataset:
    """Three classes at the corners of a unit triangle, which the worst measurements hide.

    Parameters
    ----------
    n_samples, n_features
        The size of the table. The classes, of spread 0.15, lie in a random plane.
    alpha
        The share of the sd that lie above 0.2.
    sigma_log
        The spread of log₁₀ sd. No sd is below 0.001.
    errors
        Draw one sd for each ``"sample"`` or for each ``"cell"``.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        ``value`` and ``value_sd``, with ``true_value``, ``true_scores``, ``true_loadings`` and
        ``true_offset``. The classes are the label ``group``.

    See Also
    --------
    triangle_grid : Repeats it over many kinds of errors.
    workbench.mlpca : Finds the classes again.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.triangle(sigma_log=0.75)
    >>> ds["value_sd"].shape
    (300, 20)
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    if not 0 <= sigma_log < np.inf:
        raise ValueError(f"sigma_log must be 0 or more, not {sigma_log!r}.")
    rng = np.random.default_rng(seed)
    groups = _groups(n_samples, 3)
    scores = TRIANGLE_CORNERS[groups] + 0.15 * rng.standard_normal((n_samples, 2))
    loadings = _rotation(whole_number("n_features", n_features, least=2), 2, rng)
    width = 1 if one_of("errors", errors, ("sample", "cell")) == "sample" else n_features
    sd = 0.2 * 10 ** (sigma_log * (rng.standard_normal((n_samples, width)) + ndtri(alpha)))
    return _measured(scores, loadings, np.zeros(n_features), sd.clip(0.001), rng, groups)


def line(*, n_samples: int = 40, seed: int = 0) -> xr.Dataset:
    """Two classes on the line y = x + 5, with sd = 0.1 + exp(z): the picture of an intercept.

    Parameters
    ----------
    n_samples
        The number of samples, half in each class.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        ``value`` and ``value_sd``, with ``true_value``, ``true_scores``, ``true_loadings`` and
        ``true_offset``. The classes are the label ``group``.

    See Also
    --------
    workbench.mlpca : Fits the line, with or without an intercept.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.line()
    >>> ds["true_offset"].values
    array([0., 5.])
    """
    rng = np.random.default_rng(seed)
    groups = _groups(n_samples, 2)
    x = 5 + 10 * groups + rng.standard_normal(n_samples)
    sd = 0.1 + np.exp(rng.standard_normal((n_samples, 2)))
    diagonal = np.full((2, 1), 0.5**0.5)
    scores = 2**0.5 * x[:, None]
    return _measured(scores, diagonal, np.array([0.0, 5.0]), sd, rng, groups, ["x", "y"])


def hard(*, n_samples: int = 300, intercept: bool = False, seed: int = 0) -> xr.Dataset:
    """Three classes in 6 of 12 dimensions, with sd = 0.1 + exp(2z): full of local optima.

    Parameters
    ----------
    n_samples
        The number of samples, a third in each class.
    intercept
        Add 1, 2, … 12 to the features.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        ``value`` and ``value_sd``, with ``true_value``, ``true_scores``, ``true_loadings`` and
        ``true_offset``. The classes are the label ``group``.

    See Also
    --------
    triangle : An easier case.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.hard(intercept=True)
    >>> ds["true_loadings"].shape
    (12, 6)
    """
    rng = np.random.default_rng(seed)
    groups = _groups(n_samples, 3)
    scores = HARD_CENTRES[groups] + rng.standard_normal((n_samples, 6))
    loadings = _rotation(12, 6, rng)
    sd = 0.1 + np.exp(2 * rng.standard_normal((n_samples, 12)))
    offset = np.arange(1.0, 13) * one_of("intercept", intercept, (False, True))
    return _measured(scores, loadings, offset, sd, rng, groups)


def tiny(
    *,
    n_samples: int = 6,
    n_features: int = 5,
    rank: int = 3,
    intercept: str = "column",
    seed: int = 0,
) -> xr.Dataset:
    """Standard normal factors with small errors, sd = 0.01 + |0.2z|, for studies of χ².

    Parameters
    ----------
    n_samples, n_features
        The size of the table.
    rank
        The number of true components.
    intercept
        ``"none"``, ``"column"``, ``"row"`` or ``"both"``, as in :func:`workbench.mlpca`.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        ``value`` and ``value_sd``, with ``true_value``, ``true_scores``, ``true_loadings`` and
        ``true_offset``. A row intercept is ``true_row_offset``.

    See Also
    --------
    workbench.plot.chi2_pp : Checks the χ² of many such fits.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.tiny(rank=2)
    >>> ds["true_scores"].shape
    (6, 2)
    """
    rng = np.random.default_rng(seed)
    shape = whole_number("n_samples", n_samples), whole_number("n_features", n_features)
    one_of("intercept", intercept, ("none", "column", "row", "both"))
    scores = rng.standard_normal((n_samples, whole_number("rank", rank)))
    loadings = rng.standard_normal((n_features, rank))
    offset = rng.standard_normal(n_features) * (intercept in ("column", "both"))
    levels = rng.standard_normal(n_samples) if intercept in ("row", "both") else None
    sd = 0.01 + np.abs(0.2 * rng.standard_normal(shape))
    return _measured(scores, loadings, offset, sd, rng, levels=levels)


def _groups(n_samples: int, classes: int) -> Array:
    return np.arange(whole_number("n_samples", n_samples, least=classes)) * classes // n_samples


def _rotation(features: int, rank: int, rng: np.random.Generator) -> Array:
    return np.linalg.qr(rng.standard_normal((features, rank)))[0]


def _measured(
    scores: Array,
    loadings: Array,
    offset: Array,
    sd: Array,
    rng: np.random.Generator,
    groups: Array | None = None,
    features: list[str] | None = None,
    levels: Array | None = None,
) -> xr.Dataset:
    truth = scores @ loadings.T + offset + (0.0 if levels is None else levels[:, None])
    labels = {} if groups is None else {"group": np.array(["A", "B", "C"])[groups]}
    values = truth + sd * rng.standard_normal(truth.shape)
    ds = dataset(values, sd=np.broadcast_to(sd, truth.shape), features=features, **labels)
    if levels is not None:
        ds["true_row_offset"] = ("sample", levels)
    # As coordinates, arrays with no sample axis keep their shape in concat and where.
    return ds.assign(
        true_value=(("sample", "feature"), truth), true_scores=(("sample", "source"), scores)
    ).assign_coords(
        true_loadings=(("feature", "source"), loadings), true_offset=("feature", offset)
    )
