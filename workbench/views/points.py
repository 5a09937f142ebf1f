"""The scores and covariances of the axes on show, from our own result or another program's."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from workbench.data.arrays import Array
from workbench.data.components import component_index
from workbench.data.labels import sample_names
from workbench.data.layout import verify
from workbench.data.uncertainty.declaring import covariance_faults

# Covariances that passed through a text file are symmetric and positive only to a few digits.
ROUNDING = 1e-4


class Cloud(NamedTuple):
    """Scores (n, d) and their covariances (n, d, d), which are None if errors are unknown."""

    scores: Array
    cov: Array | None

    @property
    def placed(self) -> NDArray[np.bool_]:
        """Which samples have scores, and so are not undetermined."""
        return np.asarray(np.isfinite(self.scores).all(axis=1))


def check_view(view: xr.Dataset) -> None:
    """Refuse anything that has no scores to show, or whose uncertainty has been corrupted."""
    if not isinstance(view, xr.Dataset) or "scores" not in view:
        raise ValueError(
            'There are no "scores" to show. Project the data first, as in wb.pca(ds), or pass an '
            'xarray Dataset with "scores" (sample, component).'
        )
    if set(view["scores"].dims) > {"sample", "component"}:
        way = "Show it with wb.panels.ridge(trace)."
        if "compress" in view.dims:
            way = "Fit the one that you want with wb.projection_pursuit(ds, compress=...)."
        raise ValueError(f"This result holds many views. {way}")
    if set(view["scores"].dims) != {"sample", "component"}:
        raise ValueError(
            f'"scores" has the dimensions {view["scores"].dims}, and needs (sample, component). '
            "Rename them, or select with a list, as in view.sel(component=[1]), to keep both."
        )
    if view["scores"].size == 0:
        raise ValueError("The view is empty: it needs at least one sample and one component.")
    verify(view)


def require_result(result: xr.Dataset, variable: str, call: str) -> None:
    """Refuse anything but the result of a call, which is known by one of its variables."""
    if not isinstance(result, xr.Dataset) or variable not in result.variables:
        raise ValueError(f"This figure needs the result of {call}.")


def component_positions(view: xr.Dataset, components: Sequence[Hashable] | None) -> list[int]:
    """Find components by their labels; None means the first two."""
    index = component_index(view)
    if components is None:
        return list(range(min(2, len(index))))
    wanted = np.atleast_1d(np.asarray(components, dtype=object)).tolist()
    if not wanted or len(set(wanted)) < len(wanted) or any(name not in index for name in wanted):
        raise ValueError(f"Choose different components from {index.tolist()}, not {wanted}.")
    return [index.get_loc(name) for name in wanted]


def sample_positions(ds: xr.Dataset, samples: Any) -> list[int]:
    """Find samples by their ``sample`` values."""
    index = ds.get_index("sample")
    if isinstance(samples, xr.DataArray):
        samples = samples.variable.data if samples.ndim else samples.values[()]
    wanted = list(samples) if pd.api.types.is_list_like(samples) else [samples]
    if not wanted:
        return []
    if not index.is_unique:
        raise ValueError(
            f'The sample "{index[index.duplicated()][0]}" occurs more than once, so a selection '
            "would be ambiguous. Number the samples, and keep their names in a label."
        )
    positions = index.get_indexer(pd.Index(wanted))
    if (positions < 0).any():
        raise ValueError(
            f'There is no sample "{wanted[(positions < 0).argmax()]}". A selection holds values '
            f'of "sample", such as "{index[0]}".'
        )
    return positions.tolist()


def cloud_of(view: xr.Dataset, positions: Sequence[int]) -> Cloud:
    """Take the scores and covariances of the components at the given positions."""
    # A supervised fit separates even noise, so it is shown by its held-out scores.
    every = view["scores_cv"].fillna(view["scores"]) if "scores_cv" in view else view["scores"]
    chosen = every.isel(component=list(positions))
    scores = chosen.transpose("sample", "component").values.astype(float)
    if "scores_cov" not in view:
        return Cloud(scores, None)
    cov = view["scores_cov"]
    if set(cov.dims) - {"sample"} != {"component", "component_"}:
        raise ValueError(
            f'"scores_cov" has the dimensions {cov.dims}, and needs (sample, component, '
            "component_)."
        )
    cov = cov.isel(component=list(positions), component_=_second_axis(view, positions))
    if "sample" not in cov.dims:
        cov = cov.expand_dims(sample=len(scores))
    stack = cov.transpose("sample", "component", "component_").values.astype(float)
    known = np.where(np.isfinite(stack).all(axis=(1, 2), keepdims=True), stack, 0.0)
    for fault, faulty in covariance_faults(known, ROUNDING).items():
        if faulty.any():
            [first] = sample_names(view, [faulty.argmax()])
            whose = f'{faulty.sum()} of {len(faulty)} samples (first: "{first}")'
            raise ValueError(f'In {whose}, "scores_cov" {fault}.')
    return Cloud(scores, stack)


def _second_axis(view: xr.Dataset, positions: Sequence[int]) -> list[int]:
    """Match ``component_`` to ``component``, which the user may have selected from alone."""
    labels = component_index(view)[list(positions)]
    if "component_" in view.indexes and labels.isin(view.indexes["component_"]).all():
        return view.indexes["component_"].get_indexer(labels).tolist()
    if view.sizes["component_"] != view.sizes["component"]:
        raise ValueError(
            '"scores_cov" is not square. Select the same components on "component" and on '
            '"component_".'
        )
    return list(positions)
