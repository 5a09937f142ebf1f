"""The contributions of samples, old or new, to fitted profiles."""

from dataclasses import replace

import numpy as np

from workbench.kernels.arrays import Mask, Matrix, Stack
from workbench.kernels.mlpca.model import ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise
from workbench.kernels.mlpca.scoring import Scored, score
from workbench.kernels.resolution.alternation import Mixture, alternate
from workbench.kernels.resolution.constrained import Constraints, solution
from workbench.kernels.resolution.objective import CorrelatedObjective, weigh


def resolve(values: Matrix, noise: Noise, model: Subspace, rules: Constraints) -> Scored:
    """Return each row's best non-negative contributions.

    Their covariances allow for closure and known zeros. They ignore the bound at 0, which can only
    bring an estimate closer to the truth.
    """
    free = score(values, noise, ModelForm(model.loadings.shape[1]), model)
    rows = ~np.isnan(free.chi2)
    if not rows.any():
        return free
    rules, unbounded = rules.take(rows), free.coefficients[rows].T[:, None]
    inverse = np.linalg.inv(free.roots[rows])
    grams = np.ascontiguousarray((inverse.mT @ inverse).T)[:, :, None]
    found = solution(grams, np.einsum("absi,bsi->asi", grams, unbounded), unbounded, rules)
    scored = replace(free, coefficients=free.coefficients.copy(), chi2=free.chi2.copy())
    if noise.kind == "table":
        found, scored.chi2[rows] = _jointly(values, noise, model, rows, found, rules)
    else:
        scored.chi2[rows] += np.einsum(
            "asi,absi,bsi->i", found - unbounded, grams, found - unbounded
        )
    scored.coefficients[rows] = found[:, 0].T
    scored.roots[rows] = _conditioned(free.roots[rows], rules)
    return scored


def _jointly(
    values: Matrix, noise: Noise, model: Subspace, rows: Mask, start: Stack, rules: Constraints
) -> tuple[Stack, Matrix]:
    """Solve for samples that share their errors. Also return each one's part of χ²."""
    columns = ~np.isnan(model.offset)
    values, profiles = values[rows][:, columns], model.loadings[columns].T
    objective = weigh(values, noise.take(rows, columns), len(profiles)).objective
    assert isinstance(objective, CorrelatedObjective)
    mixture = Mixture(objective, rules, Constraints(fixed=profiles))
    found = alternate(mixture, start, profiles[:, None], tolerance=1e-10, steps=2000).left
    return found, np.vecdot(*objective.residuals(found, profiles[:, None]))[0]


def _conditioned(roots: Stack, rules: Constraints) -> Stack:
    """Take out of the roots (n, k, k) the directions that the equalities forbid."""
    count, rank, _ = roots.shape
    equalities = [] if rules.total is None else [np.ones((count, rank))]
    if rules.fixed is not None:
        equalities += list(np.eye(rank)[:, None] * ~np.isnan(rules.fixed)[:, :, None])
    before = np.abs(roots)
    for equality in equalities:
        along, rounding = (np.einsum("ia,iab->ib", equality, each) for each in (roots, before))
        size = np.vecdot(along, along)
        size[size <= 1e-24 * np.vecdot(rounding, rounding)] = np.inf  # it holds already
        roots = roots - roots @ along[:, :, None] * (along / size[:, None])[:, None]
    return roots
