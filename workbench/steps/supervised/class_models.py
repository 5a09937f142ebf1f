"""Classification by PLS-DA, and a model of each class by SIMCA."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import view_results
from workbench.data.table import Results, Table
from workbench.kernels import score_models
from workbench.kernels import simca as class_distances
from workbench.kernels.pls import importance
from workbench.kernels.principal import centred
from workbench.kernels.row_space import RowSpace
from workbench.steps.supervised import latent
from workbench.steps.supervised.targets import Reference, label_names, memberships
from workbench.steps.supervised.validated import (
    Answers,
    HeldOut,
    Learnt,
    Validated,
    checked_options,
    counts_tried,
    distance_limits,
    inner_weights,
    latent_results,
)

ENOUGH_MEMBERS = 3000
NONE = "none of these"
BY_CLASS = ("sample", "category")
_DISTANCE = {"long_name": "Distance to the class, over its limit"}
_POSITION = {"long_name": "Predicted, held out: its position in assigned, from 0"}


def plsda(
    ds: xr.Dataset,
    by: str,
    n_components: int | str = "auto",
    *,
    weighted: bool = True,
    folds: int = 10,
    together: str | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Tell known classes apart by PLS discriminant analysis (PLS-DA).

    A linear discriminant on the PLS scores gives each sample one class. The model is
    cross-validated as in :func:`pls`. The fitted scores separate any classes of wide data, even of
    noise, so panels and figures show the held-out scores.

    Parameters
    ----------
    ds
        Raw data, or the result of any step. It is centred here, and not scaled.
    by
        The label that holds the classes. A sample may lack one: it is classified too.
    n_components, weighted, folds, seed
        As for :func:`pls`.
    together
        A label whose equal values must share a fold. By default replicates do: samples with one
        name, or with one value of the label given to ``errors_from_replicates``.

    Returns
    -------
    xarray.Dataset
        Each sample's ``predicted`` class, and ``predicted_cv`` and ``scores_cv`` from while it was
        held out. The held-out ``confusion`` (category, assigned), ``sensitivity``, ``specificity``,
        ``accuracy`` and ``balanced_accuracy``, beside ``chance``, the share of the largest class.
        Also ``n_components``, ``error_curve``, ``vip``, ``scores``, ``loadings`` and ``unlike``.

    See Also
    --------
    predict : Classify new samples.
    permutation_test : Could chance have done as well?
    simca, panels.predictions

    References
    ----------
    M. Barker and W. Rayens, *J. Chemometrics* 17 (2003) 166–173.

    Examples
    --------
    >>> import workbench as wb
    >>> model = wb.plsda(wb.scale(wb.examples.load("wine")), "cultivar")
    >>> bool(model["accuracy"] > 0.95)
    True
    """
    options = checked_options(n_components, weighted, folds, together, seed)
    return run(PLSDA(by=_one_label(by), **options), ds)


