"""Error covariances in one compact form, and their propagation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.data.arrays import ALL, Array, Positions, blocks
from workbench.data.sharing import detached
from workbench.data.uncertainty import covariance_parts, linear_maps
from workbench.data.uncertainty.linear_maps import (
    Diagonal,
    Jacobian,
    PerSample,
    RankOne,
    Root,
    Shared,
)

# Estimates shrink by about the relative variance of a sample's size, times its number of features.
SHRINKING = 1e-3


@dataclass(frozen=True)
class Errors:
    """The error covariance of each sample, Σᵢ = Gᵢ Gᵢᵀ + Uᵢ Cᵢ Uᵢᵀ, plus any ``common`` part.

    The form is closed under every step and never needs a dense (n, p, p) array.
    Entries that belong to a missing cell are finite and mean nothing.
    """

    shape: tuple[int, int]
    root: Root  # G
    basis: Array | None = None  # U, (n, p, k)
    core: Array | None = None  # C, (n, k, k)
    coupled: bool = False  # the samples share their error sources: Σᵢⱼ = Gᵢ Gⱼᵀ
    common: Errors | None = None  # from fitted loadings, whose error all samples have in common
    own_term: int | None = None  # the column of U that follows the values; see `rescaled_at`

    def __post_init__(self) -> None:
        if self.basis is not None:
            # The k terms are few, so passes run along the features. One order also means that
            # a replay sums in the same order, and agrees to the last bit.
            object.__setattr__(self, "basis", np.ascontiguousarray(self.basis.mT).mT)

    @classmethod
    def from_sd(cls, sd: Array) -> Errors:
        """Independent errors, from standard deviations (n, p)."""
        alike = np.array_equal(sd[0], sd[-1]) and (sd == sd[0]).all()
        return cls(sd.shape, (Diagonal(_finite(sd[:1] if alike else sd)),))

    @classmethod
    def from_covariance(cls, covariance: Array, samples: int) -> Errors:
        """Correlated errors, from a covariance (p, p), (n, p, p) or (n, p, n, p)."""
        shape = (samples, covariance.shape[1])
        if covariance.ndim == 4:
            root = square_root(covariance.reshape(np.prod(shape), -1))
            return cls(shape, (PerSample(root.reshape(*shape, -1)),), coupled=True)
        root = square_root(covariance)
        return cls(shape, (Shared(root) if root.ndim == 2 else PerSample(root),))

    @property
    def _is_root(self) -> bool:
        return self.basis is None and self.common is None

    @property
    def independent(self) -> bool:
        """Whether :attr:`sd` says everything."""
        return self._is_root and len(self.root) == 1 and isinstance(self.root[0], Diagonal)

    @property
    def shared(self) -> bool:
        """Whether all samples have one covariance, ``take(slice(1)).dense()[0]``."""
        return self._is_root and all(map(linear_maps.is_shared, self.root))

    @cached_property
    def sd(self) -> Array:
        """The standard deviation of each cell, (n, p), read-only."""
        if self.independent and isinstance(self.root[0], Diagonal):
            scale = self.root[0].scale
            return np.broadcast_to(np.abs(scale) if np.signbit(scale).any() else scale, self.shape)
        variance = covariance_parts.row_squares(self.root, self.shape)
        if self.common is not None:
            variance = variance + self.common.sd**2
        if self.basis is not None:
            variance = np.broadcast_to(variance, self.shape).copy()
            for rows in blocks(self.shape[0], self.basis[0].size, 2**16):
                basis, core = self._correction(rows)
                variance[rows] += np.einsum("ikj,ikj->ij", core @ basis.mT, basis.mT)
            np.maximum(variance, 0, out=variance)
        return np.broadcast_to(np.sqrt(variance, out=variance), self.shape)

    @cached_property
    def added(self) -> Array | None:
        """F (n, p, k) with F Fᵀ = U C Uᵀ, unless that subtracts variance, as normalising does."""
        if self.core is None or np.linalg.eigvalsh(correlation(self.core)[0]).min() < -1e-12:
            return None
        return self.basis @ square_root(self.core)

    def remember_sd(self, sd: Array) -> None:
        """Take :attr:`sd` as it was worked out before, to spare doing so again."""
        vars(self)["sd"] = np.broadcast_to(sd, self.shape)

    def _correction(self, rows: Positions = ALL) -> tuple[Array, Array]:
        assert self.basis is not None and self.core is not None
        return self.basis[rows], self.core[rows]

    def take(self, samples: Positions = ALL, features: Positions = ALL) -> Errors:
        """Return the errors of some samples and features."""
        rows, columns = np.arange(self.shape[0])[samples], np.arange(self.shape[1])[features]
        root = linear_maps.take(self.root, samples, features)
        common = self.common and self.common.take(samples, features)
        taken = replace(self, shape=(len(rows), len(columns)), root=root, common=common)
        if self.basis is None:
            return taken
        basis, core = self._correction(samples)
        return replace(taken, basis=basis[:, features], core=core)

    def times(self, vectors: Array) -> Array:
        """Return Σᵢ vᵢ, (n, p), for vectors (n or 1, p)."""
        columns = vectors[:, :, None]
        product = linear_maps.times(self.root, linear_maps.transposed_times(self.root, columns))
        if self.basis is not None:
            basis, core = self._correction()
            product = product + basis @ (core @ (basis.mT @ columns))
        return np.broadcast_to(product[:, :, 0], self.shape) + (
            self.common.times(vectors) if self.common else 0
        )

    def mean_times(self, columns: Array) -> Array:
        """Return the mean of Σᵢ X over the samples, for X (p, q)."""
        product = covariance_parts.mean_times(self.root, columns)
        if self.basis is not None:
            basis, core = self._correction()
            terms = basis.mT.reshape(-1, len(columns))
            shadows = core @ (terms @ columns).reshape(*core.shape[:2], -1)
            product = product + terms.T @ shadows.reshape(len(terms), -1) / len(core)
        return product if self.common is None else product + self.common.mean_times(columns)

    def project(self, projection: Array) -> Array:
        """Return Qᵀ Σᵢ Q, (n, q, q), for Q (p, q)."""
        count = projection.shape[1]
        result = np.empty((self.shape[0], count, count))
        if self.shared:
            result[:] = covariance_parts.grams(self.root, projection)
            return result
        width = max(self.shape[1], linear_maps.inner_width(self.root))
        for rows in blocks(self.shape[0], width * count):
            result[rows] = covariance_parts.grams(linear_maps.take(self.root, rows), projection)
        if self.common is not None:
            result += self.common.project(projection)
        if self.basis is None:
            return result
        basis, core = self._correction()
        shadow = (basis.mT @ projection).mT
        # C is indefinite, so rounding can leave a variance just below 0.
        root = square_root(result + shadow @ core @ shadow.mT, rescale=False)
        return root @ root.mT

    def dense(self) -> Array:
        """Return every Σᵢ, (n, p, p)."""
        count, width = self.shape
        result = covariance_parts.whole(self.root, self.shape)
        result = result if len(result) == count else np.repeat(result, count, axis=0)
        if self.basis is not None:
            for rows in blocks(count, width**2):
                basis, core = self._correction(rows)
                correction = basis @ core @ basis.mT
                result[rows] += (correction + correction.mT) / 2
        return result if self.common is None else np.add(result, self.common.dense(), out=result)

    def joint(self) -> Array:
        """Return the covariance (n·p, n·p) of all cells of coupled samples, row by row."""
        root = linear_maps.expanded(self.root).reshape(np.prod(self.shape), -1)
        return root @ root.T

    def draw(self, rng: np.random.Generator) -> Array:
        """Return one Gaussian draw of the errors, (n, p)."""
        count, width = self.shape
        if self.basis is not None and self.added is None:
            parts = (self.take(rows) for rows in blocks(count, width**2))
            return np.vstack([self.from_covariance(e.dense(), e.shape[0]).draw(rng) for e in parts])
        sources = (1 if self.coupled else count, linear_maps.inner_width(self.root), 1)
        drawn = linear_maps.times(self.root, rng.standard_normal(sources))
        if self.added is not None:
            drawn = drawn + self.added @ rng.standard_normal((count, self.added.shape[2], 1))
        return drawn[:, :, 0] + (self.common.draw(rng) if self.common else 0)

    def propagate(self, jacobian: Jacobian, values: Array | None = None) -> Errors:
        """Return J Σ Jᵀ. The ``values`` that J acts on show which term holds their noise."""
        errors = self
        # Until the features are mixed, a noise model looks after the gain error.
        if values is not None and not all(isinstance(factor, Diagonal) for factor in jacobian):
            errors = self._with_gain_as_own(values)
        for factor in jacobian:
            if isinstance(factor, RankOne):
                errors = errors._rescaled(factor) if factor.rescales else errors._after(factor)
                continue
            if isinstance(factor, Diagonal):
                if not factor.linear or min(factor.scale.shape) > 1:  # U no longer has the values
                    errors = replace(errors, own_term=None)
                factor = Diagonal(_finite(factor.scale))
            basis = None if errors.basis is None else factor.times(errors.basis)
            root, common = linear_maps.multiply(factor, errors.root), errors.common
            errors = replace(
                errors, root=root, basis=basis, common=common and common.propagate([factor])
            )
        return errors

    def rescaled_at(self, shift: Array) -> Errors:
        """Return the errors as if normalising had met the values plus a ``shift``.

        A drift changes a sample's size, and so moves the normalised sample along itself. A fit
        that weighs by these errors can pass the sample's noise off as such a move, unless they are
        taken at values without that noise. With many features, all the estimates would shrink.
        """
        if self.own_term is None or self.basis is None:
            return self
        basis = self.basis.copy(order="K")
        basis[:, :, self.own_term] += np.nan_to_num(shift)
        return replace(self, basis=basis, own_term=None)

    def _with_gain_as_own(self, values: Array) -> Errors:
        """Return the same errors, with a gain error, which follows the values, as ``own_term``."""
        if self.own_term is not None or self.basis is None or self.added is None:
            return self
        terms, rows = self.basis.mT, np.nan_to_num(values)[:, None]
        slopes = _multiples(terms, rows)
        if not slopes.any() and len(rows) > 1:  # centring keeps the differences between samples
            steps = (np.diff(each, axis=0).swapaxes(0, 1) for each in (terms, rows))
            slopes = _multiples(*(each.reshape(1, len(each), -1) for each in steps))
        if not slopes.any():
            return self
        own = int(slopes.any(axis=0).argmax())
        slopes = np.where(np.arange(slopes.shape[1]) == own, slopes, 1.0)[:, None]
        core = self.core * slopes * slopes.mT
        return replace(self, basis=self.basis / slopes, core=core, own_term=own)

    def _rescaled(self, factor: RankOne) -> Errors:
        """Apply a rescaling, which leaves ``own_term`` the only term with the sample's noise."""
        may_drift = self.own_term is not None or not all(map(linear_maps.is_local, self.root))
        # It removes any error along the values, such as a gain's or an earlier rescaling's.
        errors = self.rescaled_at(-factor.u)._after(factor)
        if errors.core is None or not may_drift:
            return errors
        shrinks = errors.core[:, -2, -2].max() * self.shape[1] > SHRINKING
        return replace(errors, own_term=errors.core.shape[1] - 2 if shrinks else None)

    def _after(self, factor: RankOne) -> Errors:
        if self.own_term is not None:  # map U itself, or the sample's noise would enter Σ v
            spread = replace(self, basis=None, core=None, own_term=None).times(factor.v)
            mapped = replace(self, basis=factor.times(self._correction()[0]))
            return mapped._with_terms(factor, spread)
        if self._is_root and isinstance(root := self.root[0], PerSample):
            # A covariance that was given in full may hold drifts, and then needs `own_term`.
            given = root.matrices.shape[2] >= self.shape[1] and not self.coupled
            if not (given and factor.rescales):
                return replace(self, root=(PerSample(factor.times(root.matrices)),))
        return self._with_terms(factor, self.times(factor.v))

    def _with_terms(self, factor: RankOne, spread: Array) -> Errors:
        """Add the two terms of J Σ Jᵀ = Σ + (vᵀs) u uᵀ + u sᵀ + s uᵀ, whose ``spread`` s is Σ v."""
        known = 0 if self.basis is None else self.basis.shape[2]
        basis = np.empty((self.shape[0], known + 2, self.shape[1])).mT
        core = np.zeros((self.shape[0], known + 2, known + 2))
        if known:
            basis[:, :, :known], core[:, :known, :known] = self._correction()
        basis[:, :, -2], basis[:, :, -1] = factor.u, spread
        core[:, -2, -2] = np.vecdot(factor.v, spread)
        core[:, -2, -1] = core[:, -1, -2] = 1
        return replace(self, basis=basis, core=core)


