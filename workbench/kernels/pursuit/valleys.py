"""The direction along which samples fall into two groups, with the clearest valley between them."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import entr, ndtr

from workbench.kernels.arrays import Matrix, Vector
from workbench.kernels.pursuit.cloud import Cloud
from workbench.kernels.pursuit.landscape import Landscape
from workbench.kernels.pursuit.ridge import plentiful
from workbench.kernels.pursuit.search import Search

# From whitening, which finds hidden groups, to plain two-means: the ridge in mean variances, the
# rounds of refitting, and the handicap that the freer fits need for the valleys they find in noise.
FITS = ((0.003, 10, 0.6), (0.3, 8, 0.4), (1.5, 2, 0.15), (30.0, 1, 0.0))
STARTS = 12  # of each kind: principal axes, features and samples
PURSUED = 64  # samples from which a pursuit adds more good starts than false ones
PURSUITS, STEPS = 24, 20
RIDGE = 0.1  # of that pursuit, unless the samples are plentiful
SMALLEST_GROUP = 3
CELLS = 64
WIDTHS = np.array([4, 7, 11, 16, 24, 36])  # of a window, in cells
BLUR = 1.5  # cells
MODEL_SAMPLES = 100  # a histogram is mixed with two Gaussians, which count as this many samples
LIKELIHOOD = 0.3  # its weight beside the depth of a valley, which is never great by a small group
ANSCOMBE = 3 / 8  # √(count + 3/8) has a nearly constant variance


def best_valley(values: Matrix, rng: np.random.Generator) -> tuple[Vector, Matrix]:
    """Return a direction (p,) for centred values, and the windows (3, 2): peak, valley, peak."""
    squares, left = _left_vectors(values)
    if not squares.size:
        return np.zeros(values.shape[1]), np.array([[0.0, 1], [1, 2], [2, 3]])
    features = np.argsort(-two_groups(values)[1], kind="stable")[:STARTS]
    scores, handicaps, duals = [values[:, features]], [0.0] * len(features), []
    flattest = _kurtosis_minima(squares, left, rng)
    for ridge, rounds, handicap in FITS:
        stiffened = squares + ridge * squares.mean()
        shrinkage = squares / stiffened
        samples = left @ (shrinkage * left[rng.permutation(len(left))[:STARTS]]).T
        starts = np.hstack([left[:, :STARTS], values[:, features], samples, flattest])
        groups, left_out = discriminants(left, shrinkage, starts, rounds)
        scores.append(left_out)
        handicaps += [handicap] * starts.shape[1]
        duals.append(left @ (left.T @ groups / stiffened[:, None]))
    best, windows = _windows(np.hstack(scores), np.array(handicaps))
    if best < len(features):
        return np.eye(1, values.shape[1], features[best])[0], windows
    return np.hstack(duals)[:, best - len(features)] @ values, windows


def discriminants(
    left: Matrix, shrinkage: Vector, scores: Matrix, rounds: int
) -> tuple[Matrix, Matrix]:
    """Alternate between cutting each column of scores in two, and ridge regression on the cut.

    Returns the centred groups and each sample's leave-one-out score. Fitted scores would show a
    valley in any wide table.
    """
    count = len(left)
    leverage = (left**2 @ shrinkage + 1 / count)[:, None]
    for _ in range(rounds):
        groups = (scores > two_groups(scores)[0]).astype(float)
        groups -= groups.mean(axis=0)
        fitted = left @ (shrinkage[:, None] * (left.T @ groups))
        scores = (fitted - leverage * groups) / (1 - leverage) + groups / (count - 1)
    return groups, scores


def two_groups(scores: Matrix) -> tuple[Vector, Vector]:
    """Return each column's two-means threshold, and the share of its variance that it explains."""
    count = len(scores)
    ordered, sizes = np.sort(scores, axis=0), np.arange(1, count)[:, None]
    deviations = ordered - ordered.mean(axis=0)
    between = np.cumsum(deviations, axis=0)[:-1] ** 2 * (count / (sizes * (count - sizes)))
    between *= np.minimum(sizes, count - sizes) >= min(SMALLEST_GROUP, count // 2)
    cuts = between.argmax(axis=0), np.arange(scores.shape[1])
    return ordered[cuts], between[cuts] / ((deviations**2).sum(axis=0) + 1e-300)


def _kurtosis_minima(squares: Vector, left: Matrix, rng: np.random.Generator) -> Matrix:
    """Return the scores of a short pursuit, which reaches groups that refitting a cut misses."""
    count, axes = len(left), np.eye(len(squares))
    if count < PURSUED or len(squares) < 3:
        return left[:, :0]
    shares, spread = np.full(count, 1 / count), np.sqrt(squares / count)
    cloud = Cloud(left * count**0.5, spread, shares, axes, axes, float(spread @ spread))
    landscape = Landscape(cloud, "kurtosis", maximise=False)
    gammas, found = np.array([0.0 if plentiful(cloud) else RIDGE]), []
    for size in (1, 2):  # three groups are flat in a plane, but hardly so on a line
        search = Search(landscape, size, rng)
        (ends,) = search.descend(gammas, search.starts(gammas, PURSUITS), steps=STEPS * size)
        found.append(ends.frames[..., np.argsort(ends.heights)])
    angles = np.arange(6) * np.pi / 6
    return left @ np.hstack(
        [found[0][0, :, :3], found[1][..., 0].T @ [np.cos(angles), np.sin(angles)]]
    )


def _left_vectors(values: Matrix) -> tuple[Vector, Matrix]:
    """Return the squared singular values, descending, and the left singular vectors."""
    wide = values.shape[1] > len(values)
    squares, vectors = np.linalg.eigh(values @ values.T if wide else values.T @ values)
    real = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1]
    squares, vectors = squares[real], vectors[:, real]
    return squares, vectors if wide else values @ vectors / np.sqrt(squares)


