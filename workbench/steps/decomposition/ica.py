"""Independent component analysis."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.data.alignment import procrustes
from workbench.data.checks import ConvergenceWarning, one_of, warn, whole_number, within_rank
from workbench.data.history.record import State
from workbench.data.history.registry import Choice
from workbench.data.history.runner import run
from workbench.data.history.step import LinearView
from workbench.data.table import Results, Table
from workbench.kernels.ica import sources
from workbench.kernels.ica.jade import MAX_SOURCES

METHODS = ("jade", "fastica")
NEAR_ZERO = 0.02  # a share that noise could explain


def ica(ds: xr.Dataset, n_components: int, *, method: str = "jade", seed: int = 0) -> xr.Dataset:
    """Recover the source signals of which the samples are mixtures.

    The sources are independent along the features. Each row is centred; the columns are not, so
    use ``scale`` first if the features have different units.

    Parameters
    ----------
    ds
        Raw data or the result of any step, such as ``mlpca`` or ``unfold``.
    n_components
        The number of sources; ``ica_scan`` suggests one. JADE takes up to 70.
    method
        ``"jade"`` or ``"fastica"``.
    seed
        FastICA's random start. JADE uses none.

    Returns
    -------
    xarray.Dataset
        ``loadings``, the source signals, each centred, of unit length and of positive skewness;
        ``scores``, their mixing weights, and with errors ``scores_cov``; each source's
        ``explained`` share of the row-centred sum of squares, ``kurtosis`` and ``negentropy``;
        ``projection``, ``offset`` and ``converged``. If the data are non-negative and the weights
        are not, the ``comment`` of ``scores`` says so.

    See Also
    --------
    ica_scan : Choose the number of sources.
    mcr : Non-negative profiles and contributions, which can be read as amounts.
    match, panels.components

    References
    ----------
    J.-F. Cardoso and A. Souloumiac, *IEE Proceedings-F* 140 (1993) 362–370.

    Examples
    --------
    >>> import workbench as wb
    >>> coffee = wb.examples.load("coffee")
    >>> wb.ica(coffee, 3)["loadings"].shape
    (1841, 3)
    """
    count = whole_number("n_components", n_components)
    return run(ICA(count, one_of("method", method, METHODS), checked_seed(seed)), ds)


@dataclass(frozen=True)
class ICA(LinearView):
    call = "ica"
    title = "ICA"
    choices = (Choice("projection", "ica", "ICA", {}, 3),)
    prefix = "IC"
    panel = "components"
    n_components: int
    method: str
    seed: int

    def fit(self, table: Table) -> State:
        check_size(table, self.n_components, self.method)
        space = sources.signal_space(table.values, self.n_components)
        check_rank(table, self.n_components, len(space.singular))
        found = sources.unmix(space, self.n_components, method=self.method, seed=self.seed)
        return {
            "projection": found.sources,
            "offset": np.zeros(len(found.sources)),
            "explained": found.explained,
            "converged": self.reported(found.converged),
        }

    def apply(self, table: Table, state: State) -> Table:
        view = super().apply(table, state)
        view.results["scores"].attrs["long_name"] = "Mixing weight"
        view.results["loadings"].attrs["long_name"] = "Source signal"
        return view

    def describe(self, table: Table, state: State) -> Results:
        signals = table.result("loadings", "feature", "component")
        results: State = source_figures(signals) | {"converged": state["converged"]}
        scores = table.results["scores"]
        negative = float(np.mean(scores.values < -NEAR_ZERO * np.abs(scores.values).max(axis=0)))
        lowest, highest = table.values.min(), table.values.max()
        if negative > NEAR_ZERO and lowest >= -NEAR_ZERO * highest:
            comment = (
                f"The data are not negative, but {negative:.0%} of these weights are, so they are "
                "not amounts. wb.mcr finds non-negative profiles and contributions."
            )
            results["scores"] = (scores.dims, scores.values, scores.attrs | {"comment": comment})
        return results

    def turn(self, moved: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        return procrustes(moved, fixed, rotate=False)

    def span(self, loadings: np.ndarray) -> np.ndarray:
        return np.column_stack([loadings, loadings.any(axis=1)])  # each row is centred

    def reported(self, converged: bool) -> bool:
        """Warn if the search did not settle."""
        if not converged:
            other = ', or use method="jade"' if self.method == "fastica" else ""
            warn(
                f"{self.call} did not converge, as happens when several components are mere noise. "
                f"Ask for fewer than {self.n_components} (see wb.ica_scan){other}.",
                ConvergenceWarning,
            )
        return converged


def source_figures(signals: np.ndarray) -> dict[str, xr.Variable]:
    """Say how far from a Gaussian the values of each column of ``signals`` (p, m) are."""
    kurtosis, negentropy = sources.shape_figures(signals)
    figures = {
        "kurtosis": (kurtosis, "kurtosis of the source signal (Gaussian: 3)"),
        "negentropy": (negentropy, "negentropy of the source signal (log cosh)"),
    }
    return {
        name: xr.Variable("component", values, {"long_name": title})
        for name, (values, title) in figures.items()
    }


def checked_seed(seed: int) -> int:
    """Return a seed that both numpy and scikit-learn take."""
    return whole_number("seed", seed, least=0) % 2**32


def check_size(table: Table, count: int, method: str) -> None:
    """Refuse more sources than JADE's cumulants have room for."""
    most = min(len(table.samples), len(table.features) - 1)
    if method == "jade" and min(count, most) > MAX_SOURCES:
        beyond = f" (the largest possible for this data is {most})" if count > most else ""
        raise ValueError(
            f"JADE takes up to {MAX_SOURCES} components, as its memory grows with their fourth "
            f'power, and {count} were asked for{beyond}. Use FastICA: method="fastica".'
        )


def check_rank(table: Table, count: int, rank: int) -> None:
    """Refuse more sources than the row-centred data has."""
    if rank < 1:
        cause = "there is only one" if len(table.features) == 1 else "each sample is flat"
        raise ValueError(
            f"ICA finds signals that vary along the features, and {cause}, so the largest "
            "possible number of components is 0. Use wb.pca."
        )
    within_rank("n_components", count, rank)