def correlation(covariance: Array) -> tuple[Array, Array]:
    """Return the correlation matrices (..., p, p) and the scales (..., p, 1) divided out."""
    scales = np.sqrt(np.abs(np.diagonal(covariance, axis1=-2, axis2=-1)))[..., None]
    divisor = np.where(scales > 0, scales, 1.0)
    return covariance / divisor / divisor.mT, scales


def square_root(covariance: Array, *, rescale: bool = True) -> Array:
    """Return G with G Gᵀ = Σ for each semi-definite Σ.

    Rescaling keeps the digits of features in small units.
    """
    scaled, scales = correlation(covariance) if rescale else (covariance, 1.0)
    variances, axes = np.linalg.eigh(scaled)
    return scales * axes * np.sqrt(np.maximum(variances, 0))[..., None, :]


def _multiples(terms: Array, rows: Array) -> Array:
    """Return the terms (n, k, p) as multiples of the rows (n, 1, p), or 0 unless they all are."""
    products, squares = np.vecdot(terms, rows), np.vecdot(rows, rows)
    along = (products**2 > (1 - 1e-12) * np.vecdot(terms, terms) * squares).all(axis=0)
    return np.divide(products, squares, out=np.zeros(products.shape), where=along)


def _finite(array: Array) -> Array:
    finite = np.isfinite(array)
    return detached(array) if finite.all() else np.where(finite, array, 0.0)
