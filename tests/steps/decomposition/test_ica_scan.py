import numpy as np
import pytest
import xarray as xr
from joblib import parallel_config

import workbench as wb


@pytest.mark.parametrize("split", ["random", "blocks"])
@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_true_number_is_suggested(split, count):
    scan = wb.ica_scan(wb.simulate.mixtures(n_sources=count), 8, split=split, repeats=3)
    assert scan["suggested"] == count
    typical = scan["durbin_watson"].median("sample")
    assert typical.sel(n_components=count) == pytest.approx(2, abs=0.1)
    assert (typical[: count - 1] < 1.5).all()


def test_agreement_is_that_of_separate_fits():
    ds = wb.simulate.mixtures(noise=0.1)
    halves = [wb.ica(ds.isel(sample=part), 3)["loadings"] for part in (slice(20), slice(20, 40))]
    expected = np.abs(np.corrcoef(halves[0].T, halves[1].T)[:3, 3:]).max(axis=1).min()
    assert wb.ica_scan(ds, [3], split="blocks")["agreement"].item() == pytest.approx(expected)


def test_the_parts_of_an_mlpca_estimate_do_not_agree_on_its_noise():
    estimate = wb.mlpca(wb.simulate.mixtures(n_features=100), 6)
    assert wb.ica_scan(estimate, repeats=3)["suggested"] == 3


def test_noise_has_no_sources():
    scan = wb.ica_scan(wb.dataset(np.random.default_rng(0).normal(size=(40, 200))), 4, repeats=3)
    assert scan["suggested"] == 0
    assert "No number" in scan["suggested"].attrs["comment"]


def test_the_scan_stops_at_the_rank():
    ds = wb.simulate.mixtures(noise=0)
    scan = wb.ica_scan(ds, repeats=2)
    assert scan["n_components"].values.tolist() == [1, 2, 3]
    assert scan["suggested"] == 3
    with pytest.raises(ValueError, match="largest possible is 3"):
        wb.ica_scan(ds, range(1, 5))


def test_order_and_workers_change_nothing():
    ds, rng = wb.simulate.mixtures(n_features=100), np.random.default_rng(0)
    shuffled = ds.isel(sample=rng.permutation(40), feature=rng.permutation(100))
    with parallel_config(backend="threading", n_jobs=2):
        other = wb.ica_scan(shuffled, 3, repeats=3)
    xr.testing.assert_allclose(other.sortby("sample"), wb.ica_scan(ds, 3, repeats=3))


def test_named_features_have_no_durbin_watson(tmp_path):
    values = wb.simulate.mixtures(n_features=30)["value"].values
    scan = wb.ica_scan(wb.dataset(values, features=[f"v{i}" for i in range(30)]), 3, blocks=3)
    assert "durbin_watson" not in scan
    assert scan.sizes["comparison"] == 30
    wb.save(scan, tmp_path / "scan.nc")
    xr.testing.assert_identical(wb.load(tmp_path / "scan.nc"), scan)
