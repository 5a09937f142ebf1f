"""The bias of fitted scores: each sample pulls the axes towards its own noise."""

import numpy as np

from workbench.data.arrays import Array
from workbench.data.table import Table
from workbench.data.uncertainty.sample_weights import sample_weights

# A bias of less than this share of the variance moves a 95% ellipse's coverage by under 1%.
NEGLIGIBLE = 0.1


def noise_pull(table: Table) -> Array:
    """Return the expected bias (n, q) in the scores of a linear view's own samples.

    Its axes are Q = Xᵀ A, so sample i gains tr(Σᵢ) Aᵢ, with A ≈ T (Tᵀ T)⁻¹ Qᵀ Q. After a low-rank
    estimate that noise has moved into the loadings, where it acts on all the samples alike.
    """
    assert table.errors is not None
    axes, scores = (
        table.result("projection", "feature", "component"),
        table.result("scores", "sample", "component"),
    )
    used = axes.any(axis=1).astype(float)
    if (common := table.errors.common) is None:
        power = _summed_squares(table.errors.sd, used)
    else:
        rank = max(
            (
                e.state["loadings_cov"].shape[1]
                for e in table.record.entries
                if "loadings_cov" in e.state
            ),
            default=1,
        )
        power = np.full(
            len(scores), sample_weights(table) @ _summed_squares(common.sd, used) / rank
        )
    # Where n is near p, the second order counts too. The half was set by simulation.
    power = power * (1 + min(len(scores) / max(used.sum(), 1), 1) / 2)
    shares = np.linalg.pinv(scores.T @ scores, hermitian=True) @ (axes.T @ axes)
    # At most the whole score is noise.
    largest = np.abs(np.linalg.eigvals(shares)).max() or 1.0
    return np.minimum(power, 1 / largest)[:, None] * (scores @ shares)


def _summed_squares(sd: Array, used: Array) -> Array:
    return np.einsum("ij,ij,j->i", sd, sd, used)


def widened(covariances: Array, bias: Array) -> Array:
    """Return the covariances (n, q, q) of mean squared errors, if the bias (n, q) matters."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    known = (variances > 0).all(axis=1)
    if not known.any() or np.median((bias[known] ** 2 / variances[known]).sum(axis=1)) < NEGLIGIBLE:
        return covariances
    return covariances + bias[:, :, None] * bias[:, None]
