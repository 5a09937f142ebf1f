"""An analysis as a set of choices, and the calls that they stand for."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from workbench.data.checks import one_of, whole_number
from workbench.data.history.registry import REQUIRED, Choice, Listing, listings
from workbench.data.history.step import Model, Transform

Call = tuple[str, dict[str, Any]]  # a public function's name, and its options

PREPROCESSING = ("filter", "normalisation", "transform", "scaling")
NOISE_MODELS = {
    "given": "As given",
    "proportional": "Proportional",
    "constant": "Constant",
    "counting": "Counting",
    "replicates": "From replicates",
}
INTERCEPTS = {"none": "None", "column": "Each feature", "row": "Each sample", "both": "Both"}
MODES = {"joint": "Joint", "stepwise": "Stepwise"}


def menu(name: str) -> dict[str, tuple[Listing, Choice]]:
    """Return a menu's items by key. A user's step that names none is offered by its kind."""
    items = []
    for call, found in listings().items():
        choices = found.step.choices
        needs = {option for option, default in found.options.items() if default is REQUIRED}
        if not (choices or found.function or needs - {"n_components"}):
            kinds = {"transform": Transform, "projection": Model}
            choices = tuple(
                Choice(m, call, found.title) for m in kinds if issubclass(found.step, kinds[m])
            )
        items += [(found, choice) for choice in choices if choice.menu == name]
    return {item[1].key: item for item in sorted(items, key=lambda item: item[1].place)}


@dataclass(frozen=True)
class Recipe:
    """Every choice between a dataset and its view, in the order that they apply."""

    without_samples: tuple[Any, ...] = ()
    without_features: tuple[Any, ...] = ()
    noise: str = "given"
    noise_size: float = 5.0  # per cent, an sd, or the value of one count
    only_zeros: bool = False
    replicates: str | None = None
    impute: bool = False  # unless MLPCA fills the gaps
    mlpca: bool = False
    only_if_it_fits: bool = False  # the user did not ask for MLPCA
    rank: int | None = None  # None asks for a suggestion
    intercept: str = "none"
    robust: bool = True
    filter: str | None = None
    normalisation: str | None = None
    transform: str | None = None
    scaling: str | None = None
    projection: str = "pca"
    components: int = 2
    weighted: bool = False
    mode: str = "joint"
    gamma: float | str = "auto"
    tested: bool = False

    def __post_init__(self) -> None:
        one_of("noise", self.noise, NOISE_MODELS)
        one_of("projection", self.projection, menu("projection"))
        one_of("intercept", self.intercept, INTERCEPTS)
        one_of("mode", self.mode, MODES)
        for name in PREPROCESSING:
            one_of(name, getattr(self, name), [None, *menu(name)])
        whole_number("components", self.components)
        if self.rank is not None:
            whole_number("rank", self.rank)

    def changed(self, **choices: Any) -> "Recipe":
        """Return this recipe with other choices. A rank asks for MLPCA; imputing replaces it."""
        for name, value in choices.items():
            one_of("A choice", name, [field.name for field in fields(self)])
            if name.startswith("without_"):
                several = np.iterable(value) and not isinstance(value, str)
                choices[name] = tuple(getattr(value, "values", value)) if several else (value,)
        if choices.get("rank"):
            choices.setdefault("mlpca", True)
        if choices.get("impute"):
            choices.setdefault("mlpca", False)
        if "mlpca" in choices:
            choices["only_if_it_fits"] = False
        return replace(self, **choices)

    @property
    def model(self) -> Any:
        """The registry's listing of the step that makes the view."""
        return menu("projection")[self.projection][0]

    def measuring(self) -> list[Call]:
        """Return the calls that settle the data and its errors."""
        dropped = {"sample": list(self.without_samples), "feature": list(self.without_features)}
        calls: list[Call] = [("drop_sel", dropped)] if any(dropped.values()) else []
        if self.noise == "replicates":
            calls.append(("errors_from_replicates", {"by": self.replicates}))
        elif self.noise != "given":
            size = self.noise_size / (100 if self.noise == "proportional" else 1)
            calls.append(("with_errors", {self.noise: size, "only_zeros": self.only_zeros}))
        return calls

    def viewing(self, *, errors_known: bool) -> dict[str, Call]:
        """Return the calls from the measured data to the view, by title."""
        chosen = (menu(name)[key] for name in PREPROCESSING if (key := getattr(self, name)))
        calls = [(choice.title, (found.step.call, choice.options)) for found, choice in chosen]
        if self.mlpca:
            # Scaling by error means the measurements' errors. And with none to weigh by, the
            # largest units would decide the fit.
            alone = not errors_known and len(calls) == 1 and self.scaling is not None
            first = [calls.pop()] if alone or self.scaling == "error" else []
            fit = ("mlpca", {"rank": self.rank, "intercept": self.intercept, "robust": self.robust})
            calls = [*first, (f"MLPCA {self.rank}", fit), *calls]
        elif self.impute:
            calls.insert(0, ("Impute", ("impute", {})))
        found, choice = menu("projection")[self.projection]
        options = {"n_components": self.components, "weighted": self.weighted and errors_known}
        options |= {"mode": self.mode, "gamma": self.gamma}  # type: ignore[dict-item]
        taken = {name: value for name, value in options.items() if name in found.options}
        return dict([*calls, (choice.title, (found.step.call, taken | choice.options))])
