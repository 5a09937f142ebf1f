"""Fade each sample by its uncertainty: τ = g(f(Q)).

The panels do the same in ``transparency.js``; one table of cases tests both.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from workbench.data.arrays import Array
from workbench.data.checks import one_of
from workbench.views.points import Cloud, check_view, cloud_of, component_positions

QUALITIES = ("eigenvalue", "trace", "volume", "diagonal")
TRANSFORMS = ("log", "identity", "square", "sqrt", "rank")
MAPPINGS = ("ramp", "linear", "sigmoid", "step")

# The default cut-offs are errors of these sizes, as shares of the scores' standard deviation.
# An error of 0.2 widens the cloud by 2%. At 1, a score places its sample no better than the
# cloud's centre does; any lower, and samples that do tell something would vanish.
OPAQUE_ERROR = 0.2
TRANSPARENT_ERROR = 1.0
ALWAYS_OPAQUE_SHARE = 0.2
# The sigmoid passes 2% and 98% at the cut-offs.
SIGMOID_STEEPNESS = 4.0
# Qualities that differ by less than this share are equal but for rounding.
EQUAL = 1e-6
INVISIBLE = 0.98  # the transparency beyond which a point counts as not shown


class Assessment(NamedTuple):
    """Q for each sample (NaN if it is undetermined), and the default cut-offs."""

    qualities: Array
    automatic: tuple[float, float] = (0.0, 0.0)
    swamped: bool = False  # only the promise of a view that is never empty keeps any on show


def transparency(
    view: xr.Dataset,
    *,
    quality: str | ArrayLike = "eigenvalue",
    transform: str = "log",
    mapping: str = "ramp",
    cutoffs: Sequence[float] | None = None,
    components: Sequence[Hashable] | None = None,
) -> xr.DataArray:
    """Give each sample a transparency τ, from 0 (opaque) to 1 (invisible).

    Parameters
    ----------
    view
        Any result with ``scores``. Without ``scores_cov`` or a quality of your own, nothing fades.
    quality
        Q, which is larger for a worse sample: the covariance's largest ``"eigenvalue"``, its
        ``"trace"``, its ellipsoid's ``"volume"`` or its largest ``"diagonal"`` element. Or your own
        non-negative number for each sample, as an array or the name of a label.
    transform
        f: ``"log"``, ``"identity"``, ``"square"``, ``"sqrt"`` or ``"rank"``.
    mapping
        g: a ``"ramp"`` or a ``"sigmoid"`` between the cut-offs, a ``"step"`` at the transparent
        one, or ``"linear"`` from the best sample to the worst.
    cutoffs
        The opaque and the transparent cut-off, as values of Q. By default a sample starts to fade
        when its error is 0.2 of the spread of the scores and is gone when it equals that spread.
        Both are raised if fewer than a fifth of the samples would be opaque.
    components
        The axes on show; the first two by default.

    Returns
    -------
    xarray.DataArray
        τ along ``sample``, with the cut-offs as an attribute. An undetermined sample has τ = 1.

    See Also
    --------
    workbench.plot.scores : Draws the samples with this transparency.
    workbench.panels.scores : Lets you drag the cut-offs.

    References
    ----------
    .. [1] Wentzell and Hou (2012). Exploratory data analysis with noisy measurements. Journal of
       Chemometrics 26, 264–281.

    Examples
    --------
    >>> import workbench as wb
    >>> view = wb.mlpca(wb.simulate.triangle(n_samples=90), 2)
    >>> tau = wb.transparency(view)
    >>> reliable = view.isel(sample=(tau < 0.5).values)
    """
    check_view(view)
    cloud = cloud_of(view, component_positions(view, components))
    assessment = assess(view, cloud, quality)
    used = assessment.automatic if cutoffs is None else checked_cutoffs(cutoffs)
    labels = {name: c for name, c in view["scores"].coords.items() if c.dims == ("sample",)}
    return xr.DataArray(
        fade(assessment.qualities, transform, mapping, used),
        dims="sample",
        coords={name: label.variable for name, label in labels.items()},
        name="transparency",
        attrs={"long_name": "Transparency", "cutoffs": list(used)},
    )


def checked_cutoffs(cutoffs: Sequence[float]) -> tuple[float, float]:
    """Return the cut-offs as a pair of floats, if they are in order."""
    pair = np.asarray(cutoffs, dtype=float)
    if pair.shape != (2,) or not 0 <= pair[0] <= pair[1] < np.inf:
        raise ValueError(
            "cutoffs must be two values of the quality, (opaque, transparent), with "
            f"0 ≤ opaque ≤ transparent; not {cutoffs!r}."
        )
    return float(pair[0]), float(pair[1])


def assess(view: xr.Dataset, cloud: Cloud, quality: str | ArrayLike) -> Assessment:
    """Measure each sample's Q, and choose cut-offs that suit the spread of the scores."""
    placed = cloud.placed
    if not isinstance(quality, str) or quality not in QUALITIES:
        qualities = np.where(placed, own_quality(view, quality), np.nan)
        numbers = qualities[np.isfinite(qualities)]
        # The user's number has no scale that we know of, so its worse half fades.
        opaque, transparent = np.quantile(numbers, [0.5, 0.95]) if numbers.size else (0.0, 0.0)
        return Assessment(qualities, (float(opaque), float(transparent)))
    qualities = np.where(placed, 0.0, np.nan)
    if cloud.cov is None:
        return Assessment(qualities)
    known = placed & np.isfinite(cloud.cov).all(axis=(1, 2))
    qualities[~known] = np.nan
    if not known.any():
        return Assessment(qualities)
    qualities[known] = _measure(cloud.cov[known], quality)
    spread = np.diag(_spread(cloud.scores[known], cloud.cov[known]))[np.newaxis]
    small, large = (
        float(_measure(share**2 * spread, quality)[0])
        for share in (OPAQUE_ERROR, TRANSPARENT_ERROR)
    )
    opaque = max(small, float(np.quantile(qualities[known], ALWAYS_OPAQUE_SHARE)))
    power = cloud.scores.shape[1] if quality == "volume" else 2
    transparent = opaque * (TRANSPARENT_ERROR / OPAQUE_ERROR) ** power
    return Assessment(qualities, (opaque, transparent), swamped=opaque > large > 0)


