"""The pursuit kernels against the formulas, written out here one sample at a time."""

import numpy as np
import pytest
import scipy.optimize
import scipy.spatial
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from workbench.kernels.pursuit.cloud import reduce
from workbench.kernels.pursuit.descent import descend
from workbench.kernels.pursuit.landscape import Landscape, orthonormal
from workbench.kernels.pursuit.pursue import pursue
from workbench.kernels.pursuit.quasi_power import quasi_power
from workbench.kernels.pursuit.search import Optima, distinct
from workbench.kernels.pursuit.stability import alignments, procrustes_map, settle
from workbench.kernels.pursuit.terms import Goal, Method

seeds = st.integers(0, 2**16)


def skewed(seed, samples=40, features=5):
    random = np.random.default_rng(seed)
    return random.gamma(3, size=(samples, features)) @ random.normal(size=(features, features))


def objective_by_formula(x, v, gamma, maximise):
    ridges = gamma * (x**2).sum(axis=1) / x.shape[1]
    a = np.linalg.inv(v.T @ (x.T @ x + maximise * ridges.sum() * np.eye(x.shape[1])) @ v)
    return len(x) * sum(
        (row @ v @ a @ v.T @ row + (not maximise) * ridge * np.trace(a)) ** 2
        for row, ridge in zip(x, ridges, strict=True)
    )


def recentered_by_formula(z):
    def distances(centre):
        d = z - centre
        return np.einsum("ia,ab,ib->i", d, np.linalg.inv(d.T @ d), d)

    root = scipy.optimize.fsolve(lambda m: distances(m) @ (z - m), np.zeros(z.shape[1]))
    return len(z) * (distances(z.shape[1] * root) ** 2).sum()


def random_frames(seed, count, rank, number=1):
    return orthonormal(np.random.default_rng(seed).normal(size=(count, rank, number)))


@given(seeds, st.integers(1, 3), st.sampled_from([0, 0.3]), st.booleans(), st.sampled_from([7, 60]))
def test_objective_is_the_published_formula(seed, count, gamma, maximise, samples):
    cloud, _ = reduce(skewed(seed, samples))
    landscape = Landscape(cloud, "kurtosis", maximise=maximise)
    assert landscape.uses_moments == (samples == 60)
    frames, gammas = random_frames(seed, count, cloud.rank), np.array([gamma], float)
    vectors = landscape.vectors(frames, gammas)[0]
    assert landscape.objective(landscape(frames, gammas)[0])[0] == pytest.approx(
        objective_by_formula(cloud.coordinates, vectors, gamma, maximise)
    )


@given(seeds, st.integers(1, 3))
def test_recentered_index_is_the_published_formula(seed, count):
    cloud, _ = reduce(skewed(seed))
    landscape, frames = (
        Landscape(cloud, "recentered", maximise=False),
        random_frames(seed, count, 5),
    )
    found = landscape.objective(landscape(frames, np.zeros(1))[0])[0]
    assert found == pytest.approx(recentered_by_formula(cloud.whitened @ frames[..., 0].T))


def test_skewness_index_is_scipys():
    cloud, _ = reduce(skewed(0))
    landscape, frames = Landscape(cloud, "skewness", maximise=True), random_frames(0, 1, 5)
    found = landscape.objective(landscape(frames, np.zeros(1))[0])[0]
    assert found == pytest.approx(scipy.stats.skew(cloud.whitened @ frames[0, :, 0]) ** 2)


@pytest.mark.parametrize("gamma", [0.0, 0.3])
@pytest.mark.parametrize(
    ("index", "count", "maximise", "samples"),
    [
        *[("kurtosis", 2, maximise, samples) for maximise in (False, True) for samples in (7, 60)],
        *[("recentered", count, maximise, 40) for count in (1, 3) for maximise in (False, True)],
        ("skewness", 1, True, 40),
    ],
)
def test_gradient_matches_finite_differences(index, count, maximise, samples, gamma):
    weights = np.random.default_rng(0).uniform(0.5, 2, samples)
    landscape = Landscape(reduce(skewed(1, samples), weights)[0], index, maximise=maximise)
    frames, nudge, gammas = (
        random_frames(2, count, 5),
        random_frames(3, count, 5),
        np.full(1, gamma),
    )
    up, down = (landscape(orthonormal(frames + h * nudge), gammas)[0][0] for h in (1e-6, -1e-6))
    slope = (landscape(frames, gammas)[1] * nudge).sum()
    assert slope == pytest.approx((up - down) / 2e-6, rel=1e-5, abs=1e-8)


def test_a_whole_weight_is_a_repeated_sample():
    values, counts = skewed(4), np.random.default_rng(4).integers(1, 4, 40)
    weighted, repeated = (
        pursue(cloud, [Goal(2, False, 0.2)], Method(), np.random.default_rng(0))[0].view
        for cloud, _ in (reduce(values, counts * 1.0), reduce(np.repeat(values, counts, axis=0)))
    )
    np.testing.assert_allclose(weighted.objective, repeated.objective)
    np.testing.assert_allclose(weighted.loadings, repeated.loadings, atol=1e-5)


