"""The faults that peers have shipped, on pursuit, its traces and its test."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import workbench as wb
from workbench.kernels.pursuit import descent

TALL = np.round(wb.simulate.hidden_clusters(3, n_features=5)["value"].values * 1000)
WIDE = np.round(wb.simulate.few_samples(3, n_features=40)["value"].values * 1000)
METHODS = {
    "joint": wb.projection_pursuit,
    "stepwise": lambda ds, n=2: wb.projection_pursuit(
        ds, n, mode="stepwise", gamma="stable", starts=200
    ),
    "outliers": lambda ds, n=2: wb.projection_pursuit(ds, n, seek="outliers"),
    "ridge": lambda ds, n=2: wb.ridge_trace(ds, n, gammas=[0.2, 0.3, 0.4]),
    "compression": lambda ds, n=2: wb.compression_trace(ds, n, compress=[n, 2 * n - 1]),
    "tested": lambda ds, n=2: wb.significance(
        wb.projection_pursuit(ds, n, gamma=0.3), null="gaussian", draws=2
    ),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def assert_same_view(found, expected, scale=1):
    np.testing.assert_allclose(found["objective"], expected["objective"], rtol=1e-6)
    np.testing.assert_allclose(found["scores"] / scale, expected["scores"], atol=0.1)
    if "p_value" in found:
        np.testing.assert_allclose(found["null_statistic"], expected["null_statistic"], rtol=1e-4)


@each_method
@pytest.mark.parametrize("values", [TALL, WIDE], ids=["tall", "wide"])
def test_the_view_ignores_units_offsets_types_order_and_constants(method, values):
    ds = wb.dataset(values)
    before, expected = ds.copy(deep=True), method(ds)
    assert ds.identical(before)
    for scale in (1e-9, 1e9):
        assert_same_view(method(wb.dataset(values * scale, sd=scale)), expected, scale)
    constant = np.column_stack([values, np.full(len(values), 0.1)])
    for changed in (
        values + 1e8,
        values.astype(int),
        values.astype("f4"),
        constant,
        values[:, ::-1],
    ):
        assert_same_view(method(wb.dataset(changed)), expected)
    assert_same_view(method(wb.dataset(values[::-1])).isel(sample=slice(None, None, -1)), expected)


@each_method
@pytest.mark.parametrize("rounding", [np.float64, np.float32])
def test_dependent_columns_add_no_axis(method, rounding):
    values = TALL / 7
    ds = wb.dataset(np.column_stack([values, values[:, 0], values.sum(axis=1)]).astype(rounding))
    view = method(ds)
    assert view["scores"].std("sample").min() > 10 and abs(view["projection"]).max() < 10
    with pytest.raises(ValueError, match="the largest possible is 5"):
        method(ds, 6)


def test_a_feature_in_small_units_is_still_searched():
    plain, shrunk = (wb.projection_pursuit(wb.dataset(TALL * [1, 1, 1, 1, s])) for s in (1, 1e-8))
    assert shrunk["kurtosis"] == pytest.approx(plain["kurtosis"].item())


@each_method
def test_one_component_and_one_feature(method):
    view = method(wb.dataset(TALL[:, :1]), 1)
    assert abs(view["scores"][..., 0] - (TALL[:, 0] - TALL[:, 0].mean())).max() < 1e-8


@each_method
def test_missing_cells_point_to_impute_and_empty_samples_stay_empty(method):
    values = TALL.copy()
    values[3, 2] = np.nan
    with pytest.raises(ValueError, match=r"wb\.impute"):
        method(wb.dataset(values))
    values[3] = np.nan
    view = method(wb.dataset(values))
    assert view["scores"].isel(sample=3).isnull().all()
    assert_same_view(view.drop_isel(sample=3), method(wb.dataset(np.delete(TALL, 3, axis=0))))


@each_method
@pytest.mark.parametrize("values", [np.ones((5, 3)), TALL[:1]])
def test_samples_that_do_not_differ(method, values):
    with pytest.raises(ValueError, match="do not differ"):
        method(wb.dataset(values))


@each_method
def test_the_same_seed_on_other_threads(method):
    with threadpool_limits(2):
        threaded = method(wb.dataset(TALL))
    assert_same_view(threaded, method(wb.dataset(TALL)))


@pytest.mark.parametrize("method", [wb.projection_pursuit, wb.ridge_trace, wb.compression_trace])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seek": "cluster"}, '"clusters", "outliers"'),
        ({"mode": "Joint"}, '"joint", "stepwise"'),
        ({"index": "skew"}, '"kurtosis", "recentered", "skewness"'),
        ({"index": "skewness"}, 'mode="stepwise"'),
        ({"deflation": "x"}, '"scores", "vectors"'),
        ({"solver": "x"}, '"gradient", "quasi-power"'),
        ({"solver": "quasi-power", "index": "recentered"}, "only index"),
        ({"gamma": -1}, "from 0 to"),
        ({"gamma": np.nan}, "from 0 to"),
        ({"gamma": "Auto"}, '"auto" or a number'),
        ({"gamma": [0, 1]}, 'mode="stepwise"'),
        ({"gamma": [0], "mode": "stepwise"}, "1 entries for 2 axes"),
        ({"gammas": []}, "gammas must list"),
        ({"starts": 0}, "at least 1"),
        ({"starts": "many"}, '"auto"'),
        ({"starts": 10**9}, "at most 1,000,000"),
        ({"compress": 1}, "compress"),
    ],
)
def test_bad_options_name_the_way_out(method, options, message):
    with pytest.raises(ValueError, match=message):
        method(wb.dataset(TALL), **options)


def test_a_search_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="would not fit in memory"):
        wb.ridge_trace(wb.dataset(WIDE), starts=10**6)


@pytest.mark.parametrize("method", [wb.projection_pursuit, wb.ridge_trace, wb.compression_trace])
def test_no_convergence_warns_and_is_flagged(method, monkeypatch):
    monkeypatch.setattr(descent, "MAX_STEPS", 2)
    with pytest.warns(wb.ConvergenceWarning):
        assert not method(wb.dataset(TALL), starts=5)["converged"]


@given(
    st.integers(0, 999),
    st.integers(3, 25),
    st.integers(2, 8),
    st.sampled_from(["kurtosis", "recentered", "skewness"]),
    st.sampled_from(["clusters", "outliers"]),
    st.sampled_from([0, 0.4]),
    st.booleans(),
)
def test_small_coarse_tables_give_finite_views(seed, samples, features, index, seek, gamma, joint):
    values = (
        np.random.default_rng(seed).integers(0, 3, (samples, features))
        + np.eye(samples, features) * 3
    )
    mode = "joint" if joint and index != "skewness" else "stepwise"
    options = {"index": index, "seek": seek, "gamma": gamma, "mode": mode, "starts": 8}
    view = wb.projection_pursuit(wb.dataset(values, sd=0.1), weighted=True, **options)
    assert np.isfinite(view["scores"]).all() and (view["kurtosis"] > 1 - 1e-9).all()
    assert np.linalg.eigvalsh(view["scores_cov"]).min() > -1e-12
    assert view["explained"].sum() < 1 + 1e-9
