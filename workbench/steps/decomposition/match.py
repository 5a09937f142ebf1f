"""Name each component by the library spectrum that it resembles most."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.build import dataset
from workbench.data.checks import quoted
from workbench.data.components import component_index
from workbench.data.layout import to_table
from workbench.data.spectral_axis import resampled, resampling_weights
from workbench.steps.preprocessing.unfold import Axis, cube_axes, refold, unfold

LEAST_POINTS = 3
# A short stretch correlates with anything, so an entry needs this share of the usual overlap.
LEAST_OVERLAP = 0.25


def match(result: xr.Dataset, library: Any) -> xr.Dataset:
    """Rank a library of spectra against each component, by correlation where their axes overlap.

    Parameters
    ----------
    result
        Any result with ``loadings``.
    library
        One spectrum to a row, as a dataset, DataFrame, DataArray or array; a cube of landscapes;
        or a dict from names to Series, each on its own axis. Numeric axes are interpolated onto
        the result's features, and named features are matched by name. Preprocess it as the data.

    Returns
    -------
    xarray.Dataset
        ``best`` (component), the name of the closest entry; ``ranked`` and ``ranked_correlation``
        (component, rank), all entries by falling absolute correlation, since a component's sign is
        a convention (but for ``mcr``, where it counts); ``correlation``
        (component, entry); each entry's ``overlap`` in features; and
        ``best_spectrum``, scaled to lie over the component. An entry that is flat, or overlaps on
        under a quarter as many features as most do, has the correlation NaN and ranks last.

    See Also
    --------
    ica, mcr, panels.components

    Examples
    --------
    >>> import workbench as wb
    >>> coffee = wb.examples.load("coffee")
    >>> library = coffee.isel(sample=[0, 20, 40])
    >>> wb.match(wb.ica(coffee, 2), library)["correlation"].shape
    (2, 3)
    """
    if not isinstance(result, xr.Dataset) or "loadings" not in result:
        raise ValueError('match needs a result with "loadings", such as wb.ica(ds, 3) returns.')
    if "component" not in result.dims:
        raise ValueError("Select components with a list, as in result.sel(component=[1]).")
    signals = result["loadings"].transpose("component", "feature").values
    names, spectra = on_features(library, result)
    spectra[:, np.isnan(signals).any(axis=0)] = np.nan
    known = np.isfinite(spectra)
    overlap = known.sum(axis=1)
    if overlap.max() < LEAST_POINTS:
        features = result.get_index("feature")
        raise ValueError(
            f"The library shares fewer than {LEAST_POINTS} points with the features, from "
            f'"{features[0]}" to "{features[-1]}". Check that its spectra are rows, and that the '
            "axes have the same units or names."
        )
    usable = overlap >= max(LEAST_POINTS, LEAST_OVERLAP * np.median(overlap[overlap > 0]))
    correlation = np.full((len(signals), len(names)), np.nan)
    correlation[:, usable] = _correlations(np.nan_to_num(signals), spectra[usable], known[usable])
    if np.isnan(correlation).all():
        raise ValueError("Every library spectrum is flat where it overlaps the features.")
    amounts = "share" in result  # of mcr, whose profiles have a sign and a true zero
    order = np.argsort(-(correlation if amounts else np.abs(correlation)), 1, "stable")
    fitted = [
        _laid_over(*pair, shifted=not amounts)
        for pair in zip(signals, spectra[order[:, 0]], strict=True)
    ]
    return xr.Dataset(
        {
            "best": ("component", names[order[:, 0]]),
            "ranked": (("component", "rank"), names[order]),
            "ranked_correlation": (
                ("component", "rank"),
                np.take_along_axis(correlation, order, 1),
            ),
            "correlation": (("component", "entry"), correlation),
            "overlap": ("entry", overlap),
            "best_spectrum": (("component", "feature"), np.array(fitted)),
        },
        {
            "component": component_index(result).values,
            "rank": np.arange(1, len(names) + 1),
            "entry": names,
            "feature": result["feature"].variable,
            **{axis.name: result.variables[axis.name] for axis in cube_axes(result, "feature")},
        },
    )


def on_features(library: Any, result: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return the entries' names, and a new array (entry, feature) that is NaN off their axes."""
    if isinstance(library, pd.Series):
        library = {library.name or "library": library}
    if isinstance(library, Mapping) and not isinstance(library, xr.Dataset):
        if not library:
            raise ValueError("The library is empty.")
        rows = [on_features(_as_row(spectrum), result)[1] for spectrum in library.values()]
        return np.array([str(name) for name in library]), np.concatenate(rows)
    axes = cube_axes(result, "feature")
    if len(axes) > 1 and isinstance(library, xr.DataArray) and "feature" not in library.dims:
        library = unfold(library, [axis.dim for axis in axes])
    if isinstance(library, pd.DataFrame):  # a CSV file's wavelengths arrive as text
        library = library.rename(columns=_number) if _numeric(result["feature"]) else library
    ds = library if isinstance(library, xr.Dataset) else dataset(library)
    table = to_table(ds)
    if len(axes) > 1 and len(cube_axes(ds, "feature")) > 1:
        return _names(table.labels), _landscapes(ds, axes)
    ours, theirs = result.get_index("feature"), table.features
    if _numbered(ours) != _numbered(theirs):
        if len(ours) == len(theirs):
            return _names(table.labels), table.values.copy()
        plain, other = (ours, theirs) if _numbered(ours) else (theirs, ours)
        if not other.isin(plain).all():
            raise ValueError(
                f"The result has {len(ours)} features and the library {len(theirs)}, and only one "
                "of them has an axis. Give both one: wb.dataset(values, features=...)."
            )
    if _numeric(ours) and _numeric(theirs):
        axis, wanted = theirs.to_numpy(float), ours.to_numpy(float)
        spectra = resampled(table.values, resampling_weights(axis, wanted))
        for row in np.flatnonzero(np.isnan(table.values).any(axis=1)):  # each has its own gaps
            known = ~np.isnan(table.values[row])
            weights = resampling_weights(axis[known], wanted)
            spectra[row] = resampled(table.values[None, row, known], weights)
    else:
        places = theirs.astype(str).get_indexer(ours.astype(str))
        spectra = np.where(places >= 0, table.values[:, places], np.nan)
    return _names(table.labels), spectra


