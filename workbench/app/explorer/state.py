"""All of a user's work as one immutable value, and the changes that can be made to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import xarray as xr

from workbench.app.explorer.first_view import as_table
from workbench.app.explorer.labels import Labels
from workbench.app.explorer.pipeline import Analysis, Pipeline, class_label
from workbench.app.explorer.recipe import Recipe, target_option
from workbench.app.explorer.settings import reopened
from workbench.app.explorer.source import Source
from workbench.data.checks import one_of, recording_warnings
from workbench.views.comparison import MOST_VIEWS

LABEL_CHOICES = ("run_order", "batch", "replicates", "target", "rank_by")


@dataclass(frozen=True, eq=False)
class Data:
    """A source, and what it gave."""

    source: Source
    table: xr.Dataset
    labels: Labels
    warnings: list[str]  # from reading
    look: Mapping[str, Any]  # of the panel, in a result that was downloaded
    is_result: bool


@dataclass(frozen=True, eq=False)
class Pin:
    """A view that stays in the comparison."""

    number: int
    title: str
    view: xr.Dataset
    picture: str
    data: Data
    fitting: Any  # the calls that made it
    predicts: bool

    @property
    def name(self) -> str:
        return f"{self.number}. {self.title}"


@dataclass(frozen=True, eq=False)
class State:
    """The data, the steps, the pins and any new samples. Every change returns another state."""

    data: Data
    recipe: Recipe
    chosen: Mapping[str, Any] = field(default_factory=dict)  # what the user set, of the recipe
    note: str = ""  # why the first view has no MLPCA
    pins: tuple[Pin, ...] = ()
    new: xr.Dataset | None = None

    @classmethod
    def opened(cls, source: Source, choices: Mapping[str, Any]) -> "State":
        """Read a source, and suit to it whatever is not chosen."""
        data, saved = _read(source)
        return cls._begun(data, {**saved, **choices})

    @classmethod
    def _begun(cls, data: Data, choices: Mapping[str, Any]) -> "State":
        recipe, note = Pipeline(data.table).first_recipe(**choices)
        return cls(data, recipe, choices, note)._completed()

    def read_again(self, source: Source) -> "State":
        """Carry the work over to another reading of the same files."""
        data, old = _read(source)[0], self.data.table.get_index("sample")
        samples, features = (data.table.get_index(dim) for dim in ("sample", "feature"))
        renamed = source.names != self.data.source.names and len(samples) == len(old)
        now = dict(zip(old if renamed else samples, samples, strict=True))
        recipe, chosen = self.recipe, dict(self.chosen)
        chosen["without_samples"] = [now[s] for s in recipe.without_samples if s in now]
        chosen["without_features"] = [f for f in recipe.without_features if f in features]
        chosen["classes"] = tuple((now[s], name) for s, name in recipe.classes if s in now)
        known = {None, "cluster", *data.labels.names}
        known |= {class_label(data.table)} if chosen["classes"] else set()
        gone = [name for name in LABEL_CHOICES if getattr(recipe, name) not in known]
        if recipe.qc and recipe.qc not in data.labels.qcs:
            gone += ["qc", "run_order"]
        new_errors = source.options.get("sd") is not self.data.source.options.get("sd")
        if new_errors or recipe.noise in gone:
            gone.append("noise")
        gone += ["projection"] * ("target" in gone and recipe.family == "prediction")
        begun = self._begun(data, {k: v for k, v in chosen.items() if k not in gone})
        return replace(begun, pins=self.pins, new=self.new)

    def changed(self, **choices: Any) -> "State":
        """Make other choices. A count that was suggested is asked for again if the data changes."""
        before, chosen = self.recipe, {**self.chosen, **choices}
        recipe = before.changed(**choices)
        if recipe.family != before.family and "components" not in choices:
            chosen.pop("components", None)
        if recipe.advised and recipe.measuring() != before.measuring():
            count = "components" if recipe.family == "resolution" else "rank"
            recipe = recipe if chosen.get(count) else replace(recipe, **{count: None})  # type: ignore[arg-type]
        if _fitting(recipe) != _fitting(before):
            slow: dict[str, Any] = {n: choices.get(n, False) for n in ("tested", "ambiguity")}
            recipe, chosen = replace(recipe, **slow), chosen | slow
        note = "" if recipe.mlpca else self.note
        return replace(self, recipe=recipe, chosen=chosen, note=note)._completed(choices)

    def _completed(self, asked: Mapping[str, Any] | None = None) -> "State":
        """Fill in the labels that the choices need, and refuse those that the data lacks."""
        recipe, labels = self.recipe, self.data.labels
        asked = self.chosen if asked is None else asked
        if recipe.noise == "replicates":
            by = recipe.replicates or next(iter(labels.shared), None)
            recipe = replace(recipe, replicates=one_of("replicates", by, labels.shared))
        if recipe.noise == "qc" and not recipe.qc:
            raise ValueError("Errors from the QCs need a label that marks the QCs.")
        if option := target_option(recipe.model):
            targets = labels.targets(option, self.own_labels)
            if not targets:
                wanted = "amounts" if option == "y" else "classes"
                raise ValueError(
                    f"{recipe.model.title} predicts a label that holds {wanted}, and there is none."
                    " Under “Check the reading”, make a column a label."
                )
            if recipe.target not in targets and not asked.get("target"):
                recipe = replace(recipe, target=targets[0])
        return replace(self, recipe=recipe)

    @property
    def own_labels(self) -> list[str]:
        """Name the label that holds the user's classes, if there are any."""
        return [class_label(self.data.table)] * bool(self.recipe.classes)

    def fitted(self, analysis: Analysis) -> "State":
        """Take on the counts that a fit settled, and any test of a view that is pinned."""
        pin = self.pin_of(analysis)
        pins = (
            replace(p, title=analysis.caption, view=analysis.view)
            if p is pin and analysis.significance
            else p
            for p in self.pins
        )
        return replace(self, recipe=analysis.recipe, pins=tuple(pins))

    def pin_of(self, analysis: Analysis) -> Pin | None:
        """Return the pin that holds this fit, if there is one."""
        fitting = _fitting(analysis.recipe)
        return next((p for p in self.pins if p.data is self.data and p.fitting == fitting), None)

    def pinned(self, analysis: Analysis, picture: str) -> "State":
        if self.pin_of(analysis):
            return self
        if len(self.pins) == MOST_VIEWS - 1:
            raise ValueError(f"The comparison holds {MOST_VIEWS} views. Remove a pin first.")
        number = 1 + max((pin.number for pin in self.pins), default=0)
        fitting, predicts = _fitting(analysis.recipe), analysis.recipe.family == "prediction"
        pin = Pin(number, analysis.caption, analysis.view, picture, self.data, fitting, predicts)
        return replace(self, pins=(*self.pins, pin))

    def unpinned(self, number: int) -> "State":
        return replace(self, pins=tuple(pin for pin in self.pins if pin.number != number))


def _read(source: Source) -> tuple[Data, dict[str, Any]]:
    """Return a source's data, and the choices that a downloaded result was made with."""
    with recording_warnings() as warnings:
        table, saved, look = reopened(source.with_roles(as_table(source.read())))
    return Data(source, table, Labels.of(table), warnings, look, bool(saved)), saved


def _fitting(recipe: Recipe) -> Any:
    """Return what decides a recipe's scores."""
    classes = recipe.classes if recipe.family == "prediction" else ()
    return recipe.measuring(), recipe.viewing(errors_known=True), classes
