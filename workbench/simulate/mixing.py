"""Non-negative peak spectra, mixed in known proportions."""

import numbers

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

from workbench.data.build import dataset
from workbench.data.checks import one_of, whole_number

PEAKS = 4
# The peak of each amino acid in water, and its half-widths at half height below and above, in nm.
AMINO_ACIDS = {
    "tryptophan": {"emission": (350, 24, 38), "excitation": (280, 24, 12)},
    "tyrosine": {"emission": (303, 12, 23), "excitation": (275, 14, 9)},
    "phenylalanine": {"emission": (282, 10, 20), "excitation": (258, 15, 9)},
}


def mixtures(
    layout: str = "table",
    *,
    n_sources: int = 3,
    n_samples: int | None = None,
    n_features: int | None = None,
    noise: float = 0.01,
    seed: int = 0,
) -> xr.Dataset:
    """Simulate mixtures of a few pure spectra, with the truth beside them.

    Parameters
    ----------
    layout
        ``"table"`` gives a dataset. ``"image"`` (y, x, wavenumber) and ``"eem"`` (sample,
        emission, excitation) give a cube for ``unfold``.
    n_sources
        The number of pure spectra.
    n_samples
        The number of mixtures: 40, or 12 EEMs. For an image, the pixels along a side: 48.
    n_features
        The points of a spectrum: 400, or 200 in an image. For an EEM, the emission wavelengths: 80,
        with half as many for excitation.
    noise
        The sd of the independent errors, where the tallest peak of each pure spectrum is 1.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        ``value``, ``value_sd`` (unless ``noise`` is 0), ``true_sources``, ``true_proportions`` and
        the label ``main_source``.

    See Also
    --------
    workbench.ica : Recovers the pure spectra.
    workbench.unfold : Turns a cube into a table.

    Examples
    --------
    >>> import workbench as wb
    >>> ds = wb.simulate.mixtures(n_sources=2)
    >>> ds["true_sources"].shape
    (400, 2)
    """
    one_of("layout", layout, ("table", "image", "eem"))
    samples, points = {"table": (40, 400), "image": (48, 200), "eem": (12, 80)}[layout]
    samples = whole_number("n_samples", samples if n_samples is None else n_samples)
    points = whole_number("n_features", points if n_features is None else n_features, least=4)
    count = whole_number("n_sources", n_sources)
    rng = np.random.default_rng(seed)
    pure = (_random_landscapes if layout == "eem" else _spectra)(count, points, rng)
    shares = (_phases if layout == "image" else _proportions)(count, samples, rng)
    return _mixed(shares, pure, [f"source {number + 1}" for number in range(count)], noise, rng)


def amino_acids(*, n_samples: int = 12, noise: float = 0.01, seed: int = 0) -> xr.Dataset:
    """Simulate fluorescence landscapes (EEMs) of mixtures of the three aromatic amino acids.

    The excitation and emission peaks are those in water: tryptophan at 280 and 350 nm, tyrosine at
    275 and 303 nm, and phenylalanine at 258 and 282 nm. The bands are smooth approximations, all of
    the same height, with no light scatter.

    Parameters
    ----------
    n_samples
        The number of mixtures.
    noise
        The sd of the independent errors, where the peak of each pure compound is 1.
    seed
        The same seed gives the same data.

    Returns
    -------
    xarray.Dataset
        A cube (sample, emission, excitation) for ``unfold``, with the variables of
        :func:`mixtures`. Its sources have the names of the amino acids.

    See Also
    --------
    mixtures : Any number of sources, with peaks at random places.
    workbench.unfold : Turns a cube into a table.

    Examples
    --------
    >>> import workbench as wb
    >>> cube = wb.simulate.amino_acids()
    >>> sources = wb.ica(wb.unfold(cube), 3)
    >>> sorted(wb.match(sources, cube["true_sources"])["best"].values.tolist())
    ['phenylalanine', 'tryptophan', 'tyrosine']
    """
    axes = {"emission": np.arange(260.0, 451, 2), "excitation": np.arange(230.0, 311, 2)}
    profiles = []
    for name, axis in axes.items():
        centre, below, above = np.array([acid[name] for acid in AMINO_ACIDS.values()]).T[..., None]
        profiles.append(0.5 ** (((axis - centre) / np.where(axis < centre, below, above)) ** 2))
    rng = np.random.default_rng(seed)
    shares = _proportions(len(AMINO_ACIDS), whole_number("n_samples", n_samples), rng)
    return _mixed(shares, _landscapes(axes, profiles), list(AMINO_ACIDS), noise, rng)


