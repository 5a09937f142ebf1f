"""Principal component analysis."""

from dataclasses import dataclass

import xarray as xr

from workbench.data.checks import one_of, whole_number, within_rank
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import LinearView
from workbench.data.table import Table
from workbench.data.uncertainty.sample_weights import sample_weights
from workbench.kernels.principal import principal_components


def pca(ds: xr.Dataset, n_components: int = 2, *, weighted: bool = False) -> xr.Dataset:
    """Project the centred data onto the directions of greatest variance.

    Parameters
    ----------
    ds
        Raw data or the result of any step.
    n_components
        The number of axes.
    weighted
        Let uncertain samples count for less, so that they cannot steer the axes. With no
        uncertainties this is plain PCA.

    Returns
    -------
    xarray.Dataset
        ``scores``, ``loadings``, ``projection``, ``offset``, each axis's ``explained`` share of
        the total (weighted) variance and, with errors, ``scores_cov``. After :func:`mlpca`,
        ``explained`` is still a share of the measurements, not of their estimate.

    See Also
    --------
    mlpca : PCA that weighs each cell by its error.
    summary, plot.scree, panels.scores

    References
    ----------
    S. Wold, K. Esbensen and P. Geladi, *Chemom. Intell. Lab. Syst.* 2 (1987) 37–52.

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> wb.pca(wine)["explained"].values.round(2)
    array([0.36, 0.19])
    """
    count = whole_number("n_components", n_components)
    return run(PCA(count, bool(one_of("weighted", weighted, (False, True)))), ds)


@dataclass(frozen=True)
class PCA(LinearView):
    call = "pca"
    title = "PCA"
    choices = (Choice("projection", "pca", "PCA", {}, 0),)
    prefix = "PC"
    n_components: int
    weighted: bool

    def fit(self, table: Table) -> State:
        weights = sample_weights(table) if self.weighted else None
        explained, axes, mean = principal_components(table.values, self.n_components, weights)
        within_rank("n_components", self.n_components, min(len(explained), len(table.values) - 1))
        return {"projection": axes, "offset": mean, "explained": explained}
