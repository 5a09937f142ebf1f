"""What a pursuit is asked for, and what it returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.kernels.arrays import Matrix, Stack, Vector
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.indices import plain_kurtosis


@dataclass(frozen=True)
class Goal:
    """What one search looks for."""

    count: int
    maximise: bool
    gamma: float | None  # None chooses it, from the ridge trace
    optimum: int = 0  # which local optimum becomes the view; 0 is the best
    index: str = "kurtosis"
    compress: int | None = None  # search only this many leading axes
    # To choose γ and the compression by held-out samples instead: the indices to choose among.
    rivals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Method:
    """What all the searches of a pursuit share."""

    deflation: str = "scores"
    solver: str = "gradient"
    starts: int | None = None  # None searches until the best optimum is confirmed
    gammas: tuple[float, ...] | None = None  # search this whole ascending grid, sharing optima


@dataclass(frozen=True)
class Views:
    """Several views of one cloud."""

    cloud: Cloud
    vectors: Stack  # (k, r, q) on the cloud's axes
    objective: Vector

    def at(self, number: int) -> "Views":
        return Views(self.cloud, self.vectors[[number]], self.objective[[number]])

    @property
    def loadings(self) -> Stack:
        return self.cloud.axes @ self.vectors

    @property
    def projection(self) -> Stack:
        return self.cloud.projection @ self.vectors

    @property
    def scores(self) -> Stack:
        return self.cloud.whitened @ (self.cloud.spread[:, None] * self.vectors)

    @property
    def explained(self) -> Matrix:
        return self.cloud.spread**2 @ self.vectors**2 / self.cloud.total_variance

    @property
    def kurtosis(self) -> Vector:
        return np.array([plain_kurtosis(each, self.cloud.shares) for each in self.scores])


@dataclass(frozen=True)
class Trace:
    """The best view at each γ of a grid."""

    views: Views
    optima: NDArray[np.int64]  # how many distinct ones were found at each γ
    distances: Matrix
    suggested: int


@dataclass(frozen=True)
class Outcome:
    """What one search found."""

    goal: Goal  # as it was met, with any compression and index that were chosen
    view: Views  # just the chosen one
    gamma: float
    converged: bool
    objectives: Vector  # of every distinct optimum, best first
    hits: NDArray[np.int64]
    confirmed: bool = False
    settled: bool = True  # False where γ was to be chosen and the trace has no stable part
    trace: Trace | None = None
    separation: tuple[float, float] | None = None  # held out: of the setting chosen, and of PCA
