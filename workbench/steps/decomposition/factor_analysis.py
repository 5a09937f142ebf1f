"""Factor analysis."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.checks import ConvergenceWarning, one_of, warn, whole_number, within_rank
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import LinearView
from workbench.data.table import Results, Table
from workbench.kernels import common_factors
from workbench.kernels.arrays import fixed_signs
from workbench.kernels.common_factors import score_weights, varimax
from workbench.kernels.principal import centred

# Generalised least squares takes all eigenvectors of a p × p matrix at every step.
MAX_GLS_FEATURES = 1000


def factor_analysis(
    ds: xr.Dataset,
    n_components: int = 2,
    *,
    method: str = "ml",
    scores: str = "regression",
    rotation: str | None = None,
) -> xr.Dataset:
    """Model the covariance as W Wᵀ + Ψ: common factors, and a variance of each feature's own.

    Parameters
    ----------
    ds
        Raw data or the result of any step. Constant features take no part.
    n_components
        The number of factors.
    method
        ``"ml"`` (maximum likelihood), ``"uls"`` (unweighted least squares, which depends on the
        features' scales) or ``"gls"`` (generalised least squares, which needs more samples than
        features, and takes up to 1,000 features).
    scores
        ``"regression"`` (least expected error) or ``"bartlett"`` (unbiased).
    rotation
        ``None`` or ``"varimax"``.

    Returns
    -------
    xarray.Dataset
        ``loadings`` (W, in the data's units), ``unique_variance`` (Ψ), ``scores``, ``explained``,
        ``projection``, ``offset``, ``converged`` and, with errors, ``scores_cov``.

    See Also
    --------
    ppca, pca

    References
    ----------
    D. N. Lawley and A. E. Maxwell, *Factor Analysis as a Statistical Method*, Butterworths, 1971.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> wb.factor_analysis(wine, 3, rotation="varimax")["loadings"].shape
    (13, 3)
    """
    step = FactorAnalysis(
        whole_number("n_components", n_components),
        one_of("method", method, ("ml", "uls", "gls")),
        one_of("scores", scores, ("regression", "bartlett")),
        one_of("rotation", rotation, (None, "varimax")),
    )
    return run(step, ds)


@dataclass(frozen=True)
class FactorAnalysis(LinearView):
    call = "factor_analysis"
    choices = (Choice("projection", "factors", "Factor analysis", {}, 4),)
    prefix = "Factor"
    n_components: int
    method: str
    scores: str
    rotation: str | None

    def fit(self, table: Table) -> State:
        deviations, mean, _ = centred(table.values)
        sd = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / max(len(deviations) - 1, 1))
        varies = sd > 64 * np.finfo(float).eps * np.abs(mean)
        deviations, sd = deviations if varies.all() else deviations[:, varies], sd[varies]
        found = common_factors.fit_factors(self._checked(deviations, mean[varies]), self.method)
        if not found.converged:
            warn("factor_analysis did not converge. Try fewer factors.", ConvergenceWarning)
        # Rotation, order and signs go by the correlations, so that units cannot change the view.
        standard = found.loadings / sd[:, None]
        if self.rotation == "varimax":
            standard = standard @ varimax(standard)
            standard = standard[:, np.argsort(-np.sum(standard**2, axis=0), kind="stable")]
        loadings, projection = np.zeros((2, len(mean), self.n_components))
        unique = np.zeros(len(mean))
        loadings[varies] = standard * fixed_signs(standard) * sd[:, None]
        projection[varies] = score_weights(loadings[varies], found.unique, self.scores)
        unique[varies] = found.unique
        return {
            "projection": projection,
            "loadings": loadings,
            "offset": mean,
            "explained": np.sum(loadings**2, axis=0) / np.sum(sd**2),
            "unique_variance": unique,
            "converged": found.converged,
        }

    def describe(self, table: Table, state: State) -> Results:
        unique = ("feature", state["unique_variance"], {"long_name": "unique variance"})
        return {"unique_variance": unique, "converged": state["converged"]}

    def _checked(self, deviations: np.ndarray, mean: np.ndarray) -> common_factors.Correlations:
        samples, features = deviations.shape
        count = self.n_components
        if self.method == "gls" and (samples <= features or features > MAX_GLS_FEATURES):
            raise ValueError(
                f'method="gls" needs more samples than features, and at most {MAX_GLS_FEATURES:,} '
                f'features; there are {samples:,} and {features:,}. Use "ml" or "uls".'
            )
        if not features:
            within_rank("n_components", count, 0)
        data = common_factors.correlations(deviations, count, mean)
        within_rank("n_components", count, min(len(data.singular), samples - 1))
        if (features - count) ** 2 < features + count:
            most = int((2 * features + 1 - np.sqrt(8 * features + 1)) / 2)
            warn(
                f"{features} features determine at most {most} factors, so this is one of many "
                f"models with {count} that fit equally well. wb.ppca has a single answer."
            )
        return data
