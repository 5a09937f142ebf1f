"""The column of steps: a control for each choice of a recipe."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

from workbench.app.explorer.parts import Text, button, offer, reveal, row, section, tick
from workbench.app.explorer.pipeline import Analysis
from workbench.app.explorer.recipe import (
    CLUSTERINGS,
    INTERCEPTS,
    MODES,
    NOISE_MODELS,
    PREPROCESSING,
    menu,
    target_option,
)
from workbench.app.explorer.state import State
from workbench.app.report.account import misfit
from workbench.app.wording import CALLS, CONTROLS, on_screen
from workbench.data.layout import record_of

GAMMAS: dict[Any, str] = {"auto": "By held-out samples", "stable": "First stable point"}
GAMMAS |= {step / 20: f"{step / 20:g}" for step in range(21)}
SIZE_TITLES = {"proportional": "Per cent", "constant": "sd", "counting": "One count"}
NONE = {"": "None"}
MENUS = {
    "qc": CONTROLS["qc"],
    "run_order": CONTROLS["order"],
    "batch": CONTROLS["batch"],
    "noise": CALLS["wb.with_errors"],
    "replicates": "Same in",
    "intercept": CONTROLS["intercept"],
    "filter": "Filter",
    "normalisation": CALLS["wb.normalize"],
    "transform": "Transform",
    "scaling": CALLS["wb.scale"],
    "projection": "Method",
    "target": "Target",
    "mode": "Search",
    "gamma": CONTROLS["gamma"],
    "n_features": CONTROLS["n_features"],
    "cluster": "Clusters",
    "n_clusters": CONTROLS["n_clusters"],
    "rank_by": "Features by",
}
TICKS = {
    "filter_features": CALLS["wb.filter_features"],
    "without_qcs": "Leave the QCs out of the view",
    "only_zeros": CONTROLS["only_zeros"],
    "impute": f"{CALLS['wb.impute']} (impute)",
    "mlpca": CALLS["wb.mlpca"],
    "robust": CONTROLS["robust"],
    "weighted": CONTROLS["weighted"],
}


class Controls:
    """Shows a state's recipe, and calls ``change(name=value)`` when the user alters it."""

    def __init__(self, change: Callable[..., object], new_samples: widgets.Widget) -> None:
        self._change, self._showing = change, False
        self.fields = fields = {name: widgets.Dropdown(description=t) for name, t in MENUS.items()}
        fields |= {name: tick(title) for name, title in TICKS.items()}
        fields |= {
            "noise_size": widgets.FloatText(description="Per cent"),
            "most_missing": widgets.BoundedFloatText(description="Missing %", max=100),
            "most_rsd": widgets.BoundedFloatText(description=CONTROLS["rsd"], max=1000),
            "rank": widgets.BoundedIntText(description=CONTROLS["rank"], min=1, max=999),
            "components": widgets.BoundedIntText(description="Axes", min=1, max=999),
        }
        for name, field in fields.items():
            field.observe(lambda event, name=name: self._changed(name, event.new), "value")
        self.advice, self.misfit, self.count_advice = Text(), Text(), Text()
        rank = button("Suggest", lambda: change(rank=None), "Scan the ranks and suggest one")
        self._parts = parts = fields | {
            "count": button("Choose", lambda: change(components=None), "Let the data choose"),
            "count_advice": self.count_advice,
            "test": button(
                CALLS["wb.significance"], lambda: change(tested=True), "Could this be chance?"
            ),
            "bands": button(
                CALLS["wb.ambiguity"],
                lambda: change(ambiguity=True),
                "Find the other solutions that fit as well",
            ),
            "new": new_samples,
        }
        model = row(fields["rank"], rank), fields["intercept"], fields["robust"], self.advice
        parts["model"] = row(*model, self.misfit, kind="stack")
        parts["axes"] = row(fields["components"], parts["count"])
        self.errors = self._named("noise noise_size only_zeros replicates")
        peaks = "qc run_order batch filter_features most_missing most_rsd without_qcs"
        method = "projection target axes count_advice mode gamma n_features weighted test bands new"
        sections = {
            "peaks": section("Peak table", *self._named(peaks)),
            "gaps": section("Gaps and noise", *self._named("impute mlpca model")),
            "preprocessing": section("Preprocessing", *(fields[name] for name in PREPROCESSING)),
            "method": section("Projection or model", *self._named(method)),
            "groups": section("Groups", *self._named("cluster n_clusters rank_by")),
        }
        parts |= sections
        self.sections = row(*sections.values(), kind="sections")

    def show(self, state: State) -> None:
        """Set every control to a state, and hide those that do not apply to it."""
        recipe, menus = state.recipe, _menus(state)
        forced = bool(recipe.qc) and recipe.compares_groups
        values = vars(recipe) | {"impute": recipe.impute and not recipe.estimates}
        values["without_qcs"] |= forced
        if recipe.cluster != "auto":
            values["n_clusters"] = recipe.n_clusters or 2
        self._showing = True
        try:
            for name, field in self.fields.items():
                if name in menus:
                    offer(field, menus[name], values[name])
                elif values[name] is not None:
                    field.value = values[name]
        finally:
            self._showing = False
        for name, visible in _applying(state).items():
            reveal(self._parts[name], bool(visible))
        self.fields["noise_size"].description = SIZE_TITLES.get(recipe.noise, "")
        self.fields["without_qcs"].disabled = forced
        self._parts["test"].disabled = recipe.tested
        self._parts["bands"].disabled = recipe.ambiguity

    def describe(self, analysis: Analysis) -> None:
        """Show what a fit chose, and why."""
        recipe, entries = analysis.recipe, record_of(analysis.fit).entries
        advice = on_screen(analysis.advice)
        fit = misfit(entries) if "value_sd" in analysis.measured else ""
        self.advice.text, self.misfit.text = advice, fit
        self.count_advice.text = f"{advice} {fit}".strip() if recipe.family == "resolution" else ""
        if recipe.family == "prediction" and recipe.components is None:
            self._showing = True
            self.fields["components"].value = int(analysis.fit["n_components"].max())
            self._showing = False
            self.count_advice.text = "Chosen by cross-validation."

    def _named(self, names: str) -> list[widgets.Widget]:
        return [self._parts[name] for name in names.split()]

    def _changed(self, name: str, value: Any) -> None:
        if not self._showing:
            value = None if value == "" else value
            cleared = {"run_order": None} if name == "qc" and not value else {}
            self._change(**{name: value}, **cleared)


