"""The panel that follows a pursuit view along its ridge trace."""

from typing import Any

import numpy as np
import traitlets
import xarray as xr
from matplotlib.figure import Figure

from workbench.data.components import component_names
from workbench.panels import payload
from workbench.panels.base import encoded
from workbench.panels.points_panel import OWN_QUALITY, ViewPanel
from workbench.plot import pursuit_plots, score_plots
from workbench.plot.drawing.legend import draw_legend
from workbench.plot.drawing.style import new_figure, styled
from workbench.steps.pursuit import trace_views
from workbench.steps.pursuit.traces import ridge_trace
from workbench.views import traces
from workbench.views.held_out import held_out_view, moved_to

MOST_TRACE_MEGABYTES = 200


def _to_levels(gamma: Any, panel: "RidgePanel") -> list[int]:
    return trace_views.levels_of(panel.trace, gamma)


def _to_gamma(levels: list[int], panel: "RidgePanel") -> Any:
    return panel.trace["gamma"].values[levels].reshape(panel.trace["chosen_gamma"].shape).tolist()


class RidgePanel(ViewPanel):
    """The coefficient traces and the stability map, beside the scores at the γ that is chosen."""

    entry = "ridge"

    gamma = traitlets.Any().tag(sync=True, to_json=_to_levels, from_json=_to_gamma)
    # Apart from ``data``, so that a refit does not rebuild the slider in the user's hand.
    _trace = traitlets.Dict().tag(sync=True, to_json=encoded)

    def __init__(self, trace: xr.Dataset, **settings: Any) -> None:
        trace_views.check_whole(trace)
        _check_size(trace)
        self.trace, self._view = trace, (None, trace)
        wanted = settings.pop("gamma", trace["chosen_gamma"].values)
        self.trace = trace_views.following(trace, wanted)
        gamma = _to_gamma(_to_levels(wanted, self), self)
        names, leading = traces.feature_names(trace), traces.leading_features(trace)
        data = {
            "gammas": trace["gamma"].values,
            "names": component_names(trace),
            "curves": {
                "names": names,
                "leading": leading,
                "opacity": traces.crowd_opacity(len(names)),
            },
            "different": traces.LARGEST_DISTANCE,
        }
        super().__init__(
            trace_views.shown_at(self.trace, gamma), data=data, gamma=gamma, **settings
        )

    @property
    def view(self) -> xr.Dataset:
        """The view on show, as a result of :func:`workbench.projection_pursuit`."""
        if self._view[0] != self.gamma:
            self._view = self.gamma, trace_views.view_at(self.trace, self.gamma)
        return self._view[1]

    @property
    def sources(self) -> dict[str, xr.Dataset]:
        """The trace, which is all that the panel needs to open again."""
        return {"": self.trace}

    @styled
    def figure(self) -> Figure:
        """Draw the traces and the scores at the present γ as a matplotlib figure."""
        count = self.trace.sizes["component"]
        figure = new_figure(10, max(4.2, 1.5 * count))
        grid = figure.add_gridspec(count, 2)
        column = [figure.add_subplot(grid[row, 0]) for row in range(count)]
        pursuit_plots.draw_traces(column, self.trace, key="outside left upper", cursors=self.gamma)
        column[-1].set_xlabel("γ")
        axes = figure.add_subplot(
            grid[:, 1], projection="3d" if len(self.components) == 3 else None
        )
        score_plots.scores(self._drawn, ax=axes, **self.figure_settings)
        axes.set_title(f"γ = {', '.join(f'{each:g}' for each in np.atleast_1d(self.gamma))}")
        draw_legend(figure, axes, self._styling())
        return figure

    @property
    def _drawn(self) -> xr.Dataset:
        if not self.held_out:
            return self.dataset
        return moved_to(self.dataset, trace_views.shown_at(self._moved, self.gamma))

    def _cross_validate(self) -> payload.Payload:
        self._moved = held_out_view(self.trace)
        return _positions(self._moved)

    @traitlets.validate("gamma")
    def _on_the_grid(self, proposal: Any) -> Any:
        return _to_gamma(_to_levels(proposal.value, self), self)

    @traitlets.observe("gamma")
    def _move(self, change: Any) -> None:
        before, self.trace = self.trace, trace_views.following(self.trace, self.gamma)
        if self.trace is not before:
            self._held_out = self._cross_validate() if self.held_out else None
        if self.trace is not before or not self._trace:
            self._trace = _trace_payload(self.trace)
        if change.old is not None:
            own = {
                name: self.dataset[name].variable for name in self.dataset if name == OWN_QUALITY
            }
            self.dataset = trace_views.shown_at(self.trace, self.gamma).assign(own)
            self.limits = None


