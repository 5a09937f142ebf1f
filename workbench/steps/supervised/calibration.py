"""Calibration by partial least squares and principal component regression."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.special
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.table import Results, Table
from workbench.data.uncertainty.sample_weights import sample_weights
from workbench.kernels import score_models
from workbench.kernels.pls import importance
from workbench.steps.supervised import latent
from workbench.steps.supervised.latent import Components
from workbench.steps.supervised.targets import (
    FEWEST_SPECIMENS,
    Reference,
    concentrations,
    label_names,
)
from workbench.steps.supervised.validated import (
    Answers,
    HeldOut,
    Learnt,
    Validated,
    checked_options,
    counts_tried,
    distance_limits,
    fewest_near_best,
    inner_weights,
    latent_results,
)

ANSWERS = ("sample", "target")
PATIENCE = 5  # MLPCR tries this many ranks past the best one
LEAST_MODEL_SHARE = 0.1  # of the held-out variance, however much the stated errors claim


def pls(
    ds: xr.Dataset,
    y: str | Sequence[str],
    n_components: int | str = "auto",
    *,
    y_sd: str | Sequence[str] | None = None,
    weighted: bool = True,
    folds: int = 10,
    together: str | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Calibrate by partial least squares (PLS), with prediction intervals.

    The model is cross-validated as it is fitted. Every recorded step is fitted again in each fold,
    and each fold chooses its own number of components, so the figures hold for new samples.

    Parameters
    ----------
    ds
        Raw data, or the result of any step. It is centred here, and not scaled.
    y
        The label to predict, or a list of labels. A sample may lack a value: it is predicted too.
    n_components
        ``"auto"`` takes the fewest, up to 20, whose held-out error is within 2% of the least.
    y_sd
        For each target, the label that holds its standard deviation. Less certain reference values
        count for less.
    weighted
        Where errors are known, divide each feature by its typical sd, and undo any correlation
        that all samples share (generalised least squares weighting, with a ridge of 0.001).
    folds
        The number of folds.
    together
        A label whose equal values must share a fold. By default replicates do: samples with one
        name, one value of the label given to ``errors_from_replicates``, or equal reference values.
    seed
        Fixes the folds.

    Returns
    -------
    xarray.Dataset
        Along (sample, target): ``measured``; ``predicted``, with the 95% interval
        ``predicted_low`` to ``predicted_high``; and ``predicted_cv``, made while the sample was
        held out. For each target: ``rmsec``, and the held-out ``rmsecv``, ``bias`` and ``r2``.
        Also ``n_components``, ``rmsecv_curve``, ``coefficients``, ``intercept``, ``vip``,
        ``scores``, ``loadings``, and the flag ``unlike``, from ``t2`` and ``q``.

    See Also
    --------
    predict : Use the model on new samples.
    pcr, panels.predictions, plot.predicted

    References
    ----------
    S. Wold, M. Sjöström and L. Eriksson, *Chemom. Intell. Lab. Syst.* 58 (2001) 109–130.

    B. S. Dayal and J. F. MacGregor, *J. Chemometrics* 11 (1997) 73–85.

    Examples
    --------
    >>> import workbench as wb
    >>> model = wb.pls(wb.examples.load("glucose"), "glucose")
    >>> round(model["r2"].item(), 1)
    1.0
    """
    options = checked_options(n_components, weighted, folds, together, seed)
    return run(PLS(**_targets(y, y_sd), **options), ds)