def _menus(state: State) -> dict[str, dict[Any, str]]:
    """Return the items of each menu, for this data."""
    recipe, labels, ds = state.recipe, state.data.labels, state.data.table
    own = state.own_labels

    def listed(names: Any) -> dict[Any, str]:
        return {name: str(name) for name in names}

    noise = NOISE_MODELS | ({} if "value_sd" in ds else {"given": "Unknown"})
    lacking = {"replicates": not labels.shared, "qc": not recipe.qc}
    counts = (n for n in (2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50) if n < ds.sizes["feature"])
    methods = {
        key: choice.title
        for key, (found, choice) in menu("projection").items()
        if not (option := target_option(found)) or labels.targets(option, own)
    }
    groups = ["cluster"] * bool(recipe.cluster) + own + labels.classes
    steps = {
        name: NONE | {k: c.title for k, (_, c) in menu(name).items()} for name in PREPROCESSING
    }
    if "value_sd" not in ds and recipe.noise == "given":
        del steps["scaling"]["error"]
    return steps | {
        "qc": NONE | {pair: f"{pair[0]} = {pair[1]}" for pair in labels.qcs},
        "run_order": {"": "No correction"} | listed(labels.orders),
        "batch": NONE | listed(labels.shared),
        "noise": {key: title for key, title in noise.items() if not lacking.get(key)},
        "replicates": listed(labels.shared),
        "intercept": INTERCEPTS,
        "projection": methods,
        "target": listed(labels.targets(target_option(recipe.model), own)),
        "mode": MODES,
        "gamma": GAMMAS,
        "n_features": {"": "All"} | listed(counts),
        "cluster": NONE | CLUSTERINGS,
        "n_clusters": ({"": "Automatic"} if recipe.cluster == "auto" else {})
        | listed(range(2, 13)),
        "rank_by": NONE | {name: name for name in groups},
    }


def _applying(state: State) -> dict[str, Any]:
    """Say which controls apply."""
    recipe, labels, ds = state.recipe, state.data.labels, state.data.table
    options, family, given = recipe.model.options, recipe.family, "value_sd" in ds
    gaps = recipe.impute or "below_limit" in ds or bool(ds["value"].isnull().any())
    named = ds["feature"].dtype.kind not in "fiu"
    return {name: name in recipe.preprocessing for name in PREPROCESSING} | {
        "peaks": labels.qcs or recipe.qc or recipe.filter_features or (gaps and named),
        "qc": labels.qcs or recipe.qc,
        "run_order": recipe.qc and (labels.orders or recipe.run_order),
        "batch": recipe.run_order,
        "most_missing": recipe.filter_features,
        "most_rsd": recipe.filter_features and recipe.qc,
        "without_qcs": recipe.qc,
        "noise_size": recipe.noise in SIZE_TITLES,
        "only_zeros": recipe.noise in SIZE_TITLES and given,
        "replicates": recipe.noise == "replicates",
        "gaps": family == "view" or (gaps and family == "prediction"),
        "impute": gaps,
        "mlpca": family == "view",
        "model": recipe.estimates,
        "target": family == "prediction",
        "count": family != "view",
        "mode": "mode" in options,
        "gamma": "gamma" in options,
        "n_features": "n_features" in options,
        "weighted": family == "view"
        and (given or recipe.noise != "given")
        and "weighted" in options,
        "test": getattr(recipe.model.step, "test", None),
        "bands": family == "resolution",
        "new": family == "prediction",
        "groups": family == "view",
        "n_clusters": recipe.cluster,
        "rank_by": recipe.cluster or recipe.classes or labels.classes,
    }