@pytest.mark.parametrize("maximise", [False, True])
@pytest.mark.parametrize("gamma", [0.0, 0.2])
def test_descent_stays_where_the_published_iteration_ends(gamma, maximise):
    cloud, _ = reduce(skewed(5))
    start = np.random.default_rng(0).normal(size=(5, 2))
    vectors, converged = quasi_power(cloud, start, gamma, maximise=maximise, shifted=True)
    landscape, gammas = Landscape(cloud, "kurtosis", maximise=maximise), np.full(1, gamma)
    _, heights, _ = descend(landscape, landscape.frames(vectors[None], gammas), gammas)
    assert converged
    assert landscape.objective(heights)[0] == pytest.approx(
        objective_by_formula(cloud.coordinates, vectors, gamma, maximise), rel=1e-9
    )


@given(seeds, st.booleans())
def test_search_beats_a_fine_grid_of_directions(seed, maximise):
    cloud, _ = reduce(skewed(seed, features=2))
    angles = np.linspace(0, np.pi, 2000)
    grid = scipy.stats.kurtosis(cloud.whitened @ [np.cos(angles), np.sin(angles)], fisher=False)
    (outcome,) = pursue(cloud, [Goal(1, maximise, 0)], Method(), np.random.default_rng(0))
    assert outcome.view.objective[0] == pytest.approx(grid.max() if maximise else grid.min(), 1e-4)


def test_distinct_merges_turned_twins_but_not_mere_ties():
    plane, other = np.eye(4)[:2], np.eye(4)[2:]
    frames = np.stack([plane, other, -plane[::-1], other], axis=-1)
    merged = distinct(Optima(frames, np.array([1, 1, 1, 0.5]), np.ones(4, bool), np.arange(1, 5)))
    assert merged.heights.tolist() == [0.5, 1, 1]
    assert merged.hits.tolist() == [4, 4, 2]


@pytest.mark.parametrize("features", [5, 60])
@pytest.mark.parametrize("worst", [1, 0.5, 1e-9])
def test_a_null_draw_keeps_the_singular_values(features, worst):
    cloud, _ = reduce(skewed(6, features=features))
    drawn = cloud.redrawn(np.random.default_rng(0), np.geomspace(1, worst, 40)).coordinates
    np.testing.assert_allclose(drawn.mean(axis=0), 0, atol=1e-10)
    np.testing.assert_allclose(np.linalg.svdvals(drawn), np.linalg.svdvals(cloud.coordinates))


@given(seeds)
def test_procrustes_map_is_scipys_disparity(seed):
    scores = np.random.default_rng(seed).normal(size=(3, 12, 2))
    scores -= scores.mean(axis=1, keepdims=True)
    assert procrustes_map(scores)[0, 2] == pytest.approx(scipy.spatial.procrustes(*scores[::2])[2])


def test_alignment_undoes_turns_and_flips():
    view = np.random.default_rng(0).normal(size=(12, 3))
    turned = view @ scipy.stats.ortho_group.rvs(3, 5, random_state=0)
    np.testing.assert_allclose(turned @ alignments(turned, 2), np.tile(turned[2], (5, 1, 1)))


def test_the_first_stable_level_wins_over_the_flattest():
    position = np.array([0, 1, 1.004, 1.008, 2, 2, 2, 2, 2])
    assert settle(abs(position[:, None] - position), first=1) == (1, True)
    drifting = np.array([0, 1, 2, 2.1, 2.2, 3])
    assert settle(abs(position[:, None] - position), first=1, ahead=4) == (4, True)
    assert settle(abs(drifting[:, None] - drifting), first=1) == (2, False)


def test_a_start_that_meets_a_cliff_stops_and_says_so():
    class Cliff(Landscape):
        def __call__(self, frames, gammas):
            heights, slopes = super().__call__(frames, gammas)
            return heights + 10 * (heights < edge), slopes

    cloud, frames, gammas = reduce(skewed(7))[0], random_frames(0, 1, 5), np.zeros(1)
    smooth = Landscape(cloud, "kurtosis", maximise=False)
    edge, reports = (smooth(frames, gammas)[0] + descend(smooth, frames, gammas)[1]) / 2, []
    cliff = Cliff(cloud, "kurtosis", maximise=False)
    _, heights, converged = descend(cliff, frames, gammas, report=lambda: reports.append(1))
    assert heights == pytest.approx(edge) and not converged and len(reports) < 1000


def test_moments_built_in_single_precision_keep_six_digits(monkeypatch):
    monkeypatch.setattr("workbench.kernels.pursuit.landscape.MOST_EXACT_PRODUCTS", 0)
    cloud, _ = reduce(skewed(0, 3000))
    landscape = Landscape(cloud, "kurtosis", maximise=False)
    frames, gammas = random_frames(0, 2, cloud.rank), np.array([0.3])
    exact = objective_by_formula(
        cloud.coordinates, landscape.vectors(frames, gammas)[0], 0.3, False
    )
    assert landscape.objective(landscape(frames, gammas)[0])[0] == pytest.approx(exact, rel=1e-6)
