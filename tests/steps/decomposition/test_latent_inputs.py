"""The faults that other programs have shipped, tried on ICA and the factor models."""

from functools import partial

import numpy as np
import pytest
import xarray as xr
from threadpoolctl import threadpool_limits

import workbench as wb

ICA = {
    "jade": wb.ica,
    "fastica": partial(wb.ica, method="fastica"),
    "oriented": partial(wb.oriented_ica, groups="group", permutations=9),
}
FACTORS = {
    "ppca": wb.ppca,
    "ml": wb.factor_analysis,
    "uls": partial(wb.factor_analysis, method="uls", scores="bartlett"),
    "gls": partial(wb.factor_analysis, method="gls", rotation="varimax"),
}
METHODS = ICA | FACTORS
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def table(rows=60, columns=24, rank=3, noise=20):
    rng = np.random.default_rng(0)
    clean = rng.normal(size=(rows, rank)) @ rng.exponential(size=(rank, columns)) ** 2 * 100
    return np.round(clean + noise * rng.normal(size=clean.shape)) if noise else clean


def data(values, **options):
    return wb.dataset(values, **{"group": np.arange(len(values)) % 3, **options})


def assert_same_view(first, second, tolerance=1e-4):
    first, second = (np.asarray(s) - np.asarray(s).mean(axis=0) for s in (first, second))
    np.testing.assert_allclose(first / first.std(), second / second.std(), atol=tolerance)


@every_method
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 1e-9,
        lambda x: x * 1e9,
        lambda x: x + 1e8,
        lambda x: x.astype(np.int32),
        lambda x: x.astype(np.float32),
    ],
    ids=["tiny", "huge", "offset", "integer", "float32"],
)
def test_units_offsets_and_types_leave_the_view_alone(method, change):
    assert_same_view(method(data(table()), 3)["scores"], method(data(change(table())), 3)["scores"])


@every_method
def test_order_and_threads_leave_the_view_alone(method):
    ds, rng = data(table()), np.random.default_rng(1)
    with threadpool_limits(2):
        shuffled = method(ds.isel(sample=rng.permutation(60), feature=rng.permutation(24)), 3)
    assert_same_view(method(ds, 3)["scores"], shuffled["scores"].sortby("sample"))


@every_method
@pytest.mark.parametrize("extra", [np.full(60, 0.1), table()[:, 0]], ids=["constant", "duplicate"])
def test_a_redundant_column_gives_a_finite_result(method, extra):
    result = method(data(np.column_stack([table(), extra]), sd=20), 3)
    for name in ("scores", "scores_cov", "loadings", "projection", "explained"):
        assert np.isfinite(result[name]).all()


@pytest.mark.parametrize("method", FACTORS.values(), ids=FACTORS)
def test_a_constant_column_leaves_a_factor_model_alone(method):
    wider = np.column_stack([table(), np.full(60, 0.1)])
    assert_same_view(method(data(table()), 3)["scores"], method(data(wider), 3)["scores"])


@every_method
def test_rank_deficient_data_stays_bounded_and_states_its_rank(method):
    ds = data(table(noise=0) + 1e4)
    scores = method(ds, 3)["scores"]
    assert np.abs(scores).max() < 10 * np.abs(table()).max()
    assert np.linalg.cond(scores) < 100
    with pytest.raises(ValueError, match="largest possible is 3"):
        method(ds, 4)


@every_method
def test_one_component_and_explained_shares(method):
    assert method(data(table()), 1)["scores"].shape == (60, 1)
    assert 0.1 < method(data(table(rank=8)), 2)["explained"].sum() < 0.9


@pytest.mark.parametrize("name", [name for name in METHODS if name != "gls"])
def test_more_features_than_samples(name):
    assert np.isfinite(METHODS[name](data(table(12, 300)), 3)["scores"]).all()


@pytest.mark.filterwarnings("ignore:1 features determine")
@pytest.mark.parametrize("method", FACTORS.values(), ids=FACTORS)
def test_a_factor_model_takes_one_feature(method):
    assert_same_view(method(data(table(columns=1)), 1)["scores"], table(columns=1))


@pytest.mark.parametrize("method", [*METHODS.values(), wb.ica_scan], ids=[*METHODS, "scan"])
def test_a_missing_cell_points_to_impute(method):
    sd = np.ones((60, 24))
    sd[4, 5] = np.nan
    with pytest.raises(ValueError, match=r'sample "4".*wb\.impute'):
        method(data(table(), sd=sd), 2)


@every_method
def test_the_input_is_kept_and_the_result_saves(method, tmp_path):
    ds = data(table(), sd=20)
    before = ds.copy(deep=True)
    result = method(ds, 2)
    xr.testing.assert_identical(ds, before)
    wb.save(result, tmp_path / "result.nc")
    xr.testing.assert_identical(wb.load(tmp_path / "result.nc"), result)


@every_method
def test_new_samples_are_projected_like_the_old(method):
    result = method(data(table()), 3)
    placed = wb.project(result, wb.dataset(table()[:5]))
    np.testing.assert_allclose(placed["scores"], result["scores"][:5], atol=1e-8)


@pytest.mark.parametrize(
    ("call", "choices"),
    [
        (partial(wb.ica, method="JAID"), '"jade", "fastica"'),
        (partial(wb.ica_scan, split="halves"), '"random", "blocks"'),
        (partial(wb.oriented_ica, groups="grup"), '"group"'),
        (partial(wb.factor_analysis, method="mle"), '"ml", "uls", "gls"'),
        (partial(wb.factor_analysis, scores="thomson"), '"regression", "bartlett"'),
        (partial(wb.factor_analysis, rotation="promax"), '"varimax"'),
    ],
)
def test_a_misspelt_option_lists_the_choices(call, choices):
    with pytest.raises(ValueError, match=choices):
        call(data(table()), 2)
