"""An analysis as a set of choices, and the calls that they stand for."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from workbench.data.checks import one_of, whole_number

Call = tuple[str, dict[str, Any]]  # a public function's name, and its options

# For each choice: its title on screen, and the call that it stands for.
FILTERS: dict[str, tuple[str, Call]] = {
    "smooth": ("Smooth", ("savgol", {})),
    "first derivative": ("1st derivative", ("savgol", {"derivative": 1})),
    "second derivative": ("2nd derivative", ("savgol", {"derivative": 2})),
    "baseline": ("Baseline", ("baseline", {})),
}
NORMALISATIONS: dict[str, tuple[str, Call]] = {
    "length": ("Unit length", ("normalize", {"norm": "length"})),
    "area": ("Unit area", ("normalize", {"norm": "area"})),
    "pqn": ("Quotient (PQN)", ("normalize", {"norm": "pqn"})),
    "snv": ("SNV", ("snv", {})),
    "msc": ("MSC", ("msc", {})),
}
TRANSFORMS: dict[str, tuple[str, Call]] = {
    "log": ("Logarithm", ("log", {})),
    "clr": ("Centred log-ratio", ("clr", {})),
}
SCALINGS: dict[str, tuple[str, Call]] = {
    "auto": ("Autoscale", ("scale", {"method": "auto"})),
    "pareto": ("Pareto", ("scale", {"method": "pareto"})),
    "range": ("Range", ("scale", {"method": "range"})),
}
PREPROCESSING = {
    "filter": FILTERS,
    "normalisation": NORMALISATIONS,
    "transform": TRANSFORMS,
    "scaling": SCALINGS,
}
PROJECTIONS: dict[str, tuple[str, Call]] = {
    "pca": ("PCA", ("pca", {})),
    "clusters": ("Pursuit: clusters", ("projection_pursuit", {"seek": "clusters"})),
    "outliers": ("Pursuit: outliers", ("projection_pursuit", {"seek": "outliers"})),
    "ica": ("ICA", ("ica", {})),
    "factors": ("Factor analysis", ("factor_analysis", {})),
    "ppca": ("Probabilistic PCA", ("ppca", {})),
}
NOISE_MODELS = {
    "given": "As given",
    "proportional": "Proportional",
    "constant": "Constant",
    "counting": "Counting",
    "replicates": "From replicates",
}
INTERCEPTS = {"none": "None", "column": "Each feature", "row": "Each sample", "both": "Both"}
MODES = {"joint": "Joint", "stepwise": "Stepwise"}


@dataclass(frozen=True)
class Recipe:
    """Every choice between a dataset and its view, in the order that they apply."""

    without_samples: tuple[Any, ...] = ()
    without_features: tuple[Any, ...] = ()
    noise: str = "given"
    noise_size: float = 5.0  # per cent, an sd, or the value of one count
    only_zeros: bool = False
    replicates: str | None = None
    mlpca: bool = False
    rank: int | None = None  # None asks for a suggestion
    intercept: str = "none"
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
        one_of("projection", self.projection, PROJECTIONS)
        one_of("intercept", self.intercept, INTERCEPTS)
        one_of("mode", self.mode, MODES)
        for name, choices in PREPROCESSING.items():
            one_of(name, getattr(self, name), [None, *choices])
        whole_number("components", self.components)
        if self.rank is not None:
            whole_number("rank", self.rank)

    def changed(self, **choices: Any) -> "Recipe":
        """Return this recipe with other choices. A rank asks for MLPCA."""
        for name, value in choices.items():
            one_of("A choice", name, [field.name for field in fields(self)])
            if name.startswith("without_"):
                several = np.iterable(value) and not isinstance(value, str)
                choices[name] = tuple(getattr(value, "values", value)) if several else (value,)
        if choices.get("rank"):
            choices.setdefault("mlpca", True)
        return replace(self, **choices)

    @property
    def is_pursuit(self) -> bool:
        return self.projection in ("clusters", "outliers")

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
        chosen = ((getattr(self, name), choices) for name, choices in PREPROCESSING.items())
        calls = [choices[choice] for choice, choices in chosen if choice]
        if self.mlpca:
            # With no errors to weigh by, the largest units would decide how gaps are filled.
            scales_first = not errors_known and len(calls) == 1 and self.scaling is not None
            fit = ("mlpca", {"rank": self.rank, "intercept": self.intercept})
            calls.insert(scales_first, (f"MLPCA {self.rank}", fit))
        title, (call, options) = PROJECTIONS[self.projection]
        options = {"n_components": self.components, **options}
        if self.projection == "pca" or self.is_pursuit:
            options["weighted"] = self.weighted and errors_known
        if self.is_pursuit:
            options |= {"mode": self.mode, "gamma": self.gamma}
        return dict([*calls, (title, (call, options))])
