"""Oriented ICA: unmixing with a block of group memberships beside the signals, and Wilks' Λ."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.ica.sources import SignalSpace, row_centred, unmix, upright_signs
from workbench.kernels.principal import centred, principal_axes

TERMS = 12  # of the polynomial in _within_reach
RANK_FLOOR = 1e-12  # a singular value below this share of the largest is rounding


class SignalBlock(NamedTuple):
    """The signals, centred both ways, as ``coordinates @ axes.T``: all that a shuffle needs."""

    coordinates: Matrix  # (n, r), orthogonal columns
    singular: Vector
    axes: Matrix  # (p, r)
    mean: Vector


class Oriented(NamedTuple):
    """Unit-length sources over the signal block, and the map from signals to their proportions."""

    sources: Matrix  # (p, m)
    projection: Matrix  # (p, m)
    explained: Vector
    converged: bool


def signal_block(values: Matrix) -> SignalBlock:
    """Centre the columns and the rows, and reduce the values to their rank."""
    deviations, mean, column_noise = centred(values)
    deviations, row_noise = row_centred(deviations)
    most = max(min(values.shape) - 1, 1)
    singular, axes = principal_axes(deviations, most, noise=column_noise + row_noise)
    return SignalBlock(deviations @ axes, singular, axes, mean)


def memberships(codes: np.ndarray) -> Matrix:
    """Return the centred 0/1 block (n, groups) at unit norm. Its rows also sum to 0."""
    block = np.eye(codes.max() + 1)[codes]
    block -= block.mean(axis=0)
    return block / np.linalg.norm(block)


def _joint_axes(
    block: SignalBlock, groups: Matrix, weight: float, count: int
) -> tuple[Vector, Matrix, Matrix]:
    """Return the singular values of both blocks side by side, and each block's part of the axes."""
    scaled = groups * (weight * np.linalg.norm(block.singular))
    # The coordinates are orthogonal, so a small matrix has the Gram matrix of the whole table.
    shared = block.coordinates.T @ scaled / block.singular[:, None]
    rest = np.linalg.qr(scaled - block.coordinates @ (shared / block.singular[:, None]), mode="r")
    basis = _within_reach(block.singular, shared[:, 1:], count)  # the columns sum to 0
    size = basis.shape[1]
    signals = np.vstack([block.singular[:, None] * basis, np.zeros((len(rest), size))])
    singular, axes = principal_axes(np.hstack([signals, np.vstack([shared, rest])]), count)
    return singular, basis @ axes[:size], axes[size:]


def _within_reach(singular: Vector, shared: Matrix, count: int) -> Matrix:
    """Return an orthonormal basis (r, k) that holds the signal part of the leading joint axes.

    Along signal axis j, a joint axis of variance λ is sⱼ/(λ − sⱼ²) times a mixture of the
    ``shared`` columns. Where sⱼ² is under half of λ, a short polynomial gives that to nine digits.
    """
    strong = np.count_nonzero(singular**2 > singular[count - 1] ** 2 / 2)
    if strong + TERMS * shared.shape[1] >= len(singular):
        return np.eye(len(singular))
    weak = singular[strong:] / singular[strong]
    powers = np.vander(weak**2, TERMS)[:, :, None] * (weak[:, None] * shared[strong:])[:, None]
    rest = np.linalg.qr(powers.reshape(len(weak), -1)).Q
    basis = np.eye(len(singular), strong + rest.shape[1])
    basis[strong:, strong:] = rest
    return basis


def oriented_sources(
    block: SignalBlock, groups: Matrix, weight: float, count: int, *, method: str, seed: int
) -> Oriented:
    """Unmix signals and memberships together, then keep the signal part of each source."""
    singular, signal_part, group_part = _joint_axes(block, groups, weight, count)
    axes = np.vstack([block.axes @ signal_part, group_part])
    unmixed = unmix(SignalSpace(singular, axes, 1.0), count, method=method, seed=seed)
    sources = unmixed.sources[: len(block.axes)]
    lengths = np.linalg.norm(sources, axis=0)
    # A group contrast that no signal follows has no signal part.
    sources = sources * upright_signs(sources) / np.where(lengths > 1e-10, lengths, np.inf)
    projection: Matrix = np.linalg.pinv(sources, rtol=1e-10).T.astype(float)
    along = block.singular[:, None] * (block.axes.T @ sources)
    explained = np.sum(along**2, axis=0) / np.sum(block.singular**2)
    order = np.argsort(-explained, kind="stable")
    return Oriented(sources[:, order], projection[:, order], explained[order], unmixed.converged)


def refitted_wilks(block: SignalBlock, groups: Matrix, weight: float, count: int) -> float:
    """Return Λ of the proportions that ``oriented_sources`` would give for these memberships.

    Λ is the same for any invertible mixture of the proportions, so the refit may stop short of the
    final rotation.
    """
    _, signal_part, _ = _joint_axes(block, groups, weight, count)
    return wilks_lambda(block.coordinates @ orth(signal_part, RANK_FLOOR), groups)


def wilks_lambda(scores: Matrix, groups: Matrix) -> float:
    """Return det(within)/det(total) for centred scores, from the canonical correlations."""
    canonical = np.linalg.svdvals(orth(scores, RANK_FLOOR).T @ orth(groups, RANK_FLOOR))
    return float(np.prod(np.clip(1 - canonical**2, 0, 1)))


def rao_f(wilks: float, samples: int, count: int, groups: int) -> float:
    """Return Rao's F for Λ of ``count`` variables; exact up to two variables or three groups."""
    between = groups - 1
    spread = count**2 + between**2 - 5
    power = np.sqrt((count**2 * between**2 - 4) / spread) if spread > 0 else 1.0
    dof = count * between
    residual_dof = (samples - 1 - (count + groups) / 2) * power - dof / 2 + 1
    root = wilks ** (1 / power)
    return float((1 - root) / root * residual_dof / dof) if root > 0 else np.inf
