"""The column of steps: a control for each choice of a recipe."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import xarray as xr

from workbench.app.explorer.parts import Text, button, reveal, row, section
from workbench.app.explorer.recipe import (
    INTERCEPTS,
    MODES,
    NOISE_MODELS,
    PREPROCESSING,
    Recipe,
    menu,
)
from workbench.data.checks import one_of

GAMMAS: dict[Any, str] = {"auto": "Automatic"}
GAMMAS |= {step / 20: f"{step / 20:g}" for step in range(21)}
SIZE_TITLES = {"proportional": "Per cent", "constant": "sd", "counting": "One count"}
PREPROCESSING_TITLES = {
    "filter": "Filter",
    "normalisation": "Normalise",
    "transform": "Transform",
    "scaling": "Scale",
}


def _menu(title: str, titles: dict[Any, str]) -> widgets.Dropdown:
    return widgets.Dropdown(description=title, options=_options(titles))


def _titles(name: str) -> dict[Any, str]:
    return {key: choice.title for key, (_, choice) in menu(name).items()}


def _options(titles: dict[Any, str]) -> list[tuple[str, Any]]:
    return [(title, key) for key, title in titles.items()]


def _tick(title: str) -> widgets.Checkbox:
    return widgets.Checkbox(description=title, indent=False)


class Controls:
    """Shows a recipe, and calls ``change(name=value)`` when the user alters it."""

    def __init__(self, change: Callable[..., None]) -> None:
        self._change, self._showing, self._errors_given = change, False, False
        self._labels: list[Any] = []
        self.fields = fields = {
            "noise": _menu("Errors", NOISE_MODELS),
            "noise_size": widgets.FloatText(description="Per cent"),
            "only_zeros": _tick("Only where the sd is 0"),
            "replicates": _menu("Same in", {}),
            "impute": _tick("Fill only the gaps (impute)"),
            "mlpca": _tick("Estimate by MLPCA"),
            "rank": widgets.BoundedIntText(description="Rank", min=1, max=999),
            "intercept": _menu("Intercept", INTERCEPTS),
            "robust": _tick("Leave out gross cells"),
            "projection": _menu("Method", _titles("projection")),
            "components": widgets.BoundedIntText(description="Axes", min=1, max=50),
            "mode": _menu("Search", MODES),
            "gamma": _menu("Ridge γ", GAMMAS),
            "weighted": _tick("Weight by uncertainty"),
        }
        for name in PREPROCESSING:
            fields[name] = _menu(PREPROCESSING_TITLES[name], {"": "None", **_titles(name)})
        for name, field in fields.items():
            field.observe(lambda event, name=name: self._changed(name, event.new), "value")
        self.advice, self.misfit = Text(), Text()
        suggest = button("Suggest", lambda: change(rank=None), "Scan the ranks and suggest one")
        self._model = row(
            row(fields["rank"], suggest),
            fields["intercept"],
            fields["robust"],
            self.advice,
            self.misfit,
            kind="stack",
        )
        self.test = button(
            "Test significance",
            lambda: change(tested=True),
            "Could one Gaussian cloud have given this view?",
        )
        self.errors = [fields[name] for name in ("noise", "noise_size", "only_zeros", "replicates")]
        projection = ("projection", "components", "mode", "gamma", "weighted")
        self.sections = [
            section("2  Gaps and noise", fields["impute"], fields["mlpca"], self._model),
            section("3  Preprocessing", *(fields[name] for name in PREPROCESSING)),
            section("4  Projection", *(fields[name] for name in projection), self.test),
        ]

    def offer(self, ds: xr.Dataset) -> None:
        """Fit the choices on offer to a dataset."""
        self._showing, self._errors_given = True, "value_sd" in ds
        along = (name for name in ds.coords if ds[name].dims == ("sample",) and name != "sample")
        # Replicates share a label, and the one with the most groups is likeliest to name them.
        groups = {name: ds[name].to_index().nunique() for name in along}
        shared = (name for name, count in groups.items() if count < ds[name].count())
        self._labels = labels = sorted(shared, key=lambda name: -groups[name])
        titles = NOISE_MODELS | ({} if self._errors_given else {"given": "Unknown"})
        self.fields["replicates"].options = [(str(name), name) for name in labels]
        self.fields["noise"].options = [
            (title, key) for key, title in titles.items() if labels or key != "replicates"
        ]
        self._showing = False

    def show(self, recipe: Recipe) -> None:
        """Set every control to a recipe, and hide those that do not apply to it."""
        if recipe.noise == "replicates":
            one_of("replicates", recipe.replicates, self._labels)
        self._showing = True
        try:
            for name, field in self.fields.items():
                value = getattr(recipe, name)
                if name == "impute":
                    value = value and not recipe.mlpca
                if name == "gamma" and value not in GAMMAS:
                    field.options = _options(GAMMAS | {value: str(value)})
                if name == "replicates" and value not in self._labels:
                    continue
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
            "mode": "mode" in recipe.model.options,
            "gamma": "gamma" in recipe.model.options,
            "weighted": errors_known and "weighted" in recipe.model.options,
        }
        for name, visible in applies.items():
            reveal(self.fields[name], visible)
        reveal(self._model, recipe.mlpca)
        reveal(self.test, bool(recipe.model.step.test))
        self.test.disabled = recipe.tested

    def _changed(self, name: str, value: Any) -> None:
        if self._showing:
            return
        changes = {name: None if value == "" else value}
        if changes == {"noise": "replicates"}:
            changes["replicates"] = self.fields["replicates"].value or self._labels[0]
        self._change(**changes)
