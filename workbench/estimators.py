"""MLPCA, projection pursuit and JADE as scikit-learn transformers.

Each takes the options of the function that it wraps, and keeps that function's whole result as
``result_``. ``components_`` holds the loadings, (n_components, n_features).
"""

from dataclasses import KW_ONLY, dataclass, field, fields, make_dataclass
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from workbench.data.arrays import Array
from workbench.data.build import dataset
from workbench.data.history.runner import advance
from workbench.data.history.step import step_of
from workbench.data.layout import record_of, to_table
from workbench.steps.decomposition.ica import ica
from workbench.steps.decomposition.mlpca import mlpca
from workbench.steps.pursuit.options import PursuitOptions
from workbench.steps.pursuit.projection_pursuit import projection_pursuit

__all__ = ["JADE", "MLPCA", "ProjectionPursuit"]


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What the three have in common."""

    _least_features: ClassVar[int] = 1

    def _run(self, ds: xr.Dataset) -> xr.Dataset:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the view to X, (n_samples, n_features)."""
        return self._fit(X, None)

    def transform(self, X: ArrayLike) -> Array:
        """Return the scores of X, (n_samples, n_components)."""
        return self._transform(X, None)

    def _dataset(self, X: ArrayLike, sd: Any, **checks: Any) -> xr.Dataset:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        values = validate_data(self, X, dtype=float, ensure_all_finite=finite, **checks)
        # Rows go by position in scikit-learn, whatever index a DataFrame of sd has.
        if hasattr(sd, "columns") and hasattr(self, "feature_names_in_"):
            sd = sd[self.feature_names_in_] if set(self.feature_names_in_) <= set(sd) else sd
        sd = None if sd is None else np.asarray(sd)
        return dataset(values, sd=sd, features=getattr(self, "feature_names_in_", None))

    def _fit(self, X: ArrayLike, sd: Any) -> Self:
        least = {"ensure_min_samples": 2, "ensure_min_features": self._least_features}
        self.result_ = self._run(self._dataset(X, sd, **least))
        self.components_ = self.result_["loadings"].transpose("component", "feature").values
        self._entry = record_of(self.result_).entries[-1]
        self._n_features_out = len(self.components_)
        return self

    def _transform(self, X: ArrayLike, sd: Any) -> Array:
        check_is_fitted(self)
        table = to_table(self._dataset(X, sd, reset=False))
        view = advance(step_of(self._entry), table, self._entry)
        return np.array(view.result("scores", "sample", "component"))


@dataclass(eq=False, repr=False)
class MLPCA(_Transformer):
    """Maximum likelihood PCA; see :func:`workbench.mlpca`, whose rank is ``n_components``.

    X may hold NaN. Its uncertainties are the metadata ``sd`` of ``fit`` and ``transform``, which
    pipelines and cross-validation pass on once metadata routing is enabled.

    Parameters
    ----------
    n_components
        The rank.
    intercept, robust, starts, seed
        As in :func:`workbench.mlpca`.

    See Also
    --------
    workbench.mlpca

    Examples
    --------
    >>> import workbench as wb
    >>> X = wb.scale(wb.examples.load("wine"))["value"].values
    >>> wb.estimators.MLPCA(3).fit_transform(X, sd=0.1).shape
    (178, 3)
    """

    __metadata_request__fit: ClassVar = {"sd": True}
    __metadata_request__transform: ClassVar = {"sd": True}

    n_components: int = 2
    _: KW_ONLY
    intercept: str = "none"
    robust: bool = False
    starts: int | str = "auto"
    seed: int = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _run(self, ds: xr.Dataset) -> xr.Dataset:
        options = self.get_params()
        alike = "value_sd" in ds and (ds["value_sd"] == ds["value_sd"][0]).all()
        self._shared_sd = ds["value_sd"].values[:1] if alike else None
        return mlpca(ds, options.pop("n_components"), **options)

    def fit(self, X: ArrayLike, y: Any = None, sd: ArrayLike | None = None) -> Self:
        """Fit to X, whose ``sd`` is one number, or one for each feature, sample or cell."""
        return self._fit(X, sd)

    def transform(self, X: ArrayLike, sd: ArrayLike | None = None) -> Array:
        """Return the scores of X. It needs an ``sd`` if the fitted samples each had their own."""
        check_is_fitted(self)
        sd = self._shared_sd if sd is None else sd
        if sd is None and "chi2" in self.result_:
            raise ValueError(
                "MLPCA weighed the training cells by their uncertainties, and these samples have "
                "none. Pass sd=... here too."
            )
        return self._transform(X, sd)

    def fit_transform(self, X: ArrayLike, y: Any = None, sd: ArrayLike | None = None) -> Array:
        """Fit to X and return its scores."""
        return np.array(self.fit(X, sd=sd).result_["scores"].values)

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Return the estimates that have the scores X, without any row intercept."""
        check_is_fitted(self)
        return np.asarray(X, float) @ self.components_ + self.result_["offset"].values


_PursuitParameters: Any = make_dataclass(
    "_PursuitParameters",
    [(f.name, f.type, field(default=f.default, kw_only=f.kw_only)) for f in fields(PursuitOptions)],
    eq=False,
    repr=False,
)


class ProjectionPursuit(_PursuitParameters, _Transformer):
    """Kurtosis projection pursuit; see :func:`workbench.projection_pursuit`.

    Parameters
    ----------
    n_components
        The number of axes.
    seek, mode, gamma, compress, index, n_features, deflation, weighted, by
        As in :func:`workbench.projection_pursuit`. By default, held-out samples choose the view.
    starts, solver, gammas, optimum, seed
        As there too.

    See Also
    --------
    workbench.projection_pursuit

    Examples
    --------
    >>> import workbench as wb
    >>> X = wb.scale(wb.examples.load("wine"))["value"].values
    >>> wb.estimators.ProjectionPursuit(compress=4).fit_transform(X).shape
    (178, 2)
    """

    def _run(self, ds: xr.Dataset) -> xr.Dataset:
        return projection_pursuit(ds, **self.get_params())


@dataclass(eq=False, repr=False)
class JADE(_Transformer):
    """ICA by JADE; see :func:`workbench.ica`.

    The rows of X are mixtures, ``components_`` are their sources, and ``transform`` gives the
    proportions. This is the transpose of scikit-learn's ``FastICA``. Centring the rows takes one
    dimension, so by default there are two components, or one for two features.

    Parameters
    ----------
    n_components
        The number of sources.

    See Also
    --------
    workbench.ica

    References
    ----------
    J.-F. Cardoso and A. Souloumiac, *IEE Proceedings-F* 140 (1993) 362–370.

    Examples
    --------
    >>> import workbench as wb
    >>> X = wb.scale(wb.examples.load("wine"))["value"].values
    >>> wb.estimators.JADE(3).fit(X).components_.shape
    (3, 13)
    """

    _least_features = 2

    n_components: int | None = None

    def _run(self, ds: xr.Dataset) -> xr.Dataset:
        default = min(2, ds.sizes["feature"] - 1)
        return ica(ds, default if self.n_components is None else self.n_components)