def pcr(
    ds: xr.Dataset,
    y: str | Sequence[str],
    n_components: int | str = "auto",
    *,
    y_sd: str | Sequence[str] | None = None,
    weighted: bool = True,
    folds: int = 10,
    together: str | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Calibrate by principal component regression (PCR), or MLPCR where errors are known.

    MLPCR regresses on the scores of MLPCA, so each cell of each sample, old or new, counts by its
    own uncertainty. The model is cross-validated as in :func:`pls`.

    Parameters
    ----------
    ds, y, n_components, y_sd, folds, together, seed
        As for :func:`pls`.
    weighted
        Use the errors, if they are known. ``False`` gives plain PCR.

    Returns
    -------
    xarray.Dataset
        As for :func:`pls`, without ``vip``. Where the errors differ by sample, ``coefficients``
        are those for a sample with typical errors.

    See Also
    --------
    predict : Use the model on new samples.
    pls, mlpca

    References
    ----------
    P. D. Wentzell, D. T. Andrews and B. R. Kowalski, *Anal. Chem.* 69 (1997) 2299–2311.

    Examples
    --------
    >>> import workbench as wb
    >>> model = wb.pcr(wb.examples.load("glucose"), "glucose", 5)
    >>> model["coefficients"].shape
    (446, 1)
    """
    options = checked_options(n_components, weighted, folds, together, seed)
    return run(PCR(**_targets(y, y_sd), **options), ds)


def _targets(y: Any, y_sd: Any) -> dict[str, Any]:
    names, sd = label_names("y", y), None if y_sd is None else label_names("y_sd", y_sd)
    if sd and len(sd) != len(names):
        raise ValueError(f"y names {len(names)} targets, so y_sd must name as many, not {len(sd)}.")
    return {
        "y": y if isinstance(y, str) else names,
        "y_sd": y_sd if isinstance(y_sd, str) else sd,
    }


@dataclass(frozen=True, kw_only=True)
class Calibration(Validated):
    """A regression of the targets on some components."""

    y: str | list[str]
    y_sd: str | list[str] | None

    @property
    def targets(self) -> list[str]:
        return [*self._names(self.y), *self._names(self.y_sd)]

    @staticmethod
    def _names(option: str | list[str] | None) -> list[str]:
        return [option] if isinstance(option, str) else option or []

    def components(
        self, table: Table, reference: Reference, weights: Array, most: int
    ) -> Components | Iterable[Components]:
        """Return the components, or a set for each count if the sets do not extend each other."""
        raise NotImplementedError

    def reference(self, table: Table) -> Reference:
        return concentrations(table, self._names(self.y), self._names(self.y_sd))

    def check_specimens(self, reference: Reference, units: Array) -> None:
        for name, column in zip(reference.names, reference.values.T, strict=True):
            if (count := len(np.unique(units[~np.isnan(column)]))) < FEWEST_SPECIMENS:
                raise ValueError(
                    f'A calibration needs at least {FEWEST_SPECIMENS} independent samples, and "'
                    f'{name}" has {count}. If the replicates are independent, pass '
                    'together="sample".'
                )

    def learn(
        self, table: Table, reference: Reference, most: int, inner: Array | None, least: int = 0
    ) -> Learnt:
        weights, own = inner_weights(inner, reference.known)
        if self.uses_errors(table):
            weights = weights * sample_weights(table)
        trust = _trust(reference)
        found = self.components(table, reference, weights * trust.max(axis=0), most)
        models: list[State] = []
        errors: list[float] = []
        for space, scores, exhausted in [found] if isinstance(found, Components) else found:
            fit = score_models.regress(scores, reference.values, weights[:, None] * trust)
            model = {"space": space, "fit": {name: each[:1] for name, each in fit.items()}}
            model["samples"] = (trust > 0).sum(axis=1)
            added = scores.shape[1] - len(models)
            models += [model] * added
            if inner is not None and added:
                predicted = score_models.regression_answers(fit, scores)[0]
                held_out = predicted[own, :, -added:, np.arange(len(own))].transpose(2, 0, 1)
                errors += list(self.error({"predicted": held_out}, reference))
            best = self.n_components
            if isinstance(best, str):
                best = fewest_near_best(np.array(errors)) if errors else most
            if len(models) >= max(best + PATIENCE * (not exhausted), least):
                break
        return Learnt(models, None if inner is None else np.array(errors))

    def answers(self, model: State, table: Table) -> Answers:
        return _answers(model, latent.place(model["space"], table))

    def error(self, answers: Answers, reference: Reference) -> Array:
        rmse = _rms(answers["predicted"] - reference.values, _trust(reference).T)
        rounding = 1e-9 * np.nanmax(np.abs(reference.values), axis=0)
        return np.exp(np.log(rmse + rounding).mean(axis=1))  # each target counts alike

    def conclude(
        self, state: State, held_out: HeldOut, reference: Reference, table: Table
    ) -> State:
        nested = held_out.nested
        residuals = nested["predicted"] - reference.values
        known = ~np.isnan(residuals)
        stated = nested["noise"] + reference.variances
        squares, claimed = (_mean(each, known) for each in (residuals**2, stated))
        unexplained = np.maximum(squares - claimed, LEAST_MODEL_SHARE * squares)
        unexplained = unexplained / _mean(1 + nested["leverage"], known) + 1e-300
        variances = unexplained * (1 + nested["leverage"]) + stated
        squared = (residuals**2 / variances).T
        factor = np.array([_interval_factor(each, state["units"]) for each in squared])
        usual = np.nanmedian(np.where(known, reference.variances, np.nan), axis=0)
        tried, half = held_out.by_count["predicted"], factor * np.sqrt(variances)
        models = enumerate(state["all"][: len(tried)])
        return distance_limits(held_out, state["n_components"]) | {
            "interval": {
                "unexplained": unexplained,
                "noise": _mean(held_out.by_count["noise"][state["n_components"] - 1], known),
                "reference": _mean(np.minimum(reference.variances, 9 * usual), known),
                "factor": factor,
            },
            "target_units": _units(table, reference),
            "held_out": {"predicted": nested["predicted"], "half": half, "tried": tried},
            "coefficients": np.stack([_coefficients(model, at)[0] for at, model in models]),
        }

    def apply(self, table: Table, state: State) -> Table:
        model, at, interval = state["model"], state["n_components"] - 1, state["interval"]
        placed = latent.place(model["space"], table)
        found = {name: each[at] for name, each in _answers(model, placed).items()}
        noise = interval["noise"] if placed.covariances is None else found["noise"]
        variances = interval["unexplained"] * (1 + found["leverage"]) + noise
        half = interval["factor"] * np.sqrt(variances + interval["reference"])
        coefficients, intercept = _coefficients(model, at)
        results = latent_results(self.prefix, state, placed, found["t2"])
        results |= _with_interval("predicted", "Predicted", found["predicted"], half)
        results["target"] = ("target", state["names"])
        results["target_units"] = ("target", state["target_units"])
        results["coefficients"] = (("feature", "target"), coefficients)
        return table.with_results(results | {"intercept": ("target", intercept)})

    def describe(self, table: Table, state: State) -> Results:
        measured, held_out = self.reference(table).values, state["held_out"]
        residuals = held_out["predicted"] - measured
        known = ~np.isnan(residuals)
        rmsecv, fitted = _rms(residuals, known), table.result("predicted", *ANSWERS)
        spread = _rms(measured - _mean(measured, known), known)
        figures = {
            "rmsec": ("RMSEC", _rms(fitted - measured, known)),
            "rmsecv": ("RMSECV", rmsecv),
            "bias": ("Bias, held out", _mean(residuals, known)),
            "r2": ("R², held out", 1 - (rmsecv / spread) ** 2),
        }
        curve = _rms(held_out["tried"] - measured, known)
        return {
            **super().describe(table, state),
            **{name: ("target", of, {"long_name": title}) for name, (title, of) in figures.items()},
            **_with_interval(
                "predicted_cv", "Predicted, held out", held_out["predicted"], held_out["half"]
            ),
            "measured": (ANSWERS, measured, {"long_name": "Measured"}),
            "tried": counts_tried(len(curve)),
            "rmsecv_curve": (("tried", "target"), curve, {"long_name": "RMSECV"}),
            "predicted_cv_curve": (("sample", "tried", "target"), held_out["tried"].swapaxes(0, 1)),
            "coefficients_curve": (
                ("feature", "tried", "target"),
                state["coefficients"].swapaxes(0, 1),
            ),
        }


@dataclass(frozen=True, kw_only=True)
class PLS(Calibration):
    call = "pls"
    title = "PLS"
    prefix = "LV"

    def components(
        self, table: Table, reference: Reference, weights: Array, most: int
    ) -> Components:
        targets, weighted = reference.values, self.uses_errors(table)
        if weighted:  # the features have lost their units, so the targets lose theirs
            known = ~np.isnan(targets)
            targets = targets / _rms(targets - _mean(targets, known), known).clip(1e-300)
        return latent.pls_components(table, targets, weights, most, weighted=weighted)

    def describe(self, table: Table, state: State) -> Results:
        model, count = state["model"], state["n_components"]
        shares = (
            model["fit"]["slopes"][0] / np.nanstd(self.reference(table).values, axis=0)[:, None]
        )
        vip = importance(model["space"]["weights"][:, :count], (shares[:, :count] ** 2).sum(axis=0))
        return {**super().describe(table, state), "vip": ("feature", vip, {"long_name": "VIP"})}


@dataclass(frozen=True, kw_only=True)
class PCR(Calibration):
    call = "pcr"
    title = "PCR"
    prefix = "PC"
    stops_early = True

    def components(
        self, table: Table, reference: Reference, weights: Array, most: int
    ) -> Components | Iterable[Components]:
        weighted = self.uses_errors(table)
        if weighted and table.errors is not None and not table.errors.shared:
            return latent.likelihood_components(table, most)
        return latent.principal_components(table, most, weighted=weighted)


def _trust(reference: Reference) -> Array:
    """Return each reference value's weight (m, n). The spectra are taken to add a typical error."""
    known, variances = ~np.isnan(reference.values), reference.variances
    if not variances.any():
        return known.T.astype(float)
    typical = np.ma.median(np.ma.masked_array(variances, ~known | (variances == 0)), axis=0)
    typical = typical.filled(1.0)
    return (known * typical / (variances + typical)).T


def _interval_factor(squares: Array, units: Array) -> float:
    """Return Student's t at 95% times the root mean of the squared, standardised misses.

    Replicates that miss alike count as one, and those that do not as several (Satterthwaite).
    """
    known = ~np.isnan(squares)
    sets = np.unique(units[known], return_inverse=True)[1]
    means, mean = np.bincount(sets, squares[known]) / np.bincount(sets), squares[known].mean()
    dof = 2 * len(means) * means.mean() ** 2 / (means.var(ddof=1) + 1e-100)
    return scipy.special.stdtrit(np.clip(dof, len(means), len(sets)), 0.975) * np.sqrt(mean)


def _answers(model: State, placed: latent.Placed) -> Answers:
    found = score_models.regression_answers(model["fit"], placed.scores[None])
    predicted, t2 = (each[0].transpose(1, 2, 0) for each in found)
    noise = np.zeros_like(predicted)
    if placed.covariances is not None:
        slopes = score_models.score_coefficients(model["fit"])
        for target, each in enumerate(slopes):
            noise[..., target] = np.vecdot(each @ placed.covariances, each).T
    return {
        "predicted": predicted,
        "leverage": (1 + t2) / model["samples"].clip(1),
        "noise": noise,
        "t2": t2[..., np.argmax(model["samples"])],
        "q": placed.q,
    }


def _coefficients(model: State, at: int) -> tuple[Array, Array]:
    """Return the coefficients (p, m) and the intercept (m,) with ``at`` + 1 components."""
    space, fit = model["space"], model["fit"]
    slopes = score_models.score_coefficients(fit)[:, at]
    coefficients = space["projection"] @ slopes.T
    at_offset = fit["mean"][0] - np.vecdot(slopes, fit["centre"][0])
    return coefficients, at_offset - space["offset"] @ coefficients


def _with_interval(name: str, title: str, centre: Array, half: Array) -> dict[str, Any]:
    return {
        name: (ANSWERS, centre, {"long_name": title}),
        f"{name}_low": (ANSWERS, centre - half, {"long_name": "Lower end of the 95% interval"}),
        f"{name}_high": (ANSWERS, centre + half, {"long_name": "Upper end of the 95% interval"}),
    }


def _units(table: Table, reference: Reference) -> Array:
    return np.array([str(table.label(name).attrs.get("units", "")) for name in reference.names])


def _mean(values: Array, weights: Array) -> Array:
    """Return the weighted mean over the samples of (..., n, m), leaving out NaN."""
    weights = weights * ~np.isnan(values)
    return (np.nan_to_num(values) * weights).sum(axis=-2) / weights.sum(axis=-2).clip(1e-300)


def _rms(values: Array, weights: Array) -> Array:
    return np.sqrt(_mean(values**2, weights))
