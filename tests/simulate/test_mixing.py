import numpy as np
import pytest
import xarray as xr

import workbench as wb


@pytest.mark.parametrize("layout", ["table", "image", "eem"])
def test_the_values_are_the_truth_plus_the_stated_noise(layout):
    ds = wb.simulate.mixtures(layout, n_sources=4, noise=0.05, seed=3)
    errors = ds["value"] - xr.dot(ds["true_proportions"], ds["true_sources"], dim="source")
    assert float((errors / ds["value_sd"]).std()) == pytest.approx(1, abs=0.02)
    assert ds["true_sources"].min() >= 0
    assert ds["true_proportions"].min() >= 0
    np.testing.assert_allclose(ds["true_proportions"].sum("source"), 1)
    xr.testing.assert_identical(ds, wb.simulate.mixtures(layout, n_sources=4, noise=0.05, seed=3))


def test_the_amino_acids_resemble_measured_ones(test_data):
    # The first three samples of Bro's data are pure tryptophan, tyrosine and phenylalanine.
    measured = xr.load_dataset(test_data / "reference/amino_eem.nc")["intensity"][:3]
    measured, simulated = xr.align(measured, wb.simulate.amino_acids()["true_sources"])
    correlation = xr.corr(measured, simulated, dim=["emission", "excitation"])
    assert (np.diag(correlation) > 0.95).all()


def test_bad_options_are_named():
    with pytest.raises(ValueError, match='"table", "image", "eem"'):
        wb.simulate.mixtures("cube")
    with pytest.raises(ValueError, match="noise"):
        wb.simulate.mixtures(noise=-1)
