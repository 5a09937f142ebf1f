"""What a dataset's errors look like, and whether they are large enough to bend PCA."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from workbench.data.arrays import Array
from workbench.data.checks import require_errors
from workbench.data.layout import to_table
from workbench.data.table import Table
from workbench.data.uncertainty.errors import correlation
from workbench.kernels.principal import centred, principal_axes
from workbench.views.wording import axis_title

# Larger tables are thinned evenly to these sizes for the pictures.
MOST_ROWS, MOST_COLUMNS, MOST_CELLS, MOST_CORRELATED = 1_000, 300, 100_000, 200
_MOST_AVERAGED = 50
_MOST_JUDGED = 20_000, 1_000, 1_000_000
_TREND_POINTS = 12

_EVEN = 1.5  # sd within this factor count as equal
_CORRELATED = 0.3
_NOISY = 0.1  # the share of a component's variance from which errors steer it
_MOST_COMPONENTS = 10
MOST_POINTS = 20_000


@dataclass(frozen=True)
class ErrorStructure:
    """The pictures of a dataset's errors, and the verdict on them."""

    cells: xr.Dataset  # value and value_sd, thinned
    correlation: xr.DataArray | None  # None if the errors are independent
    trend: Array  # (2, k): the median sd at rising signals
    kind: str  # "equal", "feature", "sample", "product", "cell", "shared", "own" or "coupled"
    description: str
    verdict: str

    def plotted_sd(self, relative: bool) -> tuple[Array, str]:
        """Return the sd or relative sd (NaN where it has no logarithm), and its title."""
        value, sd = self.cells["value"], self.cells["value_sd"].to_numpy()
        if relative:
            sd = 100 * sd / np.abs(value.where(value != 0).to_numpy())
        units = "% of the value" if relative else value.attrs.get("units")
        return np.where(sd > 0, sd, np.nan), f"sd ({units})" if units else "sd"

    def signal_points(self) -> NDArray[np.intp]:
        """Choose the cells to plot against the signal, by their flat positions."""
        value, sd = (self.cells[name].to_numpy().ravel() for name in ("value", "value_sd"))
        usable = np.flatnonzero((np.abs(value) > 0) & (sd > 0))
        return np.sort(np.random.default_rng(0).permutation(usable)[:MOST_POINTS])

    def signal_title(self) -> str:
        value = self.cells["value"]
        return axis_title(value) + (", unsigned" if (value < 0).any() else "")


def error_structure(ds: xr.Dataset) -> ErrorStructure:
    """Describe the errors of a dataset."""
    table = to_table(ds)
    require_errors(table, "A picture of the errors")
    if not (table.sd > 0).any():
        raise ValueError("Every sd is 0 or missing. State the errors with wb.with_errors.")
    judged = _thinned(table, *_MOST_JUDGED)
    pictured = _thinned(table, MOST_ROWS, MOST_COLUMNS, MOST_CELLS)
    coords = {dim: pictured.labels[dim].variable for dim in ("sample", "feature")}
    cells = {
        "value": (tuple(coords), pictured.values, pictured.attrs),
        "value_sd": (tuple(coords), pictured.sd),
    }
    matrix = _mean_correlation(table)
    kind, description = _describe(judged, matrix)
    if zeros := int((table.sd == 0).sum()):
        description += (
            f" The sd is 0 in {zeros:,} cell{'s' * (zeros > 1)}, which MLPCA cannot take."
        )
    shares = _noise_shares(table.take(_evenly(len(table.values), 2_000)))
    trend = _trend(pictured.values, pictured.sd)
    verdict = _verdict(kind, shares)
    return ErrorStructure(xr.Dataset(cells, coords), matrix, trend, kind, description, verdict)


