"""Take new samples through a model, to its answers."""

from typing import Any

import pandas as pd
import xarray as xr

from workbench.data.checks import quoted
from workbench.data.history.chain import Chain
from workbench.data.layout import to_table
from workbench.data.lazy import is_lazy
from workbench.steps.validation.project import project


def predict(model: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Predict the concentrations, the classes or the clusters of new samples.

    Parameters
    ----------
    model
        The result of ``pls``, ``pcr``, ``plsda``, ``simca`` or ``cluster``, also after ``save`` and
        ``load``.
    new
        Raw samples. They go through every step that the model's own samples went through, with the
        means and scales of those. Features are matched by name.

    Returns
    -------
    xarray.Dataset
        For a calibration, ``predicted`` (sample, target), with the 95% interval ``predicted_low``
        to ``predicted_high``. For classes and clusters, ``predicted`` (sample); for SIMCA also
        ``accepted`` (sample, category). ``unlike`` flags the samples that are unlike those of the
        calibration or the classes: do not trust their predictions, or their intervals. If Dask
        holds ``new``, the answers are lazy too.

    See Also
    --------
    project : Place new samples in any view.
    panels.predictions : Show them beside the model's own samples.

    Examples
    --------
    >>> import workbench as wb
    >>> mixtures = wb.examples.load("glucose")
    >>> model = wb.pls(mixtures.isel(sample=slice(18)), "glucose")
    >>> new = wb.predict(model, mixtures.isel(sample=[19]))
    >>> bool(new["predicted_low"] < new["glucose"] < new["predicted_high"])
    True
    """
    if not isinstance(model, xr.Dataset) or "predicted" not in model:
        raise ValueError(
            "This result predicts nothing. To place new samples in it, use wb.project."
        )
    features = new.get_index("feature") if is_lazy(new) else to_table(new).features
    _check_axis(Chain.of(to_table(model), "predict").source.features, features)
    return project(model, new)


def _check_axis(old: "pd.Index[Any]", given: "pd.Index[Any]") -> None:
    if {old.dtype.kind, given.dtype.kind} <= set("fiu") and not (shared := old.isin(given)).all():
        spans = [f"{len(a):,} points from {a.min():g} to {a.max():g}" for a in (given, old)]
        raise ValueError(
            f"The new samples are on another axis: they have {spans[0]}, and the model has "
            f"{spans[1]}. They lack the features {quoted(old[~shared])}. Measure or interpolate "
            "them on the model's axis."
        )
