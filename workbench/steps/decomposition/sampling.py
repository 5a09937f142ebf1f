"""A few rows that stand for a tall table, such as the pixels of an image."""

from dataclasses import replace

import numpy as np

from workbench.data.arrays import Array
from workbench.data.sharing import has_gaps
from workbench.data.table import Table
from workbench.data.uncertainty.errors import Errors
from workbench.kernels.mlpca.fitting import fit
from workbench.kernels.mlpca.gross_cells import MAD_TO_SD
from workbench.kernels.mlpca.model import ModelForm
from workbench.kernels.mlpca.scoring import score
from workbench.steps.decomposition.mlpca_input import noise_of, plan_of

ODD_SHARE = 0.02  # of the rows, at most
ODD = 6.0  # in robust sd


def random_rows(table: Table, count: int, seed: int) -> Array:
    """Draw some rows, and more for any feature that they have too few cells of."""
    order = np.random.default_rng(seed).permutation(len(table.values))
    rows = [order[:count]]
    if has_gaps(table.values):
        seen, enough = ~np.isnan(table.values)[order], count // 4
        for column in np.flatnonzero(seen[:count].sum(axis=0) < enough):
            rows.append(order[seen[:, column]][:enough])
    return np.unique(np.concatenate(rows))


def with_odd_rows(table: Table, rows: Array, form: ModelForm) -> Array:
    """Add the rows that a model of these fits worst, such as specks of a rare material."""
    if table.errors is not None and not table.errors.independent:
        table = replace(table, errors=Errors.from_sd(table.sd))
    part = table.take(rows)
    model = fit(part.values, noise_of(part), form, plan_of("auto", 0, 0.25, rough=True)).model
    scored = score(table.values, noise_of(table), form, model)
    misfits = np.cbrt(scored.chi2 / scored.dof.clip(1))  # which is nearly normal
    excess = misfits - np.nanmedian(misfits)
    worst = np.argsort(-excess)[: 1 + int(ODD_SHARE * len(rows))]
    return np.union1d(rows, worst[excess[worst] > ODD * MAD_TO_SD * np.nanmedian(np.abs(excess))])
