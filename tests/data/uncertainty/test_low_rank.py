"""Errors with a sparse-plus-low-rank root, against the same errors as dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from tables import assert_close

from workbench.data.uncertainty import error_variables
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, RankOne, Shared
from workbench.data.uncertainty.low_rank import SparsePlusLowRank
from workbench.data.uncertainty.replacing import with_independent_cells

SAMPLES = 4
KINDS = ["low rank", "banded", "dense", "by feature", "by sample", "by cell", "rank one", "select"]


def factor_and_matrices(kind, width, rng):
    """Return a factor of a Jacobian, and the same as (n or 1, p, p) matrices."""
    banded = scipy.sparse.diags_array([0.5, 1, -0.3], offsets=[-1, 0, 2], shape=(width, width))
    if kind == "low rank":
        left, right = rng.normal(size=(2, width, 2)) / width**0.5
        matrix = SparsePlusLowRank(banded.tocsr(), left, right)
        return Shared(matrix), banded.toarray() + left @ right.T
    if kind in ("banded", "dense"):
        return Shared(banded.tocsr() if kind == "banded" else banded.toarray()), banded.toarray()
    if kind == "rank one":
        u, v = rng.normal(size=(2, SAMPLES, width)) / width**0.5
        return RankOne(u, v), np.eye(width) + u[:, :, None] * v[:, None]
    shape = {"by feature": (1, width), "by sample": (SAMPLES, 1), "by cell": (SAMPLES, width)}
    scale = rng.uniform(0.5, 2, shape[kind])
    return Diagonal(scale), scale[:, :, None] * np.eye(width)


@given(
    first=st.sampled_from(["by feature", "by sample", "by cell"]),
    before=st.lists(st.sampled_from(KINDS), max_size=2),
    after=st.lists(st.sampled_from(KINDS), max_size=3),
    width=st.sampled_from([12, 110]),
)
def test_any_chain_gives_the_dense_covariance(first, before, after, width):
    rng = np.random.default_rng(0)
    errors, dense = (
        Errors.from_sd(np.ones((SAMPLES, width))),
        np.tile(np.eye(width), (SAMPLES, 1, 1)),
    )
    for kind in [first, *before, "low rank", *after]:
        if kind == "select":
            kept = rng.permutation(errors.shape[1])[1:]
            errors, dense = errors.take(features=kept), dense[:, kept][:, :, kept]
            continue
        factor, matrices = factor_and_matrices(kind, errors.shape[1], rng)
        errors, dense = errors.propagate([factor]), matrices @ dense @ matrices.mT
    columns = rng.normal(size=(errors.shape[1], 3))
    for each in (
        errors,
        error_variables.from_variables(error_variables.to_variables(errors), errors.sd),
    ):
        assert_close(each.dense(), dense)
        assert_close(each.sd**2, np.diagonal(dense, axis1=1, axis2=2))
        assert_close(each.project(columns), columns.T @ dense @ columns)
        assert_close(each.mean_times(columns), dense.mean(axis=0) @ columns)


@pytest.fixture
def drifting():
    rng = np.random.default_rng(0)
    factor = factor_and_matrices("low rank", 30, rng)[0]
    return Errors.from_sd(rng.uniform(1, 2, (SAMPLES, 30))).propagate([factor])


def test_an_imputed_cell_leaves_the_others_as_they_were(drifting):
    cells, expected = np.zeros(drifting.shape, bool), drifting.dense()
    cells[1, 7], expected[1, 7], expected[1, :, 7], expected[1, 7, 7] = True, 0, 0, 9
    assert_close(with_independent_cells(drifting, cells, np.array([3.0])).dense(), expected)


@pytest.mark.parametrize("gain", [0, 0.2])
def test_a_rescaling_can_be_taken_at_other_values(drifting, gain):
    values, shift = np.random.default_rng(1).uniform(1, 2, (2, *drifting.shape))
    size, gradient, before = values.sum(axis=1, keepdims=True), np.ones((1, 30)), drifting.dense()
    if gain:  # which any rescaling removes
        drifting = replace(drifting, basis=gain * values[:, :, None], core=np.ones((SAMPLES, 1, 1)))
    errors = drifting.propagate(
        [RankOne.rescaling(values / size, size, gradient), Diagonal(1 / size)], values
    )
    errors = error_variables.from_variables(error_variables.to_variables(errors), errors.sd)
    jacobians = (np.eye(30) - (values / size + shift)[:, :, None] * gradient) / size[:, :, None]
    assert_close(errors.rescaled_at(shift).dense(), jacobians @ before @ jacobians.mT)


def test_the_mean_includes_the_common_part(drifting):
    both = replace(drifting, common=Errors.from_sd(np.full(drifting.shape, 2.0)))
    assert_close(both.mean_times(np.eye(30)), drifting.dense().mean(axis=0) + 4 * np.eye(30))
