"""Take new samples through a model, to its answers."""

import xarray as xr

from workbench.steps.validation.project import project


def predict(model: xr.Dataset, new: xr.Dataset) -> xr.Dataset:
    """Predict the concentrations, the classes or the clusters of new samples."""
    if not isinstance(model, xr.Dataset) or "predicted" not in model:
        raise ValueError(
            "This result predicts nothing. To place new samples in it, use wb.project."
        )
    return project(model, new)
