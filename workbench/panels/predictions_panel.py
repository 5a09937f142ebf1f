"""The predictions panel: how well a calibration or a class model does on samples it did not see."""

from typing import Any

import numpy as np
import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.data.checks import one_of
from workbench.panels import payload
from workbench.panels.base import Choice
from workbench.panels.points_panel import PointsPanel
from workbench.plot import prediction_plots
from workbench.views.predictions import Column, Predictions


def _to_position(name: Any, panel: "PredictionsPanel") -> int:
    return panel.shown.position(name)


def _to_target(position: int, panel: "PredictionsPanel") -> Any:
    return panel.shown.names[position]


def _to_positions(names: Any, panel: "PredictionsPanel") -> list[int]:
    return [panel.shown.position(name) for name in names]


def _to_classes(positions: list[int], panel: "PredictionsPanel") -> list[Any]:
    return [panel.shown.names[position] for position in positions]


class PredictionsPanel(PointsPanel):
    """See :func:`predictions`."""

    entry = "predictions"

    target = traitlets.Any(None).tag(sync=True, to_json=_to_position, from_json=_to_target)
    classes = traitlets.Any([]).tag(sync=True, to_json=_to_positions, from_json=_to_classes)
    n_components = traitlets.Any(None).tag(sync=True)
    second = Choice("residuals", "samples", "classes", "distances")
    detail = Choice("coefficients", "vip", "profiles")

    def __init__(self, model: xr.Dataset, new: xr.Dataset | None = None, **settings: Any) -> None:
        self.model, self.has_new = model, new is not None
        self.shown = shown = Predictions.of(model, new)
        details = [name for name in ("coefficients", "vip") if name in shown.dataset]
        defaults = shown.default_look | {"detail": [*details, "profiles"][0]}
        defaults |= {"second": next(iter(self._seconds())), "n_components": shown.chosen}
        if shown.is_calibration:
            defaults["target"] = shown.names[0]
        elif "class_distance" in shown.dataset:
            defaults["classes"] = shown.names[:2]
        data = _data(shown) | {"seconds": list(self._seconds())}
        super().__init__(shown.dataset, data=data, **defaults | settings)

    def _seconds(self, classes: Any = None) -> dict[str, tuple[str, str]]:
        """Return the columns of each plot that can stand second, the most useful first."""
        shown, plots = self.shown, {}
        if not shown.is_calibration:
            plots["classes"] = prediction_plots.class_axes(shown, classes or None)
        elif shown.main_axes[0] == "measured":
            plots = {"residuals": ("measured", "residual"), "samples": ("order", "predicted")}
        return plots | ({"distances": ("t2", "q")} if "t2" in shown.dataset else {})

    @property
    def sources(self) -> dict[str, xr.Dataset]:
        return {"": self.model}

    def code(self, variable: str) -> str:
        """Return a line of Python that opens this panel, less any new samples."""
        return f"wb.panels.predictions({variable})\n" if self.has_new else super().code(variable)

    def figure(self) -> Figure:
        """Draw the present view as a matplotlib figure."""
        look = {name: getattr(self, name) for name in prediction_plots.LOOK}
        pair, at = self._seconds(self.classes)[self.second], self.shown.position(self.target)
        return prediction_plots.overview(self.shown, pair, at, self.n_components, look)

    @traitlets.validate("target")
    def _known_target(self, proposal: Any) -> Any:
        at = self.shown.position(proposal.value)
        return self.shown.names[at] if self.shown.is_calibration else None

    @traitlets.validate("classes")
    def _known_pair(self, proposal: Any) -> list[Any]:
        if "class_distance" not in self.shown.dataset:
            return []
        prediction_plots.class_axes(self.shown, proposal.value)
        return _to_classes(_to_positions(np.array(proposal.value, object).ravel(), self), self)

    @traitlets.validate("n_components")
    def _tried_count(self, proposal: Any) -> int:
        return self.shown.count(proposal.value)

    @traitlets.validate("second")
    def _known_plot(self, proposal: Any) -> str:
        return one_of("second", proposal.value, self._seconds())


def predictions(
    model: xr.Dataset, new: xr.Dataset | None = None, **settings: Any
) -> PredictionsPanel:
    """Show how well a calibration or a class model predicts samples that it did not see.

    A calibration shows predicted against measured values with 95% intervals, the residuals and the
    coefficients. A class model shows the confusion matrix, beside held-out scores (PLS-DA) or the
    Coomans plot (SIMCA). The slider shows what another number of components would give.

    Parameters
    ----------
    model
        From ``wb.pls``, ``wb.pcr``, ``wb.plsda`` or ``wb.simca``, or from ``wb.predict``.
    new
        Other samples to show with the model's own, raw or predicted.
    **settings
        ``target``; ``classes``, the two of the Coomans plot; ``n_components``; ``second``, the
        plot on the right (``"residuals"``, ``"samples"``, ``"classes"`` or ``"distances"``);
        ``detail`` (``"coefficients"``, ``"vip"`` or ``"profiles"``); and ``selection``, ``color``,
        ``marker`` and the other settings of points, as in :func:`scores`.

    Returns
    -------
    PredictionsPanel
        A widget on which each setting can be read and set. Its ``selection`` links to that of any
        other panel. The slider does not change the model: give the number to the call for that.

    See Also
    --------
    workbench.plot.predicted, workbench.plot.confusion, workbench.plot.coomans : The figures.

    Examples
    --------
    >>> import workbench as wb
    >>> mixtures = wb.examples.load("glucose")
    >>> model = wb.pls(mixtures.isel(sample=slice(17)), "glucose")
    >>> panel = wb.panels.predictions(model, mixtures.isel(sample=slice(17, None)))
    >>> panel.n_components = 2
    """
    return PredictionsPanel(model, new, **settings)


def _columns(columns: dict[str, Column]) -> payload.Payload:
    return {name: c._replace(values=payload.compact(c.values)) for name, c in columns.items()}


def _data(shown: Predictions) -> payload.Payload:
    """The samples' columns, and a page for each target. A class model has one page."""
    pages = []
    for at in range(len(shown.names) if shown.is_calibration else 1):
        merits = [shown.merits(at, count + 1) for count in range(shown.tried)]
        page: payload.Payload = {"curve": shown.curve(at), "merits": merits}
        if shown.is_calibration:
            page["columns"] = _columns(shown.target_columns(at))
            page["coefficients"] = payload.compact(shown.coefficients(at))
            page["unmeasured"] = bool(np.isnan(shown.measured(at)).any())
        pages.append(page)
    data: payload.Payload = {"pages": pages, "columns": _columns(shown.sample_columns())}
    data |= {"names": list(map(str, shown.names)), "chosen": shown.chosen, "tried": shown.tried}
    data["most_intervals"] = prediction_plots.MOST_INTERVALS
    data["vip"] = payload.compact(shown.dataset["vip"]) if "vip" in shown.dataset else None
    if shown.is_calibration:
        data["main_axes"] = shown.main_axes
    else:
        data["confusion"] = {
            "rows": shown.rows,
            "assigned": shown.assigned,
            "row_names": shown.row_names,
            "column_names": shown.assignable,
        }
    return data