def own_quality(view: xr.Dataset, quality: str | ArrayLike) -> Array:
    """Read the user's number for each sample, from a label's name or an array."""
    if isinstance(quality, str):
        numeric = [
            str(name)
            for name, label in view.variables.items()
            if label.dims == ("sample",) and label.dtype.kind in "iuf"
        ]
        one_of("quality", quality, [*QUALITIES, *numeric])
        quality = view[quality]
    elif isinstance(quality, xr.DataArray) and "sample" in quality.indexes:
        quality = quality.reindex(sample=view["sample"].values)
    numbers = np.asarray(quality, dtype=float)
    if numbers.shape != (view.sizes["sample"],):
        raise ValueError(
            f"quality needs one number for each of the {view.sizes['sample']} samples, and has "
            f"the shape {numbers.shape}."
        )
    if (numbers < 0).any():
        raise ValueError(
            f'The quality of sample "{view["sample"].values[(numbers < 0).argmax()]}" is negative. '
            "Give a number that is 0 for a perfect sample and larger for a worse one."
        )
    return numbers


def fade(qualities: Array, transform: str, mapping: str, cutoffs: tuple[float, float]) -> Array:
    """Map Q to τ."""
    one_of("transform", transform, TRANSFORMS)
    one_of("mapping", mapping, MAPPINGS)
    known = np.isfinite(qualities)
    tau = np.where(known, 0.0, 1.0)
    ordered = np.sort(qualities[known])
    if not ordered.size or ordered[-1] == 0:
        return tau
    if ordered[-1] - ordered[0] <= EQUAL * ordered[-1] and ordered[-1] <= cutoffs[1]:
        return tau
    if mapping == "linear":
        cutoffs = ordered[0], ordered[-1]
    f = _transform(transform, ordered)
    values, (low, high) = f(qualities[known]), f(np.array(cutoffs))
    if mapping == "step" or high <= low:
        tau[known] = qualities[known] > cutoffs[1]
    elif mapping == "sigmoid":
        tau[known] = 0.5 + 0.5 * np.tanh(SIGMOID_STEEPNESS * ((values - low) / (high - low) - 0.5))
    else:
        tau[known] = np.clip((values - low) / (high - low), 0, 1)
    return tau


def _transform(name: str, ordered: Array) -> Callable[[Array], Array]:
    # An exact sample, with Q = 0, has no logarithm: it counts as ten times better than the next.
    floor = ordered[ordered > 0][0] / 10 if ordered[0] == 0 else np.finfo(float).tiny
    transforms: dict[str, Callable[[Array], Array]] = {
        "log": lambda q: np.log10(np.maximum(q, floor)),
        "identity": np.asarray,
        "square": np.square,
        "sqrt": np.sqrt,
        "rank": lambda q: np.searchsorted(ordered, q * (1 + EQUAL), side="right") / len(ordered),
    }
    return transforms[name]


def _measure(cov: Array, quality: str) -> Array:
    if quality == "eigenvalue":
        return np.asarray(np.linalg.eigvalsh(cov)[:, -1], dtype=float)
    if quality == "volume":
        half = cov.shape[1] / 2
        return math.pi**half / math.gamma(half + 1) * np.sqrt(np.maximum(np.linalg.det(cov), 0))
    variances = np.diagonal(cov, axis1=1, axis2=2)
    return variances.sum(axis=1) if quality == "trace" else variances.max(axis=1)


def _spread(scores: Array, cov: Array) -> Array:
    """Variance along each axis, in which a sample whose error dwarfs the cloud has no say."""
    size = np.median(((scores - np.median(scores, axis=0)) ** 2).sum(axis=1))
    errors = np.trace(cov, axis1=1, axis2=2)
    weights = (size / (errors + size)) ** 2 if size > 0 else None
    mean = np.average(scores, axis=0, weights=weights)
    return np.average((scores - mean) ** 2, axis=0, weights=weights)