def simca(
    ds: xr.Dataset,
    by: str,
    n_components: int | str = "auto",
    *,
    weighted: bool = True,
    folds: int = 10,
    together: str | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Model each class by its own PCA (SIMCA), so that a sample can belong to none of them.

    A class accepts a sample whose T² and Q together are within a limit. The limit is set on
    held-out members, so that it accepts 95% of new ones.

    Parameters
    ----------
    ds
        Raw data, or the result of any step.
    by
        The label that holds the classes. One class is enough. Each needs five independent samples.
    n_components
        For each class. ``"auto"`` takes the number that accepts and rejects best.
    weighted
        Where errors are known, divide each feature by its typical sd.
    folds, together, seed
        As for :func:`plsda`.

    Returns
    -------
    xarray.Dataset
        ``accepted`` and ``class_distance`` (sample, category), which is 1 at the limit.
        ``predicted`` is the nearest class that accepts the sample, or ``"none of these"``. The same
        names with ``_cv`` are from while it was held out. ``sensitivity`` is the share of members
        that a class accepts, and ``specificity`` the share of others that it rejects. The other
        held-out figures are as for :func:`plsda`. ``scores`` are a PCA of all the classes.

    See Also
    --------
    predict : Test new samples.
    plsda, plot.coomans

    References
    ----------
    S. Wold, *Pattern Recognition* 8 (1976) 127–139.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.examples.load("wine")
    >>> model = wb.simca(wb.scale(wine.isel(sample=slice(59))), "cultivar")  # one cultivar
    >>> wb.predict(model, wine.isel(sample=[170]))["predicted"].item()
    'none of these'
    """
    options = checked_options(n_components, weighted, folds, together, seed)
    return run(SIMCA(by=_one_label(by), **options), ds)


def _one_label(by: Any) -> str:
    if len(names := label_names("by", by)) > 1:
        raise ValueError(f"by names the one label that holds the classes, not {quoted(names)}.")
    return names[0]


@dataclass(frozen=True, kw_only=True)
class ClassModel(Validated):
    """A model whose answers hold each sample's ``choice`` of class, and those ``accepted``."""

    fewest_members: ClassVar[int]
    by: str

    @property
    def targets(self) -> list[str]:
        return [self.by]

    @property
    def classes(self) -> str:
        return self.by

    def reference(self, table: Table) -> Reference:
        return memberships(table, self.by)

    def check_specimens(self, reference: Reference, units: Array) -> None:
        sizes = np.array([len(np.unique(units[rows == 1])) for rows in reference.values.T])
        if (least := sizes.min()) < self.fewest_members:
            has = "one independent sample" if least == 1 else f"{least} independent samples"
            raise ValueError(
                f"The class {quoted(reference.names[sizes == least])} has only {has}, and "
                f"{self.call} needs {self.fewest_members} to learn from and to hold out. Leave it "
                "out, or merge it with another."
            )

    def assignable(self, names: Array) -> Array:
        """Return the answers that a sample can get."""
        return names

    def describe(self, table: Table, state: State) -> Results:
        reference, held_out = self.reference(table), state["held_out"]
        answers = self.assignable(reference.names)
        tested = ~np.isnan(held_out["choice"]) & reference.known
        members, accepted = reference.values[tested], held_out["accepted"][tested]
        confusion = members.T @ (held_out["choice"][tested, None] == np.arange(len(answers)))
        sizes, others = members.sum(axis=0), (1 - members).sum(axis=0)
        rejected = ((1 - members) * (1 - accepted)).sum(axis=0)
        sensitivity = (members * accepted).sum(axis=0) / sizes
        figures = {
            "sensitivity": ("category", sensitivity),
            "specificity": ("category", rejected / np.where(others, others, np.nan)),
            "accuracy": ((), np.trace(confusion) / len(members)),
            "balanced_accuracy": ((), np.mean(np.diag(confusion) / sizes)),
            "confusion": (("category", "assigned"), confusion.astype(int)),
            "error_curve": ("tried", held_out["curve"]),
        }
        return {
            **super().describe(table, state),
            **{
                name: (*figure, {"long_name": f"{name.replace('_', ' ').capitalize()}, held out"})
                for name, figure in figures.items()
            },
            "chance": sizes.max() / len(members),
            "assigned": ("assigned", answers.astype(str) if answers.dtype == object else answers),
            "tried": counts_tried(len(held_out["curve"])),
            "predicted_cv": _named(answers, held_out["choice"], "Predicted, held out"),
            "predicted_cv_curve": (("sample", "tried"), held_out["tried"].T, _POSITION),
        }


@dataclass(frozen=True, kw_only=True)
class PLSDA(ClassModel):
    call = "plsda"
    title = "PLS-DA"
    prefix = "LV"
    fewest_members = 2

    def reference(self, table: Table) -> Reference:
        if len((found := super().reference(table)).names) < 2:
            raise ValueError(
                f'Every sample has "{self.by}" = "{found.names[0]}", and plsda needs two classes. '
                "wb.simca can model a single one."
            )
        return found

    def learn(
        self, table: Table, reference: Reference, most: int, inner: Array | None, least: int = 0
    ) -> Learnt:
        weights, own = inner_weights(inner, reference.known)
        space, scores, _ = latent.pls_components(
            table, reference.values, weights, most, weighted=self.uses_errors(table)
        )
        members = np.nan_to_num(reference.values)
        fit = score_models.discriminate(scores, members, weights)
        model: State = {"space": space, "fit": {name: each[:1] for name, each in fit.items()}}
        shares = weights[0] / weights[0].sum()
        model["spread"] = np.sqrt(scores[0] ** 2 @ shares)
        model["explained"] = ((scores[0] * shares @ members) ** 2).sum(axis=1) / model[
            "spread"
        ] ** 2
        errors = None
        if inner is not None:
            choice = np.empty(scores.shape[1:], int)
            for fold in np.unique(own):
                without = {name: each[[fold]] for name, each in fit.items()}
                left_out = scores[None, fold][..., own == fold]
                choice[:, own == fold] = score_models.discriminant_answers(without, left_out)[0]
            errors = self.error({"choice": choice}, reference)
        return Learnt([model] * scores.shape[1], errors)

    def answers(self, model: State, table: Table) -> Answers:
        return self._answers(model, latent.place(model["space"], table))

    def _answers(self, model: State, placed: latent.Placed) -> Answers:
        return {
            "choice": score_models.discriminant_answers(model["fit"], placed.scores[None])[0],
            "scores": placed.scores,
            "t2": ((placed.scores / model["spread"][:, None]) ** 2).cumsum(axis=0),
            "q": placed.q,
        }

    def fitted_scores(self, model: State, table: Table) -> Array:
        return latent.place(model["space"], replace(table, errors=None)).scores

    def error(self, answers: Answers, reference: Reference) -> Array:
        wrong = answers["choice"] != np.argmax(reference.values, axis=1)
        return wrong[:, reference.known].mean(axis=1)

    def conclude(
        self, state: State, held_out: HeldOut, reference: Reference, table: Table
    ) -> State:
        count, choice = state["n_components"], held_out.nested["choice"]
        fixed = self.fitted_scores(state["model"], table)[:count].T
        scores = np.full(fixed.shape, np.nan)
        for fold in held_out.folds:
            assert fold.fitted_scores is not None
            moved = fold.fitted_scores[:count].T
            turn, shift = self.alignment(moved, fixed[fold.fitted_rows], np.ones(len(moved)))
            scores[fold.rows] = fold.answers["scores"][:count].T @ turn + shift
        found = {
            "choice": choice,
            "accepted": choice[:, None] == np.arange(len(reference.names)),
            "scores": scores,
            "curve": self.error(held_out.by_count, reference),
            "tried": held_out.by_count["choice"],
        }
        return distance_limits(held_out, count) | {"held_out": found}

    def apply(self, table: Table, state: State) -> Table:
        placed = latent.place(state["model"]["space"], table)
        found, at = self._answers(state["model"], placed), state["n_components"] - 1
        results = latent_results(self.prefix, state, placed, found["t2"][at])
        results["predicted"] = _named(state["names"], found["choice"][at], "Predicted")
        return table.with_results(
            results | {"category": ("category", state["names"], {"label": self.by})}
        )

    def describe(self, table: Table, state: State) -> Results:
        model, count = state["model"], state["n_components"]
        vip = importance(model["space"]["weights"][:, :count], model["explained"][:count])
        about = {"prefix": self.prefix, "long_name": "Scores, held out"}
        return {
            **super().describe(table, state),
            "vip": ("feature", vip, {"long_name": "VIP"}),
            "scores_cv": (("sample", "component"), state["held_out"]["scores"], about),
        }


@dataclass(frozen=True, kw_only=True)
class SIMCA(ClassModel):
    call = "simca"
    title = "SIMCA"
    prefix = "PC"
    fewest_members = 5
    needs_inner_folds = True  # for the limits

    def assignable(self, names: Array) -> Array:
        return np.array([*names.tolist(), NONE], None if names.dtype.kind == "U" else object)

    def learn(
        self, table: Table, reference: Reference, most: int, inner: Array | None, least: int = 0
    ) -> Learnt:
        scale = latent.typical_sd(table, self.uses_errors(table))
        values, members = table.values / scale, reference.values == 1
        if isinstance(self.n_components, str):  # leave each class some residual
            most = max(1, min(most, members.sum(axis=0).min() // 2, values.shape[1] - 1))
        classes = class_distances.fit_classes(values, members, most)
        most = max(len(each["sd"]) for each in classes)
        model: State = {"scale": scale, "classes": classes, "most": most}
        if inner is None or not most:
            return Learnt([model] * most, None)
        if len(rows := _enough_of_each(members, self.seed)) < members.sum():
            values, members, inner = values[rows], members[rows], inner[rows]
            reference = reference.take(rows)
        t2, q = np.full((2, most, *members.shape), np.nan)
        values = RowSpace.of(centred(values)[0]).coordinates
        for number in np.unique(inner[reference.known]):
            out = inner == number
            others = class_distances.fit_classes(values[~out], members[~out], most)
            t2[:, out], q[:, out] = class_distances.distances(others, values[out], most)
        model["limits"] = class_distances.limits(t2, q, members)
        return Learnt([model] * most, self.error(_verdicts(t2, q, model["limits"]), reference))

    def answers(self, model: State, table: Table) -> Answers:
        values = table.values / model["scale"]
        t2, q = class_distances.distances(model["classes"], values, len(model["limits"]))
        return _verdicts(t2, q, model["limits"])

    def error(self, answers: Answers, reference: Reference) -> Array:
        members, accepted = reference.values == 1, answers["accepted"] == 1
        others = reference.values == 0
        missed = (members & ~accepted).sum(axis=1) / members.sum(axis=0).clip(1)
        mistaken = (others & accepted).sum(axis=1) / others.sum(axis=0).clip(1)
        return (missed + mistaken).mean(axis=1) / 2

    def conclude(
        self, state: State, held_out: HeldOut, reference: Reference, table: Table
    ) -> State:
        by_count = held_out.by_count
        limits = class_distances.limits(by_count["t2"], by_count["q"], reference.values == 1)
        found = {name: held_out.nested[name] for name in ("choice", "accepted", "distance")}
        found |= {"curve": self.error(by_count, reference), "tried": by_count["choice"]}
        found["tried_distance"] = by_count["distance"]
        space = latent.principal_components(table, 2, weighted=self.uses_errors(table)).space
        return {"model": state["model"] | {"limits": limits}, "held_out": found, "map": space}

    def apply(self, table: Table, state: State) -> Table:
        at, names = state["n_components"] - 1, state["names"]
        found = {name: each[at] for name, each in self.answers(state["model"], table).items()}
        placed = latent.place(state["map"], table)
        loadings = state["map"]["loadings"]
        results = view_results(self.prefix, placed.scores.T, placed.covariances, loadings)
        results["category"] = ("category", names, {"label": self.by})
        results["predicted"] = _named(self.assignable(names), found["choice"], "Predicted")
        results["accepted"] = (BY_CLASS, found["accepted"])
        results["class_distance"] = (BY_CLASS, found["distance"], _DISTANCE)
        unlike = ~found["accepted"].any(axis=1)
        results["unlike"] = ("sample", unlike, {"long_name": "Unlike the calibration set"})
        return table.with_results(results)

    def describe(self, table: Table, state: State) -> Results:
        held_out = state["held_out"]
        return {
            **super().describe(table, state),
            "accepted_cv": (BY_CLASS, held_out["accepted"] == 1),
            "class_distance_cv": (BY_CLASS, held_out["distance"], _DISTANCE),
            "class_distance_cv_curve": (
                ("tried", *BY_CLASS),
                held_out["tried_distance"],
                _DISTANCE,
            ),
        }


def _enough_of_each(members: Array, seed: int) -> Array:
    """Return the rows of as many members of each class as a fold needs to set its limits."""
    order = np.random.default_rng(seed).permutation(len(members))
    early = members[order] & (members[order].cumsum(axis=0) <= ENOUGH_MEMBERS)
    return np.sort(order[early.any(axis=1)])


def _verdicts(t2: Array, q: Array, limits: Array) -> Answers:
    distance = class_distances.combined(t2, q, limits)
    accepted = distance <= 1
    # Beside its own limit, a broad class is near to everything. So compare in the data's units.
    nearest = np.argmin(np.where(accepted, distance**2 * limits[:, None, :, 1], np.inf), axis=2)
    choice = np.where(accepted.any(axis=2), nearest, distance.shape[2])
    return {"t2": t2, "q": q, "distance": distance, "accepted": accepted, "choice": choice}


def _named(names: Array, choice: Array, title: str) -> xr.Variable:
    """Return the classes by name, and NaN where no choice was made."""
    made = xr.Variable("sample", ~np.isnan(choice))
    named = xr.Variable("sample", names[np.nan_to_num(choice).astype(int)])
    named = named if made.all() else named.where(made)
    named.attrs["long_name"] = title
    return named