def _windows(scores: Matrix, handicaps: Vector) -> tuple[int, Matrix]:
    """Return the column of scores (n, k) with the clearest valley, and its windows."""
    low, high = np.quantile(scores, [0.02, 0.98], axis=0)
    cell = (high - low) / (0.8 * CELLS)
    handicaps, cell = np.where(cell > 0, handicaps, 1e6), np.where(cell > 0, cell, 1)
    origin = low - 0.1 * CELLS * cell
    totals, gain = _smooth_totals((scores - origin) / cell)
    merit = LIKELIHOOD * gain * np.sqrt(len(scores)) - handicaps
    # (width, edge, column): the count in the window that ends, or that starts, at each edge.
    edges = np.arange(CELLS + 1)
    ending = totals - totals[np.maximum(edges - WIDTHS[:, None], 0)]
    starting = totals[np.minimum(edges + WIDTHS[:, None], CELLS)] - totals
    before = np.sqrt(np.maximum.accumulate(ending, axis=1) + ANSCOMBE)
    after = np.sqrt(np.maximum.accumulate(starting[:, ::-1], axis=1)[:, ::-1] + ANSCOMBE)
    options = []
    for width, valley in zip(WIDTHS, starting, strict=True):
        ratio = (WIDTHS / width).astype(np.float32)[:, None, None]
        floor = np.sqrt(ratio * valley[:-width] + ANSCOMBE)
        sides = (np.stack([before[:, :-width], after[:, width:]]) - floor) / np.sqrt(1 + ratio)
        depth = sides.max(axis=1).min(axis=0) + merit
        edge, column = np.unravel_index(depth.argmax(), depth.shape)
        left, right = sides[..., edge, column].argmax(axis=1)
        end = ending[left, : edge + 1, column].argmax()
        start = edge + width + starting[right, edge + width :, column].argmax()
        cells = [[end - WIDTHS[left], end], [edge, edge + width], [start, start + WIDTHS[right]]]
        options.append((depth.max(), int(column), cells))
    _, best, cells = max(options)
    return best, origin[best] + cell[best] * np.array(cells)


def _smooth_totals(places: Matrix) -> tuple[Matrix, Vector]:
    """Return smoothed counts up to each cell's edge, from scores (n, k) in units of cells.

    Also returns the log-likelihood, for each sample, that two groups gain over one.
    """
    count, columns = places.shape
    slots = (np.clip(places // 1, -1, CELLS).astype(int) + 1) * columns + np.arange(columns)
    counts = np.bincount(slots.ravel(), minlength=(CELLS + 2) * columns).reshape(-1, columns)
    blurred = gaussian_filter1d(counts[1:-1].astype(float), BLUR, axis=0, mode="constant")
    totals = np.vstack([np.zeros(columns), blurred.cumsum(axis=0)])

    cut, explained = two_groups(places)
    sides = np.stack([places <= cut, places > cut])
    sizes = np.maximum(sides.sum(axis=1, keepdims=True), 1)
    means = (sides * places).sum(axis=1, keepdims=True) / sizes
    squares = (sides * (places - means) ** 2).sum(axis=1, keepdims=True)
    sd = np.sqrt((squares + 3 * squares.sum(axis=0) / count) / (sizes + 2)) + 1e-6
    model = (sizes * ndtr((np.arange(CELLS + 1)[:, None] - means) / sd)).sum(axis=0)
    gain = -np.log(1.001 - explained) / 2 - entr(sizes / count).sum(axis=(0, 1))
    mixed = (count * totals + MODEL_SAMPLES * model) / (count + MODEL_SAMPLES)
    return mixed.astype(np.float32), gain
