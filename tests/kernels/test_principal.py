"""The leading axes equal the SVD's, whichever route finds them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.kernels import principal


def table(singular, shape, noise, seed):
    rng = np.random.default_rng(seed)
    left, right = (np.linalg.qr(rng.standard_normal((n, len(singular))))[0] for n in shape)
    return left * singular @ right.T + noise * rng.standard_normal(shape) / np.sqrt(max(shape))


@settings(max_examples=20)
@given(
    singular=st.lists(st.sampled_from([100.0, 99.0, 20, 3, 0.1, 1e-5]), min_size=1, max_size=6),
    shape=st.sampled_from([(260, 300), (400, 250)]),
    noise=st.sampled_from([0, 1e-6, 0.01, 1]),
    count=st.integers(1, 5),
    seed=st.integers(0, 9),
)
def test_the_axes_are_those_of_the_svd(singular, shape, noise, count, seed):
    values = table(singular, shape, noise, seed)
    found, axes = principal.principal_axes(values, count)
    expected = np.linalg.svd(values, compute_uv=False)
    assert len(found) == min(count, len(expected) if noise else len(singular))
    np.testing.assert_allclose(found, expected[: len(found)], rtol=1e-7)
    np.testing.assert_allclose(axes.T @ axes, np.eye(len(found)), atol=1e-7)
    images = values.T @ (values @ axes)
    np.testing.assert_allclose(images, axes * found**2, atol=1e-10 * expected[0] ** 2)


@pytest.mark.parametrize(("count", "unit"), [(1, 1), (2, 1e-90), (4, 1e90)])
def test_clear_components_need_no_gram_matrix_even_if_they_are_equal(monkeypatch, count, unit):
    monkeypatch.delattr(principal, "_largest")
    found, _ = principal.principal_axes(unit * table([9, 9, 9, 2], (400, 500), 1e-3, 0), count)
    np.testing.assert_allclose(found / unit, [9, 9, 9, 2][:count], rtol=1e-3)


@pytest.mark.parametrize("rank", [0, 2, 6])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_tall_table_gives_the_same_components_in_blocks(monkeypatch, rank, weighted):
    values = 1e6 + table([900, 500, 300, 90, 70, 50][:rank], (40_000, 6), 0, 0)
    weights = np.random.default_rng(0).uniform(0, 2, len(values)) if weighted else None
    found = principal.principal_components(values, 3, weights)
    monkeypatch.setattr(principal, "TALL_ROWS", np.inf)
    assert len(found[0]) == min(rank, 3)
    for one, other in zip(found, principal.principal_components(values, 3, weights), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-9)
