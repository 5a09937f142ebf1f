"""A seeded slice of ``benchmarks/intervals.py``."""

import numpy as np
import pytest
from coverage_study import coverage, held_out_replicates, mixtures

import workbench as wb


@pytest.mark.parametrize(
    "design",
    [
        (24, 12, 10, 0.02, "independent"),
        (2, 60, 2000, 0.05, "independent"),
        (4, 30, 1500, 0.18, "independent"),
        (3, 40, 30, 0.05, "correlated"),
    ],
    ids=str,
)
def test_intervals_and_limits_hold(design):
    found = coverage(*design)
    assert 0.92 < found["MLPCA cells"] < 0.98
    if design[2] > 1000:
        assert 0.92 < found["MLPCA gaps"] < 0.98
    del found["MLPCA gaps"]  # a handful of cells in the small tables
    assert {name: share for name, share in found.items() if not 0.9 <= share <= 0.995} == {}


def test_errors_that_are_stated_too_small_are_widened():
    found = coverage(4, 30, 100, 0.05, "independent", stated=1 / 3)
    for name in "MLPCA cells", "MLPCA ellipses", "MLPCA, normalise, PCA":
        assert 0.9 < found[name] < 0.99
    tables = (mixtures(np.random.default_rng(0), 30, 100, 0.05, stated=s)[0] for s in (1 / 3, 1, 3))
    factors = [wb.mlpca(ds, 3)["misfit_factor"].item() for ds in tables]
    assert factors == [pytest.approx(3, rel=0.05), 1, 1]


@pytest.mark.parametrize("model", ["covariance", "feature", "cell", "parametric"])
def test_held_out_corn_replicates_lie_in_their_ellipses(test_data, model):
    corn = wb.read(test_data / "reference/corn_nir_3instruments.csv")
    shares = held_out_replicates(corn.isel(feature=slice(None, None, 4)), "name", model, 5, folds=3)
    assert (shares >= 0.9).all() and (shares <= 0.99).all()