def _positions(trace: xr.Dataset) -> payload.Payload:
    cov = trace_views.covariances(trace)
    return {
        "scores": payload.compact(trace["scores"].transpose("gamma", "sample", "component")),
        "cov": None if cov is None else payload.compact(cov),
    }


def _trace_payload(trace: xr.Dataset) -> payload.Payload:
    """What the browser needs at every γ: ``Trace`` in ``ridge_state.js``."""
    searches = {
        "kurtosis": np.atleast_2d(trace["kurtosis"].transpose(..., "gamma")),
        "optima": np.atleast_2d(trace["optima"].transpose(..., "gamma")).astype(float),
        "distances": traces.distance_maps(trace),
        "suggested": trace_views.levels_of(trace, trace["suggested_gamma"].values),
        "chosen": trace_views.levels_of(trace, trace["chosen_gamma"].values),
        "settled": np.atleast_1d(trace["settled"]),
    }
    by_search = zip(*searches.values(), strict=True)
    return _positions(trace) | {
        "loadings": payload.compact(trace["loadings"].transpose("component", "feature", "gamma")),
        "explained": trace["explained"].transpose("gamma", "component").values,
        "searches": [dict(zip(searches, each, strict=True)) for each in by_search],
    }


def _check_size(trace: xr.Dataset) -> None:
    names = [name for name in ("scores", "scores_cov", "loadings") if name in trace.variables]
    megabytes = 4e-6 * sum(trace[name].size for name in names)
    if megabytes > MOST_TRACE_MEGABYTES:
        raise ValueError(
            f"This trace takes {megabytes:,.0f} MB, and a panel holds {MOST_TRACE_MEGABYTES} MB. "
            "Trace fewer samples or fewer gammas, or draw it with wb.plot.ridge_trace."
        )


def ridge(trace: xr.Dataset, **settings: Any) -> RidgePanel:
    """Choose γ by eye: the ridge trace and its stability map, beside the scores.

    Parameters
    ----------
    trace
        From :func:`workbench.ridge_trace`. Any other dataset is traced with the defaults.
    **settings
        ``gamma``, a value of the trace's grid, or in stepwise mode one for each axis; and the
        settings of :func:`workbench.panels.scores`.

    Returns
    -------
    RidgePanel
        A widget whose ``view`` is the pursuit result on show, and whose ``trace`` follows the γ
        of the earlier axes in stepwise mode.

    See Also
    --------
    workbench.ridge_trace : Makes the trace.
    workbench.plot.ridge_trace : The trace, as a figure.

    References
    ----------
    .. [1] Hou and Wentzell (2014). Regularized projection pursuit for data with a small sample-to-
       variable ratio. Metabolomics 10, 589–606.

    Examples
    --------
    >>> import workbench as wb
    >>> trace = wb.ridge_trace(wb.simulate.few_samples(n_features=8), 1)
    >>> panel = wb.panels.ridge(trace)
    >>> view = panel.view  # the result at the γ on show
    """
    if not isinstance(trace, xr.Dataset) or "procrustes" not in trace.variables:
        trace = ridge_trace(trace)
    elif "compress" in trace.dims:
        raise ValueError(
            "The ridge panel needs wb.ridge_trace(ds). Draw a compression trace with "
            "wb.plot.ridge_trace and wb.plot.stability."
        )
    return RidgePanel(trace, **settings)
