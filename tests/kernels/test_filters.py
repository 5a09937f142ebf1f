"""The inverses of filters, against dense pseudo-inverses."""

import numpy as np
import pytest
import scipy.signal
import scipy.sparse
from numpy.testing import assert_allclose

from workbench.data.uncertainty.low_rank import SparsePlusLowRank
from workbench.kernels.mlpca import filters

WIDTH = 50
RNG = np.random.default_rng(0)
LINES = np.linalg.qr(np.vander(np.linspace(-1, 1, WIDTH), 3))[0]
DETREND = SparsePlusLowRank.identity_plus(-LINES, LINES)
DRIFTS = SparsePlusLowRank.identity_plus(*RNG.normal(0, 2, (2, WIDTH, 4)))
SMOOTH, SLOPE = (
    scipy.sparse.csr_array(scipy.signal.savgol_filter(np.eye(WIDTH), 7, 2, deriv=d, axis=0))
    for d in (0, 1)
)
FILTERS = {
    "smooth": SMOOTH,
    "dense": SLOPE.toarray(),
    "drifts": DRIFTS,
    "detrend": DETREND,
    "detrend twice": DETREND @ DETREND,
    "drifts, detrend": DETREND @ DRIFTS,
    "drifts, smooth": SMOOTH @ DRIFTS,
    "smooth, detrend": DETREND @ SMOOTH,
    "detrend, slope": SLOPE @ DETREND,
    "drifts, smooth, thinned": (SMOOTH @ DRIFTS)[::3],
    "detrend, select": DETREND[5:30],
}
each_filter = pytest.mark.parametrize("matrix", FILTERS.values(), ids=FILTERS)


def dense(matrix):
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


@each_filter
def test_the_inverse_is_the_pseudo_inverse(matrix):
    inverse, whole = filters.inverse_of(matrix, 99), dense(matrix)
    expected, (outputs, inputs) = np.linalg.pinv(whole, 1e-9), map(np.eye, whole.shape)
    close = {"atol": 1e-6 * np.abs(expected).max()}
    assert_allclose(inverse.inputs(outputs), expected.T, **close)
    assert_allclose(inverse.transposed(inputs), expected, **close)
    assert_allclose(inverse.silent @ inverse.silent.T, outputs - whole @ expected, atol=1e-6)
    assert_allclose(inverse.lost() @ inverse.lost().T, inputs - expected @ whole, atol=1e-6)


@each_filter
def test_the_ridged_inverse_whitens(matrix):
    whole, ridge = dense(matrix), np.linspace(0.1, 1, matrix.shape[0])
    whitened = filters.ridged_inverse(matrix, ridge).inputs(np.eye(len(whole)))
    expected = np.linalg.inv(whole @ whole.T + np.diag(ridge))
    assert_allclose(whitened @ whitened.T, expected, atol=1e-7)


@each_filter
def test_dropping_inputs_keeps_the_covariance(matrix):
    sd = np.linspace(1, 3, WIDTH)
    kept, kept_sd = filters.without_unused_inputs(matrix[:9], sd[None])
    before, after = dense(matrix[:9]) * sd, dense(kept) * kept_sd
    assert after.shape[1] < 35
    assert_allclose(after @ after.T, before @ before.T, atol=1e-8)


def test_thinning_is_told_from_selecting_a_range():
    assert filters.is_nearly_square(DETREND[5:30]) and not filters.is_nearly_square(SMOOTH[::3])