def _mixed(
    shares: xr.DataArray,
    pure: xr.DataArray,
    names: list[str],
    noise: float,
    rng: np.random.Generator,
) -> xr.Dataset:
    if not isinstance(noise, numbers.Real) or not 0 <= float(noise) < np.inf:
        raise ValueError(f"noise must be a standard deviation of 0 or more, not {noise!r}.")
    value = xr.dot(shares, pure, dim="source")
    value = (value + noise * rng.standard_normal(value.shape)).assign_attrs(long_name="Intensity")
    value = value.assign_coords(pure.coords)
    if value.ndim == 2:
        ds = dataset(value, sd=noise or None)
        pure = pure.drop_vars("wavenumber").rename(wavenumber="feature")
    else:
        ds = value.to_dataset(name="value")
        if noise:
            ds["value_sd"] = xr.DataArray(float(noise)).broadcast_like(value)
    main = (shares.dims[:-1], np.array(names)[shares.values.argmax(axis=-1)])
    truth = ds.assign(true_sources=pure.variable, true_proportions=shares.variable)
    return truth.assign_coords(source=names, main_source=main)


def _peak(axis: np.ndarray, centre: np.ndarray, width: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * ((axis - centre[..., None]) / width[..., None]) ** 2)


def _scattered(count: int, low: float, high: float, rng: np.random.Generator) -> np.ndarray:
    """Draw one position from each of ``count`` equal stretches, so that no two peaks coincide."""
    return low + (high - low) * (rng.permutation(count) + rng.uniform(0.2, 0.8, count)) / count


def _spectra(count: int, points: int, rng: np.random.Generator) -> xr.DataArray:
    axis = np.linspace(400, 1800, points)
    centres = _scattered(count * PEAKS, 430, 1770, rng).reshape(count, PEAKS)
    widths = np.maximum(rng.uniform(25, 55, centres.shape) / max(count, 3), (axis[1] - axis[0]) / 2)
    heights = rng.uniform(0.3, 1, centres.shape)
    pure = np.einsum("sk,skp->ps", heights, _peak(axis, centres, widths))
    coords = {"wavenumber": ("wavenumber", axis, {"long_name": "Raman shift", "units": "cm⁻¹"})}
    return xr.DataArray(pure / pure.max(axis=0), coords, ("wavenumber", "source"))


def _random_landscapes(count: int, points: int, rng: np.random.Generator) -> xr.DataArray:
    axes = {
        "emission": np.linspace(320, 520, points),
        "excitation": np.linspace(230, 310, points // 2),
    }
    profiles = []
    for axis in axes.values():
        span = np.ptp(axis)
        centres = _scattered(count, axis[0] + span / 10, axis[-1] - span / 10, rng)
        widths = np.maximum(span * rng.uniform(0.15, 0.25, count) / max(count, 3), span / len(axis))
        profiles.append(_peak(axis, centres, widths))
    return _landscapes(axes, profiles)


def _landscapes(axes: dict[str, np.ndarray], profiles: list[np.ndarray]) -> xr.DataArray:
    pure = np.einsum("sm,sx->mxs", *profiles)
    coords = {
        n: (n, axis, {"long_name": n.capitalize(), "units": "nm"}) for n, axis in axes.items()
    }
    return xr.DataArray(pure / pure.max(axis=(0, 1)), coords, (*axes, "source"))


def _proportions(count: int, samples: int, rng: np.random.Generator) -> xr.DataArray:
    return xr.DataArray(rng.dirichlet(np.ones(count), samples), dims=("sample", "source"))


def _phases(count: int, side: int, rng: np.random.Generator) -> xr.DataArray:
    """Return smooth patches, in each of which one source prevails."""
    fields = gaussian_filter(rng.standard_normal((side, side, count)), side / 14, axes=(0, 1))
    fields -= fields.mean(axis=(0, 1))
    return xr.DataArray(
        softmax(3 * fields / (fields.std() or 1), axis=2), dims=("y", "x", "source")
    )