def _evenly(size: int, most: int) -> slice:
    return slice(None, None, -(-size // most))


def _thinned(table: Table, rows: int, columns: int, cells: int = MOST_CELLS) -> Table:
    count, width = table.values.shape
    kept = len(range(width)[_evenly(width, columns)])
    return table.take(_evenly(count, min(rows, cells // kept)), _evenly(width, columns))


def _mean_correlation(table: Table) -> xr.DataArray | None:
    """The samples' correlation matrices, averaged so that no wild sample dominates."""
    assert table.errors is not None
    if table.errors.independent:
        return None
    table = table.take(np.flatnonzero(np.isfinite(table.values).any(axis=1)))
    table = _thinned(
        table, 1 if table.errors and table.errors.shared else _MOST_AVERAGED, MOST_CORRELATED
    )
    assert table.errors is not None
    matrices, scales = correlation(table.errors.dense())
    known = (scales * scales.mT > 0).sum(axis=0)
    mean = matrices.sum(axis=0) / np.where(known > 0, known, np.nan)
    return xr.DataArray(
        mean, {"feature": table.labels["feature"].variable}, ("feature", "feature_")
    )


def _trend(values: Array, sd: Array) -> Array:
    usable = (np.abs(values) > 0) & (sd > 0)
    points = np.stack([np.abs(values[usable]), sd[usable]])
    points = points[:, np.argsort(points[0], kind="stable")]
    count = min(_TREND_POINTS, points.shape[1] // 8)
    if count < 2:
        return np.empty((2, 0))
    return np.transpose([np.median(part, axis=1) for part in np.array_split(points, count, axis=1)])


def _fold(logs: Array) -> float:
    """The ratio of the largest to the smallest, leaving out a few stray cells."""
    known = np.ma.compressed(logs)
    return float(np.exp(np.ptp(np.quantile(known, [0.005, 0.995])))) if known.size else 1.0


def _describe(table: Table, matrix: xr.DataArray | None) -> tuple[str, str]:
    assert table.errors is not None
    logs = np.ma.log(np.ma.masked_invalid(table.sd))
    by_feature = logs - logs.mean(axis=0)
    by_sample = logs - logs.mean(axis=1, keepdims=True)
    by_both = by_feature - by_feature.mean(axis=1, keepdims=True)
    fold = _fold(logs)
    sizes = f"{float(f'{fold:.2g}'):,g}-fold" if fold < 1e6 else "more than a millionfold"
    varying = f" Their sd varies {sizes}{_growth(table, by_feature)}." if fold > _EVEN else ""
    if table.errors.coupled:
        return "coupled", f"The errors are correlated between samples too.{varying}"
    if matrix is not None and len(matrix) > 1:
        strengths = np.nan_to_num(np.abs(matrix.to_numpy() - np.eye(len(matrix))))
        typical = np.median(strengths.max(axis=1))
        # Many weak correlations add up, as under a small baseline offset.
        if typical > _CORRELATED or np.sum(strengths**2, axis=1).mean() > 0.5:
            shared = table.errors.shared
            whose = "alike in every sample" if shared else "differently in each sample"
            return "shared" if shared else "own", (
                f"The errors are correlated between features, {whose} (a feature's strongest "
                f"correlation is typically {typical:.2f}).{varying}"
            )
    opening = "The errors are " + ("independent" if matrix is None else "nearly independent")
    for kind, rest, words in (
        ("equal", logs, "about equal in every cell"),
        ("feature", by_feature, "differ by feature, not by sample"),
        ("sample", by_sample, "differ by sample, not by feature"),
        ("product", by_both, "are a factor for each sample times one for each feature"),
    ):
        if _fold(rest) <= _EVEN:
            return kind, f"{opening} and {words}.{varying}"
    return "cell", f"{opening} and differ from cell to cell.{varying}"


def _growth(table: Table, log_sd: Array) -> str:
    """How the sd follows the signal within each feature, where units cannot interfere."""
    signal = np.ma.log(np.ma.masked_invalid(np.abs(table.values)))
    signal = np.ma.masked_where(np.ma.getmaskarray(log_sd), signal)
    signal -= signal.mean(axis=0)
    xx, xy, yy = (
        float(np.ma.filled(a * b, 0).sum())
        for a, b in ((signal, signal), (signal, log_sd), (log_sd, log_sd))
    )
    if xy <= 0.5 * np.sqrt(xx * yy) or _fold(log_sd) < 1.05:
        return ""
    closely = xy > 0.9 * np.sqrt(xx * yy)
    if closely and abs(xy / xx - 1) < 0.15:
        return ", in proportion to the signal"
    if closely and abs(xy / xx - 0.5) < 0.1:
        return ", with the square root of the signal, as in counting"
    return " and grows with the signal"


def _noise_shares(table: Table) -> Array:
    """The share of each principal component's variance that the errors account for."""
    present = np.isfinite(table.values)
    table = table.take(np.flatnonzero(present.any(axis=1)), np.flatnonzero(present.any(axis=0)))
    if len(table.values) < 2:
        return np.empty(0)
    assert table.errors is not None
    filled = np.where(np.isnan(table.values), np.nanmean(table.values, axis=0), table.values)
    deviations, _, rounding = centred(filled)
    singular, axes = principal_axes(deviations, _MOST_COMPONENTS, noise=rounding)
    if not len(singular):
        return np.empty(0)
    noise = np.diagonal(table.errors.project(axes), axis1=1, axis2=2).mean(axis=0)
    return np.minimum(noise * (len(filled) - 1) / singular**2, 1)


def _verdict(kind: str, shares: Array) -> str:
    if kind == "equal":
        return "With such errors MLPCA gives the same picture as PCA."
    if not len(shares):
        return "The samples do not differ, so there is no picture for MLPCA to change."
    noisy = np.flatnonzero(shares >= _NOISY)
    if not len(noisy):
        return (
            f"MLPCA is unlikely to change the picture: errors make up under {_NOISY:.0%} of the "
            f"variance of {'PC 1' if len(shares) == 1 else f'each of PC 1 to {len(shares)}'}."
        )
    first = noisy[0]
    share = "all" if shares[first] == 1 else f"{shares[first]:.0%}"
    reason = f"errors this large account for {share} of the variance of PC {first + 1}"
    if first < 2:
        return f"MLPCA is likely to change the picture: {reason}."
    return (
        f"MLPCA should change the first two components little, but the later ones more: {reason}."
    )


def color_range(sd: Array) -> tuple[float, float]:
    """A few extreme cells must not wash out the map, nor rounding paint a pattern on equal ones."""
    known = sd[np.isfinite(sd)]
    low, high = np.quantile(known, [0.005, 0.995]) if known.size else (1.0, 1.0)
    margin = max(1.0, np.sqrt(2 * low / high))
    return float(low / margin), float(high * margin)
