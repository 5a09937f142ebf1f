import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb
from workbench.views.error_structure import error_structure

RNG = np.random.default_rng(0)
X = np.exp(RNG.normal(size=(30, 6)))
ROWS, COLUMNS = RNG.uniform(1, 9, (30, 1)), RNG.uniform(1, 9, (1, 6))
COV = 0.3 * np.eye(6) + 0.7


@pytest.mark.parametrize(
    ("errors", "kind", "words"),
    [
        ({"sd": 0.1}, "equal", "about equal"),
        ({"sd": COLUMNS}, "feature", "differ by feature"),
        ({"sd": ROWS}, "sample", "differ by sample"),
        ({"sd": ROWS * COLUMNS}, "product", "factor for each sample"),
        ({"sd": 0.05 * X}, "cell", "in proportion to the signal"),
        ({"sd": np.sqrt(X)}, "cell", "as in counting"),
        ({"cov": COV}, "shared", "typically 0.70"),
        ({"cov": ROWS[:, :, None] * COV}, "own", "differently in each sample"),
        ({"cov": np.kron(np.eye(30) + 1, COV).reshape(30, 6, 30, 6)}, "coupled", "between samples"),
    ],
)
def test_each_structure_is_named(errors, kind, words):
    found = error_structure(wb.dataset(X, **errors))
    assert found.kind == kind
    assert words in found.description


def test_the_verdict_foretells_what_mlpca_does():
    truth = RNG.normal(size=(200, 2)) @ RNG.normal(size=(2, 8))
    shape = np.exp(1.5 * RNG.normal(size=truth.shape))
    for level, words, changes in ((1e-3, "little", False), (0.5, "is likely to", True)):
        ds = wb.dataset(truth + level * shape * RNG.normal(size=truth.shape), sd=level * shape)
        plain, weighted = (wb.pca(data)["loadings"].values for data in (ds, wb.mlpca(ds, 2)))
        assert words in error_structure(ds).verdict
        assert (np.linalg.svd(plain.T @ weighted)[1].min() < 0.95) == changes
    assert "same picture" in error_structure(wb.dataset(X, sd=5)).verdict
    assert "unlikely" in error_structure(wb.dataset(X, sd=1e-3 * X)).verdict


def test_correlation_and_trend():
    assert_allclose(error_structure(wb.dataset(X, cov=ROWS[:, :, None] * COV)).correlation, COV)
    signals, medians = error_structure(wb.dataset(X, sd=0.05 * X)).trend
    assert_allclose(medians, 0.05 * signals)


def test_large_tables_are_thinned():
    values = RNG.normal(size=(1_500, 400))
    found = error_structure(wb.snv(wb.dataset(values, sd=0.1)))
    assert found.cells["value"].size <= 100_000
    assert found.correlation.shape == (200, 200)


def test_unknown_errors_are_refused():
    with pytest.raises(ValueError, match="errors_from_replicates"):
        error_structure(wb.dataset(X))
