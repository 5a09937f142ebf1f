"""Place each sample with a chain that was fitted without it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import whole_number
from workbench.data.history.chain import Chain, Fold
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Addition, Diagnostic, Edit, Model, Step, step_of
from workbench.data.layout import CELLS
from workbench.data.repeats import MOST_REPEATS
from workbench.data.table import Table
from workbench.data.uncertainty.linear_maps import Diagonal
from workbench.data.uncertainty.sample_weights import weights_around_gaps
from workbench.steps.validation.specimens import deal_folds, specimen_labels


def cross_validate(
    result: xr.Dataset, *, folds: int = 10, by: str | None = None, seed: int = 0
) -> xr.Dataset:
    """Place each sample with a model that was fitted without it.

    The samples are dealt into folds. Every recorded step is fitted again without each fold: the
    error model, the preprocessing, the model, and any choice that a step made by itself. Structure
    that is real stays where it was. Structure that was fitted to noise falls to the centre.

    Parameters
    ----------
    result
        The result of any chain of steps.
    folds
        The number of folds. With fewer specimens than this, each is a fold.
    by
        A label whose equal values must share a fold. By default replicates share a fold: samples
        with one name, or with one value of the label given to ``errors_from_replicates``.
    seed
        Fixes the folds, on any number of workers from ``joblib.parallel_config``.

    Returns
    -------
    xarray.Dataset
        The layout of ``result``, with each sample's ``fold``. The ``scores``, their covariances and
        any predictions are those of the sample while it was left out; the scores are aligned with
        the view by Procrustes rotation. The loadings stay those of the whole fit. If the last step
        gives no scores, ``value`` is what each sample became while it was left out.

    See Also
    --------
    project : Place new samples.
    bootstrap : The uncertainty of the model itself.

    Examples
    --------
    PCA of pure noise has wide scores, which shrink when each sample is left out.

    >>> import workbench as wb
    >>> import numpy as np
    >>> view = wb.pca(wb.dataset(np.random.default_rng(0).normal(size=(30, 800))))
    >>> held_out = wb.cross_validate(view)
    >>> round(float(view["scores"].std())), round(float(held_out["scores"].std()))
    (6, 1)
    """
    folds = whole_number("folds", folds, least=2, most=MOST_REPEATS)
    return run(CrossValidate(folds, by, whole_number("seed", seed, least=0)), result)


@dataclass(frozen=True)
class CrossValidate(Diagnostic):
    call = "cross_validate"
    title = "Cross-validation"
    folds: int
    by: str | None
    seed: int

    def labels_read(self, table: Table) -> list[str]:
        return specimen_labels(table, self.by)

    def fit(self, table: Table) -> State:
        whole = Chain.of(table, self.call)
        chain, edits = whole.split(Edit)
        if not chain.entries:  # the samples were only selected, so nothing can have learnt them
            return {"held_out": {}, "fold": deal_folds(whole, table, self.folds, by=self.by)[1]}
        if all(entry.borrowed for entry in chain.entries):
            raise ValueError(
                "These samples came through wb.project, so they are held out already. "
                "Give cross_validate the original result."
            )
        view, last = chain.run(), step_of(chain.entries[-1])
        maker = step_of(chain.entries[chain.last(Model)]) if isinstance(last, Addition) else last
        model = maker if isinstance(maker, Model) else None
        folds, numbers = deal_folds(
            whole,
            table,
            self.folds,
            by=self.by,
            classes=model.classes if model else None,
            seed=self.seed,
        )
        parts = chain.cross_validate(folds, partial(_placed, model, last, view), seed=self.seed)
        places = np.full(len(view.values), -1)
        rows = np.concatenate([rows for rows, _ in parts])
        places[rows] = np.arange(len(rows))
        joined = {
            name: xr.Variable.concat([found[name] for _, found in parts], "sample").isel(
                sample=places
            )
            for name in parts[0][1]
        }
        if (places < 0).any():
            joined = {n: v.where(xr.Variable("sample", places >= 0)) for n, v in joined.items()}
        edited = Chain(view.with_results(joined), edits).run().results
        return {"held_out": {name: edited[name] for name in joined}, "fold": numbers}

    def apply(self, table: Table, state: State) -> Table:
        found = dict(state["held_out"])
        if "value" in found:
            table = replace(table, values=found.pop("value").transpose(*CELLS).values)
        if "value_sd" in found and table.errors is not None:
            sd = np.where(table.errors.sd > 0, table.errors.sd, np.nan)
            ratios = Diagonal(found.pop("value_sd").transpose(*CELLS).values / sd)
            table = replace(table, errors=table.errors.propagate([ratios]))
        # Other figures of each sample, such as its T², came from a fit that had seen it.
        kept = {name: r for name, r in table.results.items() if "sample" not in r.dims}
        fold = ("sample", state["fold"], {"long_name": "Cross-validation fold"})
        return replace(table, results=kept).with_results(found | {"fold": fold})


def _placed(
    model: Model | None, last: Step, view: Table, fold: Fold, _: np.random.Generator
) -> tuple[Array, dict[str, xr.Variable]]:
    """Return the positions of a fold's held-out samples, and their results in the view's axes."""
    table = fold.held_out
    found = {name: result for name, result in table.results.items() if "sample" in result.dims}
    if model is None:
        cells = {"value": table.values} | ({"value_sd": table.sd} if table.errors else {})
        return fold.held_out_rows, found | {
            name: xr.Variable(CELLS, each) for name, each in cells.items()
        }
    found = last.matched(found, fold.fitted, view.take(fold.fitted_rows, slice(1)))
    weights = weights_around_gaps(view)[fold.fitted_rows]
    # A trace has a view at each level of a leading dimension, and each is aligned by itself.
    fixed = view.results["scores"].values[..., fold.fitted_rows, :]
    moved, held = fold.fitted.results["scores"].values, found["scores"]
    if moved.shape[:-2] != fixed.shape[:-2]:
        raise ValueError(f"{model.call} chose other levels in a fold. List them in the call.")
    turns, scores = [], np.empty((*held.shape[:-1], fixed.shape[-1]))
    for level in np.ndindex(fixed.shape[:-2]):
        turn, shift = model.alignment(moved[level], fixed[level], weights)
        scores[level] = held.values[level] @ turn + shift
        turns.append(turn)
    found["scores"] = xr.Variable(held.dims, scores, held.attrs)
    if (cov := found.get("scores_cov")) is not None:
        stacked = np.reshape(turns, (*fixed.shape[:-2], 1, *turn.shape))
        found["scores_cov"] = xr.Variable(cov.dims, stacked.mT @ cov.values @ stacked)
    return fold.held_out_rows, found
