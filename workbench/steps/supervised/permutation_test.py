"""Could a model have done as well on answers that were dealt out at random?"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import whole_number
from workbench.data.history.chain import Chain
from workbench.data.history.record import State
from workbench.data.history.runner import run
from workbench.data.history.step import Diagnostic, step_of
from workbench.data.repeats import MOST_REPEATS, repeat
from workbench.data.table import Results, Table, groups_of
from workbench.steps.supervised.validated import Validated
from workbench.steps.validation.specimens import REPLICATE_SET, specimens


def permutation_test(model: xr.Dataset, *, draws: int = 99, seed: int = 0) -> xr.Dataset:
    """Test whether a model predicts better than it would with the answers shuffled.

    Each draw shuffles the targets or classes between specimens, and repeats every recorded step,
    the choice of components and the cross-validation. So it takes as long as the model did.

    Parameters
    ----------
    model
        From :func:`pls`, :func:`pcr`, :func:`plsda` or :func:`simca`.
    draws
        The number of shuffles. The smallest possible p is 1/(1 + draws).
    seed
        Fixes the shuffles, on any number of workers from ``joblib.parallel_config``.

    Returns
    -------
    xarray.Dataset
        The model with ``p_value``, its ``statistic`` (the held-out balanced accuracy, or the mean
        held-out R²), and each draw's ``null_statistic``.

    See Also
    --------
    plot.null_distribution, plsda, pls

    Examples
    --------
    >>> import workbench as wb
    >>> model = wb.plsda(wb.examples.load("wine"), "cultivar", 3, folds=3)
    >>> float(wb.permutation_test(model, draws=19)["p_value"])
    0.05
    """
    draws = whole_number("draws", draws, most=MOST_REPEATS)
    return run(PermutationTest(draws, whole_number("seed", seed, least=0)), model)


@dataclass(frozen=True)
class PermutationTest(Diagnostic):
    call = "permutation_test"
    draws: int
    seed: int

    def fit(self, table: Table) -> State:
        chain = Chain.of(table, self.call).split()[0]
        entry = chain.entries[-1] if chain.entries else None
        if entry is None or entry.borrowed or not isinstance(model := step_of(entry), Validated):
            raise ValueError(
                "permutation_test needs the result of wb.pls, wb.pcr, wb.plsda or wb.simca."
            )
        fitted = chain.refit()
        answers = {name: entry.labels[name] for name in model.targets}
        tested = np.flatnonzero(fitted.result("fold", "sample") > 0)
        # A specimen that was measured in several classes is a unit in each.
        codes = (xr.Variable("sample", pd.factorize(a.to_index())[0]) for a in answers.values())
        units = groups_of(each[tested] for each in (fitted.results[REPLICATE_SET], *codes))
        sources, own = specimens(chain, fitted, "sample")
        places = np.full(sources.max() + 1, tested[0])  # for a sample that was left out later
        places[own] = np.arange(len(own))
        task = partial(_shuffled, chain, answers, tested, units, places[sources])
        null = np.array(repeat(task, range(self.draws), seed=self.seed, label="Shuffling"))
        statistic = _statistic(fitted)
        return {
            "p_value": (1 + np.count_nonzero(null >= statistic - 1e-12)) / (1 + self.draws),
            "statistic": statistic,
            "null_statistic": null,
            "name": "Balanced accuracy" if model.classes else "R²",
        }

    def describe(self, table: Table, state: State) -> Results:
        about = {"long_name": f"{state['name']}, held out", "extreme": "high"}
        return {
            "p_value": ((), state["p_value"], {"long_name": "against shuffled answers"}),
            "statistic": ((), state["statistic"], about),
            "null_statistic": ("draw", state["null_statistic"], about | {"draws": "shuffles"}),
        }


def _statistic(fitted: Table) -> float:
    name = "r2" if "r2" in fitted.results else "balanced_accuracy"
    return float(fitted.results[name].mean())


def _shuffled(
    chain: Chain,
    answers: dict[str, xr.Variable],
    tested: Array,
    units: Array,
    places: Array,
    _: int,
    rng: np.random.Generator,
) -> float:
    """Give each unit another's answers, in the source, so that every step that reads them does."""
    donors = np.arange(len(next(iter(answers.values()))))
    donors[tested] = tested[rng.permutation(np.unique(units, return_index=True)[1])[units]]
    dealt = {name: label[donors[places]] for name, label in answers.items()}
    source = replace(chain.source, labels=chain.source.labels.assign_coords(dealt))
    entries = (
        replace(entry, labels={n: each for n, each in entry.labels.items() if n not in answers})
        for entry in chain.entries
    )
    return _statistic(Chain(source, tuple(entries)).refit())
