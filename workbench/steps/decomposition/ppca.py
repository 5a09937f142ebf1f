"""Probabilistic PCA: factor analysis with one noise variance for all features."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.checks import whole_number, within_rank
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import LinearView
from workbench.data.table import Results, Table
from workbench.kernels.principal import centred, principal_axes


def ppca(ds: xr.Dataset, n_components: int = 2) -> xr.Dataset:
    """Model the covariance as W Wᵀ + σ² I, by maximum likelihood.

    Parameters
    ----------
    ds
        Raw data or the result of any step. Constant features take no part.
    n_components
        The number of latent variables.

    Returns
    -------
    xarray.Dataset
        ``loadings`` (W), ``scores`` (the posterior means), ``noise_variance`` (σ²), ``explained``,
        ``projection``, ``offset`` and, with errors, ``scores_cov``.

    See Also
    --------
    pca, factor_analysis

    References
    ----------
    M. E. Tipping and C. M. Bishop, *J. R. Stat. Soc. B* 61 (1999) 611–622.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> round(float(wb.ppca(wine, 3)["noise_variance"]), 2)
    0.44
    """
    return run(PPCA(whole_number("n_components", n_components)), ds)


@dataclass(frozen=True)
class PPCA(LinearView):
    call = "ppca"
    title = "Probabilistic PCA"
    choices = (Choice("projection", "ppca", "Probabilistic PCA", {}, 5),)
    prefix = "PPC"
    n_components: int

    def fit(self, table: Table) -> State:
        deviations, mean, rounding = centred(table.values)
        freedom = len(deviations) - 1
        singular, axes = principal_axes(deviations, self.n_components, noise=rounding)
        within_rank("n_components", self.n_components, min(len(singular), freedom))
        variances, total = singular**2 / freedom, np.linalg.norm(deviations) ** 2 / freedom
        discarded = int(deviations.any(axis=0).sum()) - self.n_components
        noise = max(total - variances.sum(), 0) / discarded if discarded else 0.0
        signal = np.maximum(variances - noise, 0)
        return {
            "projection": axes * np.sqrt(signal) / variances,
            "loadings": axes * np.sqrt(signal),
            "offset": mean,
            "explained": signal / total,
            "noise_variance": float(noise),
        }

    def describe(self, table: Table, state: State) -> Results:
        return {"noise_variance": state["noise_variance"]}
