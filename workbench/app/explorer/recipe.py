"""An analysis as a set of choices, and the calls that they stand for."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from workbench.data.checks import one_of, whole_number
from workbench.data.history.registry import REQUIRED, Choice, Listing, listings
from workbench.data.history.step import Model, Transform

Call = tuple[str, dict[str, Any]]  # a function's name, and its options

PREPROCESSING = ("filter", "normalisation", "transform", "scaling")
TARGET_OPTIONS = {"y", "by"}  # of a calibration, and of a class model
NOISE_MODELS = {
    "given": "As given",
    "proportional": "Proportional",
    "constant": "Constant",
    "counting": "Counting",
    "replicates": "From replicates",
    "qc": "From the QCs",
}
INTERCEPTS = {"none": "None", "column": "Each feature", "row": "Each sample", "both": "Both"}
MODES = {"joint": "Joint", "stepwise": "Stepwise"}
CLUSTERINGS = {"auto": "Find them", "kmeans": "k-means", "hierarchical": "Hierarchical"}


def menu(name: str) -> dict[str, tuple[Listing, Choice]]:
    """Return a menu's items by key. Models of a target, and a user's steps, go by their kind."""
    items = []
    for call, found in listings().items():
        choices = found.step.choices
        unmet = _needs(found) - {"n_components", *TARGET_OPTIONS}
        if not (choices or unmet) and (target_option(found) or not found.function):
            kinds = {"transform": Transform, "projection": Model}
            choices = tuple(
                Choice(m, call, found.title) for m in kinds if issubclass(found.step, kinds[m])
            )
        items += [(found, choice) for choice in choices if choice.menu == name]
    return {item[1].key: item for item in sorted(items, key=lambda item: item[1].place)}


def target_option(found: Listing) -> str | None:
    """Name the option in which a model takes the label that it predicts."""
    return next(iter(_needs(found) & TARGET_OPTIONS), None)


def _needs(found: Listing) -> set[str]:
    return {option for option, default in found.options.items() if default is REQUIRED}


@dataclass(frozen=True)
class Recipe:
    """Every choice between a dataset and its view, in the order that they apply."""

    without_samples: tuple[Any, ...] = ()
    without_features: tuple[Any, ...] = ()
    classes: tuple[tuple[Any, str], ...] = ()  # samples, and the classes that the user gave them
    qc: tuple[str, Any] | None = None  # a label, and its value in the pooled QCs
    run_order: str | None = None  # asks for a correction of drift
    batch: str | None = None
    filter_features: bool = False
    most_missing: float = 20.0  # per cent
    most_rsd: float = 30.0
    noise: str = "given"
    noise_size: float = 5.0  # per cent, an sd, or the value of one count
    only_zeros: bool = False
    replicates: str | None = None
    without_qcs: bool = False
    impute: bool = False  # unless MLPCA fills the gaps
    mlpca: bool = False
    only_if_it_fits: bool = False  # the user did not ask for MLPCA
    rank: int | None = None  # None asks for a suggestion
    advised: bool = False  # a scan was asked for, so its advice follows the data
    intercept: str = "none"
    robust: bool = True
    filter: str | None = None
    normalisation: str | None = None
    transform: str | None = None
    scaling: str | None = None
    projection: str = "pca"
    target: str | None = None
    components: int | None = 2  # None leaves it to a method that can choose
    weighted: bool = False
    mode: str = "joint"
    gamma: float | str = "auto"
    n_features: int | None = None
    tested: bool = False
    ambiguity: bool = False
    cluster: str | None = None
    n_clusters: int | None = None
    rank_by: str | None = None

    def __post_init__(self) -> None:
        one_of("noise", self.noise, NOISE_MODELS)
        one_of("projection", self.projection, menu("projection"))
        one_of("intercept", self.intercept, INTERCEPTS)
        one_of("mode", self.mode, MODES)
        one_of("cluster", self.cluster, [None, *CLUSTERINGS])
        for name in PREPROCESSING:
            one_of(name, getattr(self, name), [None, *menu(name)])
        for name in ("components", "rank", "n_features", "n_clusters"):
            if (count := getattr(self, name)) is not None:
                whole_number(name, count)

    def changed(self, **choices: Any) -> "Recipe":
        """Return this recipe with other choices, and with what follows from them."""
        for name, value in choices.items():
            one_of("A choice", name, [field.name for field in fields(self)])
            if name in ("without_samples", "without_features"):
                several = np.iterable(value) and not isinstance(value, str)
                choices[name] = tuple(getattr(value, "values", value)) if several else (value,)
        if choices.get("rank"):
            choices.setdefault("mlpca", True)
        if choices.get("impute"):
            choices.setdefault("mlpca", False)
        if "mlpca" in choices:
            choices["only_if_it_fits"] = False
            choices.setdefault("advised", self.advised and choices["mlpca"])
        new = replace(self, **choices)
        if "components" not in choices and new.family != self.family:
            new = replace(new, components=2 if new.family == "view" else None)
        if new.rank_by == "cluster" and self.cluster and not new.cluster:
            new = replace(new, rank_by=None)
        return new

    @property
    def model(self) -> Listing:
        """The registry's listing of the step that makes the view."""
        return menu("projection")[self.projection][0]

    @property
    def family(self) -> str:
        """A plain ``"view"``, or ``"resolution"`` or ``"prediction"``, which weigh errors too."""
        if target_option(self.model):
            return "prediction"
        return "resolution" if self.model.step.call == "mcr" else "view"

    @property
    def estimates(self) -> bool:
        """Whether MLPCA comes before the view."""
        return self.mlpca and self.family == "view"

    @property
    def preprocessing(self) -> tuple[str, ...]:
        """The menus that apply. Centring and logarithms would undo a sum of positive parts."""
        return PREPROCESSING[:2] if self.family == "resolution" else PREPROCESSING

    @property
    def compares_groups(self) -> bool:
        """Whether the QCs would be mistaken for a group of samples."""
        return self.family == "prediction" or bool(self.cluster or self.rank_by)

    def excluding(self) -> list[Call]:
        dropped = {"sample": list(self.without_samples), "feature": list(self.without_features)}
        return [("exclude", dropped)] if any(dropped.values()) else []

    def measuring(self) -> list[Call]:
        """Return the calls that settle the data and its errors."""
        calls = self.excluding()
        if self.run_order:
            drift = {"qc": self.qc, "order": self.run_order, "batch": self.batch}
            calls.append(("correct_drift", drift))
        if self.filter_features:
            scatter = {"qc": self.qc, "rsd": self.most_rsd / 100} if self.qc else {}
            calls.append(("filter_features", {"missing": self.most_missing / 100, **scatter}))
        if self.noise == "replicates":
            calls.append(("errors_from_replicates", {"by": self.replicates}))
        elif self.noise == "qc":
            calls.append(("errors_from_replicates", {"qc": self.qc}))
        elif self.noise != "given":
            size = self.noise_size / (100 if self.noise == "proportional" else 1)
            calls.append(("with_errors", {self.noise: size, "only_zeros": self.only_zeros}))
        if self.qc and (self.without_qcs or self.compares_groups):
            calls.append(("exclude_qcs", {"qc": self.qc}))
        return calls

    def viewing(self, *, errors_known: bool, max_samples: int | None = None) -> dict[str, Call]:
        """Return the calls from the measured data to the view, by title."""
        chosen = (menu(name)[key] for name in self.preprocessing if (key := getattr(self, name)))
        calls = [(choice.title, (found.step.call, choice.options)) for found, choice in chosen]
        if self.estimates:
            # Scaling by error means the measurements' errors. And with none to weigh by, the
            # largest units would decide the fit.
            alone = not errors_known and len(calls) == 1 and self.scaling is not None
            first = [calls.pop()] if alone or self.scaling == "error" else []
            fit = ("mlpca", {"rank": self.rank, "intercept": self.intercept, "robust": self.robust})
            fit[1].update({"max_samples": max_samples} if max_samples else {})
            calls = [*first, (f"MLPCA {self.rank}", fit), *calls]
        elif self.impute and (calls or self.family != "resolution"):
            calls.insert(0, ("Impute", ("impute", {})))
        found, choice = menu("projection")[self.projection]
        options: dict[str, Any] = {"n_components": self.axes, "mode": self.mode}
        options |= {"gamma": self.gamma, "n_features": self.n_features}
        title = choice.title
        if option := target_option(found):
            options[option], title = self.target, f"{title} of {self.target}"
        else:
            options["weighted"] = self.weighted and errors_known
        taken = {name: value for name, value in options.items() if name in found.options}
        return dict([*calls, (title, (found.step.call, taken | choice.options))])

    @property
    def axes(self) -> int | str:
        """The number of components to fit. An estimate has no more than its rank."""
        if self.family == "prediction":
            return self.components or "auto"
        wanted = self.components or 2
        return min(wanted, self.rank or wanted) if self.estimates else wanted

    def checking(self) -> list[Call]:
        """Return the calls that ask how far the view can be trusted."""
        test = getattr(self.model.step, "test", None)
        calls: list[Call] = [(test, {})] if self.tested and test else []
        return calls + [("ambiguity", {})] * (self.ambiguity and self.family == "resolution")

    def clustering(self) -> list[Call]:
        count = self.n_clusters or ("auto" if self.cluster == "auto" else 2)
        options = {"n_clusters": count, "method": self.cluster}
        return [("cluster", options)] if self.cluster and self.family == "view" else []
