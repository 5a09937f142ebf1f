"""The column of steps: a control for each choice of a recipe."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import xarray as xr

from workbench.app.parts import Text, button, reveal, row, section
from workbench.app.recipe import NOISE_MODELS, PREPROCESSING, PROJECTIONS, Recipe

INTERCEPTS = {"None": "none", "Each feature": "column", "Each sample": "row", "Both": "both"}
GAMMAS = {"Automatic": "auto", **{f"{step / 20:g}": step / 20 for step in range(21)}}
SIZE_TITLES = {"proportional": "Per cent", "constant": "sd", "counting": "One count"}
PREPROCESSING_TITLES = {
    "filter": "Filter",
    "normalisation": "Normalise",
    "transform": "Transform",
    "scaling": "Scale",
}


def _menu(title: str, options: dict[str, Any]) -> widgets.Dropdown:
    return widgets.Dropdown(description=title, options=list(options.items()))


def _tick(title: str) -> widgets.Checkbox:
    return widgets.Checkbox(description=title, indent=False)


class Controls:
    """Shows a recipe, and calls ``change(name=value)`` when the user alters it."""

    def __init__(self, change: Callable[..., None]) -> None:
        self._change, self._showing, self._errors_given = change, False, False
        self.fields = fields = {
            "noise": _menu("Errors", {title: key for key, title in NOISE_MODELS.items()}),
            "noise_size": widgets.FloatText(description="Per cent"),
            "only_zeros": _tick("Only where the sd is 0"),
            "replicates": _menu("Same in", {}),
            "mlpca": _tick("Estimate by MLPCA"),
            "rank": widgets.BoundedIntText(description="Rank", min=1, max=999),
            "intercept": _menu("Intercept", INTERCEPTS),
            "projection": _menu("Method", {title: key for key, (title, _) in PROJECTIONS.items()}),
            "components": widgets.BoundedIntText(description="Axes", min=1, max=50),
            "mode": _menu("Search", {"Joint": "joint", "Stepwise": "stepwise"}),
            "gamma": _menu("Ridge γ", GAMMAS),
            "weighted": _tick("Weight by uncertainty"),
        }
        for name, choices in PREPROCESSING.items():
            titles = {title: key for key, (title, _) in choices.items()}
            fields[name] = _menu(PREPROCESSING_TITLES[name], {"None": "", **titles})
        for name, field in fields.items():
            field.observe(lambda event, name=name: self._changed(name, event.new), "value")
        self.advice = Text()
        suggest = button("Suggest", lambda: change(rank=None), "Scan the ranks and suggest one")
        self._model = row(
            row(fields["rank"], suggest), fields["intercept"], self.advice, kind="stack"
        )
        self.test = button(
            "Test significance",
            lambda: change(tested=True),
            "Could one Gaussian cloud have given this view?",
        )
        self.errors = [fields[name] for name in ("noise", "noise_size", "only_zeros", "replicates")]
        projection = ("projection", "components", "mode", "gamma", "weighted")
        self.sections = [
            section("2  MLPCA", fields["mlpca"], self._model),
            section("3  Preprocessing", *(fields[name] for name in PREPROCESSING)),
            section("4  Projection", *(fields[name] for name in projection), self.test),
        ]

    def offer(self, ds: xr.Dataset) -> None:
        """Fit the choices on offer to a dataset."""
        self._showing, self._errors_given = True, "value_sd" in ds
        labels = [name for name in ds.coords if ds[name].dims == ("sample",) and name != "sample"]
        titles = NOISE_MODELS | ({} if self._errors_given else {"given": "Unknown"})
        self.fields["replicates"].options = [(str(name), name) for name in labels]
        self.fields["noise"].options = [
            (title, key) for key, title in titles.items() if labels or key != "replicates"
        ]
        self._showing = False

    def show(self, recipe: Recipe) -> None:
        """Set every control to a recipe, and hide those that do not apply to it."""
        self._showing = True
        try:
            for name, field in self.fields.items():
                value = getattr(recipe, name)
                if name == "gamma" and value not in GAMMAS.values():
                    field.options = [*GAMMAS.items(), (str(value), value)]
                if value is not None or name in PREPROCESSING:
                    field.value = "" if value is None else value
        finally:
            self._showing = False
        modelled = recipe.noise in SIZE_TITLES
        self.fields["noise_size"].description = SIZE_TITLES.get(recipe.noise, "")
        errors_known = self._errors_given or recipe.noise != "given"
        applies = {
            "noise_size": modelled,
            "only_zeros": modelled and self._errors_given,
            "replicates": recipe.noise == "replicates",
            "mode": recipe.is_pursuit,
            "gamma": recipe.is_pursuit,
            "weighted": errors_known and (recipe.is_pursuit or recipe.projection == "pca"),
        }
        for name, visible in applies.items():
            reveal(self.fields[name], visible)
        reveal(self._model, recipe.mlpca)
        reveal(self.test, recipe.is_pursuit)
        self.test.disabled = recipe.tested

    def _changed(self, name: str, value: Any) -> None:
        if self._showing:
            return
        changes = {name: None if value == "" else value}
        if changes == {"noise": "replicates"}:
            menu = self.fields["replicates"]
            changes["replicates"] = menu.value or menu.options[0][1]
        self._change(**changes)
