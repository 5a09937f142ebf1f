import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

AXIS = np.arange(400.0, 448, 2)


def spectra(count=3, seed=0):
    rng = np.random.default_rng(seed)
    values = (1 + rng.random((count, 2))) @ rng.random((2, len(AXIS)))
    sd = rng.uniform(0.01, 0.03, values.shape)
    return wb.dataset(values + sd * rng.normal(size=sd.shape), sd=sd, features=AXIS)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000))
def test_interpolation_is_numpys_in_any_order_of_either_axis(seed):
    rng, ds = np.random.default_rng(seed), spectra()
    wanted = np.append(rng.uniform(390, 460, 9), 420)
    found = wb.resample(ds.isel(feature=rng.permutation(len(AXIS))), wanted)
    expected = [np.interp(wanted, AXIS, row, np.nan, np.nan) for row in ds["value"].values]
    assert_allclose(found["value"], expected)


def test_bins_are_block_means_with_independent_errors():
    ds = spectra()
    binned = wb.resample(ds, AXIS[1::3], method="bin")
    assert_allclose(binned["value"], ds["value"].values.reshape(3, -1, 3).mean(axis=2))
    variances = (ds["value_sd"].values ** 2).reshape(3, -1, 3).sum(axis=2) / 9
    assert_allclose(wb.covariance(binned), variances[:, None] * np.eye(8))


def test_bins_keep_the_total_and_shift_no_line():
    ds = spectra()
    assert_allclose(
        wb.resample(ds, 4, method="sum")["value"].sum("feature"), ds["value"].sum("feature")
    )
    line = wb.resample(wb.dataset([AXIS], features=AXIS), 4, method="bin")
    assert_allclose(line["value"][0, 1:-2], line["feature"][1:-2])


@pytest.mark.parametrize(("axis", "method"), [(1.5, "interpolate"), (4, "bin"), (6, "sum")])
def test_the_errors_are_those_of_repeated_measurement(axis, method):
    ds = spectra(1)
    noise = ds["value_sd"].values * np.random.default_rng(1).normal(size=(20_000, len(AXIS)))
    repeats = wb.dataset(ds["value"].values + noise, features=AXIS)
    seen, stated = (wb.resample(wb.normalize(each), axis, method=method) for each in (repeats, ds))
    expected = np.cov(seen["value"].values.T)
    assert_allclose(wb.covariance(stated)[0], expected, atol=0.04 * expected.max())


def test_cut_ranges_and_missing_cells_are_not_filled():
    ds = spectra()
    ds = ds.where((ds["feature"] < 410) | (ds["feature"] > 430))
    ds = ds.where((ds["sample"] != 1) & ((ds["sample"] != 2) | (ds["feature"] != 402)))
    found = wb.resample(ds, [400, 401, 420, 441])["value"]
    assert_array_equal(found.notnull(), [[1, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 1]])
    kept = np.r_[400:410:4, 436:448:4]
    binned = wb.resample(wb.dataset([AXIS], features=AXIS), kept, method="bin")
    assert_allclose(binned["value"][0, 1:], kept[1:])


@pytest.mark.parametrize(("axis", "method"), [(1.5, "interpolate"), (4, "bin"), (5, "bin")])
def test_later_steps_weigh_by_the_new_errors(axis, method):
    ds = spectra(40)
    model = wb.mlpca(wb.resample(ds, axis, method=method), 2)
    assert 0.75 < model["chi2"] / model["dof"] < 1.25
    view = wb.pca(model)
    assert_allclose(wb.project(view, ds)["scores"], view["scores"], atol=1e-5)


def test_a_noise_model_of_the_old_features_is_not_laid_on_the_new():
    ds = wb.with_errors(spectra(30), proportional=0.01).isel(feature=slice(3, None))
    binned = wb.resample(ds, AXIS[4::3], method="bin")
    bare = wb.dataset(binned["value"].values, sd=binned["value_sd"].values)
    assert_allclose(wb.mlpca(binned, 2)["chi2"], wb.mlpca(bare, 2)["chi2"])


@pytest.mark.parametrize(
    ("axis", "cause"),
    [([1, 2], "same units"), ([400, 400], "different"), (0, "positive"), (1e-9, "coarser")],
)
def test_a_bad_axis(axis, cause):
    with pytest.raises(ValueError, match=cause):
        wb.resample(spectra(), axis)


def test_named_features_have_no_axis():
    with pytest.raises(ValueError, match=r'numeric axis.*"Fe"'):
        wb.resample(wb.dataset([[1, 2]], features=["Fe", "Cu"]), 1)
