import numpy as np
import pursuit_data
import pytest
import scipy.spatial
import xarray as xr

import workbench as wb
from workbench.metrics import neighbour_accuracy, subspace_angle
from workbench.steps.pursuit.trace_views import following, view_at


@pytest.fixture(scope="module")
def few():
    return wb.with_errors(wb.simulate.few_samples(3), sd=0.1)


@pytest.fixture(scope="module")
def trace(few):
    return wb.ridge_trace(few)


def test_no_point_of_the_trace_misses_an_optimum(few, trace):
    np.testing.assert_array_equal(trace["gamma"], np.arange(21) / 20)
    for gamma in (0.05, 0.15, 0.5, 1):
        alone = wb.projection_pursuit(few, gamma=gamma, starts=500)
        assert trace["objective"].sel(gamma=gamma) <= alone["objective"] * (1 + 1e-5)
    assert trace["optima"][0] > trace["optima"][-1] >= 1


def test_neighbours_are_aligned_and_mapped(trace):
    scores = trace["scores"].values
    overlap = scores[:-1].mT @ scores[1:]  # symmetric and positive exactly when best aligned
    np.testing.assert_allclose(overlap, overlap.mT, atol=1e-8)
    assert np.linalg.eigvalsh(overlap).min() > 0
    assert trace["procrustes"][2, 9] == pytest.approx(scipy.spatial.procrustes(*scores[[2, 9]])[2])


def test_the_suggestion_is_the_first_stable_gamma_and_the_published_rule(few, trace):
    distances = trace["procrustes"].values
    first = next(
        level for level in range(1, 19) if distances[level, level : level + 3].max() <= 0.01
    )
    assert (
        trace["suggested_gamma"]
        == first / 20
        == wb.projection_pursuit(few, gamma="stable")["gamma"]
    )


def test_plentiful_samples_need_no_ridge():
    assert wb.ridge_trace(pursuit_data.olive_oil())["suggested_gamma"] == 0


def test_a_large_ridge_leads_to_pca(few):
    far = wb.ridge_trace(few, gammas=[1000]).isel(gamma=0)
    assert subspace_angle(far, wb.pca(few)) < 1


def test_salmon_is_clean_until_the_trace_nears_pca(test_data):
    trace = wb.ridge_trace(pursuit_data.salmon(test_data))
    accuracy = np.array([neighbour_accuracy(trace.isel(gamma=n), "group") for n in range(21)])
    assert (accuracy[1:14] == 1).all() and (accuracy[14:] < 0.75).all()
    assert trace["suggested_gamma"] == 0.05
    assert trace["objective"].sel(gamma=0.25) == pytest.approx(5.0850, abs=5e-5)


def test_a_view_from_the_trace_is_a_replayable_pursuit(trace):
    view = view_at(trace, 0.6)
    for name in ("scores", "scores_cov", "loadings", "objective"):
        np.testing.assert_allclose(view[name], trace[name].sel(gamma=0.6), atol=1e-9)
    assert view.attrs["steps"] == "with_errors → projection_pursuit"
    xr.testing.assert_allclose(wb.replay(view)["scores"], view["scores"])


def test_stepwise_axes_follow_the_gamma_chosen_before_them(few):
    trace = wb.ridge_trace(few, mode="stepwise")
    assert trace["procrustes"].dims == ("component", "gamma", "gamma_")
    for gamma in (0.05, 0.5, 1):
        moved = following(trace, gamma)
        first, second = moved["scores"].transpose("component", "gamma", "sample")
        xr.testing.assert_allclose(first.variable, trace["scores"][..., 0].variable)
        np.testing.assert_allclose(second @ first.sel(gamma=gamma, drop=True), 0, atol=1e-8)
        now, before = (
            each["scores"].sel(component=2, gamma=each["suggested_gamma"][1].item()).values
            for each in (moved, trace)
        )
        assert now @ before > 0


def test_a_trace_survives_saving(trace, tmp_path):
    wb.save(trace, tmp_path / "trace.nc")
    xr.testing.assert_equal(wb.load(tmp_path / "trace.nc"), trace)


@pytest.mark.parametrize(("mode", "reference"), [("joint", 4.9931), ("stepwise", [1.3161, 1.4269])])
def test_compression_trace_on_salmon(test_data, mode, reference):
    trace = wb.compression_trace(pursuit_data.salmon(test_data), mode=mode, compress=range(2, 12))
    np.testing.assert_allclose(trace["kurtosis"].sel(compress=7), reference, atol=6e-5)
    assert (
        neighbour_accuracy(trace.sel(compress=trace["suggested_compress"].item()), "group") > 0.97
    )


def test_compression_trace_runs_from_pca_to_the_rank():
    olive = pursuit_data.olive_oil()
    trace = wb.compression_trace(olive)
    assert trace["compress"].values.tolist() == list(range(2, 9))
    assert subspace_angle(trace.isel(compress=0), wb.pca(olive)) < 1e-4
    assert trace["kurtosis"][-1] == pytest.approx(4.9146, abs=5e-5)
    scores = trace["scores"].values
    assert trace["procrustes"][1, 5] == pytest.approx(scipy.spatial.procrustes(*scores[[1, 5]])[2])
    with pytest.raises(ValueError, match="the largest possible is 8"):
        wb.compression_trace(olive, compress=[4, 9])


def test_an_unknown_option_lists_the_known(few):
    with pytest.raises(ValueError, match='"deflation"'):
        wb.ridge_trace(few, deflate="scores")


def test_the_few_starts_on_a_tall_table_reach_the_optima_of_many(monkeypatch):
    monkeypatch.setattr("workbench.kernels.pursuit.ridge.TRACE_BUDGET", 1)
    ds = wb.simulate.hidden_clusters(3, n_samples=2000, n_features=20)
    few, many = (wb.ridge_trace(ds, gammas=[0, 0.1, 0.2, 0.5], starts=n) for n in ("auto", 100))
    np.testing.assert_allclose(few["objective"], many["objective"], rtol=1e-6)