def _as_row(spectrum: Any) -> Any:
    if isinstance(spectrum, xr.DataArray):
        return spectrum.drop_vars("sample", errors="ignore").expand_dims("sample")
    return spectrum.to_frame().T if isinstance(spectrum, pd.Series) else np.atleast_2d(spectrum)


def _number(header: Any) -> Any:
    try:
        return float(header)
    except (TypeError, ValueError):
        return header


def _numeric(axis: Any) -> bool:
    return axis.dtype.kind in "iuf"


def _numbered(axis: "pd.Index[Any]") -> bool:
    return _numeric(axis) and np.array_equal(np.sort(axis), np.arange(len(axis)))


def _names(labels: xr.Dataset) -> np.ndarray:
    """Name the entries by their sample names or, where those are mere numbers, a text label."""
    texts = [n for n, v in labels.variables.items() if v.dims == ("sample",) and not _numeric(v)]
    preferred = [name for name in ("sample", "name") if name in texts]
    chosen = labels[[*preferred, *texts, "sample"][0]].values
    names = pd.Series(chosen if _numeric(chosen) else [str(name) for name in chosen])
    repeat = names.groupby(names).cumcount() + 1
    if (repeat > 1).any():
        names = names.where(repeat == 1, names + " (" + repeat.astype(str) + ")")
    return np.array(names.tolist())


def _landscapes(library: xr.Dataset, axes: list[Axis]) -> np.ndarray:
    ours, theirs = ([axis.dim for axis in side] for side in (axes, cube_axes(library, "feature")))
    if set(ours) != set(theirs):
        raise ValueError(f"The result has the axes {quoted(ours)}; the library {quoted(theirs)}.")
    cube = refold(library["value"].drop_vars([axis.name for axis in cube_axes(library, "sample")]))
    for axis in axes:
        ticks = {axis.dim: axis.ticks.values}
        cube = cube.assign_coords({axis.dim: cube[axis.dim].values})
        exact = cube.reindex(ticks)
        cube = exact.fillna(cube.interp(ticks)) if _numeric(axis.ticks) else exact
    return cube.transpose(*ours, "sample").values[tuple(axis.places for axis in axes)].T


def _correlations(signals: np.ndarray, spectra: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return Pearson's r (component, entry), each over the features that its entry covers."""
    counts = known.sum(axis=1)
    spectra = spectra - np.nanmax(spectra, axis=1, keepdims=True)  # a flat one is then exactly 0
    spectra = np.where(known, spectra - np.nanmean(spectra, axis=1, keepdims=True), 0.0)
    squares = signals**2 @ known.T
    spread = squares - (signals @ known.T) ** 2 / counts
    scale = np.where(spread > 1e-13 * squares, spread, 0) * np.vecdot(spectra, spectra)
    return np.clip(signals @ spectra.T / np.sqrt(np.where(scale > 0, scale, np.nan)), -1, 1)


def _laid_over(signal: np.ndarray, spectrum: np.ndarray, *, shifted: bool) -> np.ndarray:
    known = np.isfinite(spectrum)
    if not known.any():
        return spectrum
    shape = spectrum - shifted * spectrum[known].mean()
    slope = shape[known] @ signal[known] / (shape[known] @ shape[known] or 1)
    return shifted * signal[known].mean() + slope * shape
