"""Good starts: alternations in which the scores are shrunk towards 0, less and less.

Local optima come from rows with few precise cells, which bend the loadings to fit themselves with
wild scores. Treating the scores as drawn from their own spread forbids that at first.
"""

from collections.abc import Callable

import numpy as np

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.mlpca import stacks
from workbench.kernels.mlpca.problem import Problem


def anneal(
    problem: Problem, right: Stack, temperatures: Matrix, tick: Callable[[], None]
) -> tuple[Stack, Vector]:
    """Alternate once for each row of (steps, starts) ``temperatures``; return factors and χ².

    At temperature 1 the ridge is the noise variance over the score variance, both as fitted so
    far, so nothing depends on the units or on a common factor in the errors.
    """
    right = problem.orthonormal(right)
    ridge = np.full((problem.rank, 1), problem.weights.cells.mean(), dtype=float)
    for temperature in temperatures:
        tick()
        left = problem.ridge_left_factor(right, ridge * temperature)
        grams, sums = problem.column_equations(left)
        size, first = len(left), problem.first
        target = sums[first:] - grams[1:size] * problem.fixed_right if first else sums
        moved = stacks.solve(stacks.cholesky(grams[first * size :], size - first), target)
        chi2 = problem.total - np.einsum("asj,asj->s", target, moved)
        if first:
            chi2 -= (2 * sums[0] - grams[0] * right[0]) @ problem.fixed_right[0]
        chi2 = chi2.clip(float(np.finfo(problem.values.dtype).eps) * problem.total)
        right, variances = _principal(problem, left, moved)
        noise = chi2 / problem.values.size
        ridge = noise / (variances + 1e-6 * noise + np.finfo(float).tiny)
    return right, chi2


def _principal(problem: Problem, left: Stack, moved: Stack) -> tuple[Stack, Matrix]:
    """Return the right factor turned to its principal axes, and the score variance on each."""
    scores = left[problem.first : problem.last].swapaxes(0, 1)
    loadings = moved[: problem.rank].swapaxes(0, 1)
    for fixed in problem.fixed_right:
        loadings = loadings - (loadings @ fixed / (fixed @ fixed))[..., None] * fixed
    spread = scores @ scores.swapaxes(1, 2) / scores.shape[2]
    diagonals = np.einsum("saa->sa", spread)
    diagonals += 1e-10 * diagonals + np.finfo(float).tiny
    scaled = np.linalg.cholesky(spread).swapaxes(1, 2) @ loadings
    _, sizes, axes = np.linalg.svd(scaled, full_matrices=False)
    return problem.right_factor(axes.swapaxes(0, 1), moved[problem.rank :]), sizes.T**2
