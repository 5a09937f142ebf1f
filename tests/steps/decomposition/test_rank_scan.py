import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlpca_studies import INTERCEPTS, gaussian

import workbench as wb
from workbench.kernels.mlpca.held_out import HeldOutRows
from workbench.kernels.mlpca.model import ModelForm, Subspace
from workbench.kernels.mlpca.noise import Noise, Sources
from workbench.steps.decomposition import rank_scan as scanning


def scaled(ds, factor):
    return wb.dataset(ds["value"].values, sd=factor * ds["value_sd"].values)


@pytest.mark.parametrize("factor", [0.2, 1, 5])
@pytest.mark.parametrize(
    ("ds", "ranks", "truth"),
    [
        (wb.simulate.triangle(), None, 2),
        (gaussian(60, 15, 4), 6, 4),
        (wb.simulate.hard(), [5, 6, 7], 6),
    ],
    ids=["triangle", "gaussian", "hard"],
)
def test_the_true_rank_is_suggested_whatever_the_factor_in_the_errors(ds, ranks, truth, factor):
    assert wb.rank_scan(scaled(ds, factor), ranks)["suggested_rank"] == truth


@pytest.mark.parametrize("factor", [1, 3])
def test_st_louis(factor):
    scan = wb.rank_scan(scaled(wb.examples.load("st_louis"), factor))
    assert scan["suggested_rank"] == 7
    np.testing.assert_allclose(
        scan["chi2"].sel(rank=[4, 7]) * factor**2, [20641.097, 2138.435], 1e-6
    )


def test_noise_gains_about_one():
    scan = wb.rank_scan(wb.dataset(np.random.default_rng(0).normal(size=(80, 30))))
    assert scan["suggested_rank"] == 1
    np.testing.assert_allclose(scan["gain"][1:], 0.9, atol=0.15)
    assert "chi2_p_value" not in scan


def test_the_default_goes_past_ten_while_ranks_gain_much():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(80, 14)) * 0.6 ** np.arange(14) @ rng.normal(size=(14, 40))
    assert wb.rank_scan(wb.dataset(rng.normal(truth, 1e-5), sd=1e-5))["suggested_rank"] == 14


def test_exact_data_and_skipped_ranks():
    rng = np.random.default_rng(0)
    ds = wb.dataset(rng.normal(size=(30, 4)) @ rng.normal(size=(4, 12)), sd=1)
    assert wb.rank_scan(ds)["suggested_rank"] == 4
    assert wb.rank_scan(gaussian(60, 20, 4), [6, 2, 4])["suggested_rank"] == 4


@settings(max_examples=8)
@given(st.integers(6, 12), st.integers(6, 12), st.sampled_from(INTERCEPTS), st.integers(0, 99))
def test_chi2_never_rises_with_the_rank(rows, columns, intercept, seed):
    scan = wb.rank_scan(gaussian(rows, columns, 2, seed=seed), 4, intercept=intercept, starts=1)
    assert (np.diff(scan["chi2"]) <= 0).all()


@pytest.mark.parametrize("shape", [(20, 8), (8, 20)])
def test_a_local_optimum_is_repaired_from_the_rank_below(monkeypatch, shape):
    fit_rank = scanning._fit_rank

    def unlucky(*arguments):
        found = fit_rank(*arguments)
        stuck = arguments[4] == 3 and len(arguments) == 6
        return type(found)(**vars(found) | {"chi2": 1e9}) if stuck else found

    monkeypatch.setattr(scanning, "_fit_rank", unlucky)
    scan = wb.rank_scan(gaussian(*shape, 3), 3, intercept="column")
    assert (np.diff(scan["chi2"]) < 0).all()


@pytest.mark.parametrize(
    ("ranks", "message"), [([], "empty"), ([0, 1], "Each rank"), (9, "largest possible is 5")]
)
def test_bad_ranks_are_explained(ranks, message):
    with pytest.raises(ValueError, match=message):
        wb.rank_scan(wb.simulate.tiny(), ranks)


@pytest.mark.parametrize("ranks", [None, [2]])
@pytest.mark.parametrize("sd", [0.1, None])
def test_the_figure_shows_the_scan(ranks, sd):
    scan = wb.rank_scan(wb.dataset(wb.simulate.triangle()["value"].values, sd=sd), ranks)
    figure = wb.plot.rank_scan(scan)
    figure.draw_without_rendering()
    curve = scan["reduced_chi2" if sd else "residual_sd"]
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), curve)
    assert f"rank: {int(scan['suggested_rank'])}" in figure.get_suptitle()


@pytest.mark.parametrize(("rank", "last"), [(2, 4), (5, 8), (12, 15)])
def test_a_large_table_is_scanned_until_ranks_gain_nothing(rank, last):
    rng = np.random.default_rng(0)
    left, right = (np.linalg.qr(rng.normal(size=(size, rank))).Q for size in (90, 60))
    scan = wb.rank_scan(wb.dataset(rng.normal(100 * left @ right.T), sd=1))
    assert scan["suggested_rank"] == rank and scan["rank"][-1] == last


def test_the_suggestion_does_not_depend_on_the_ranks_listed():
    air = wb.examples.load("st_louis").isel(sample=slice(120))
    scans = [wb.rank_scan(air, ranks, starts=2) for ranks in (None, 3, 8, [2, 11])]
    assert len({(int(s["suggested_rank"]), s["suggested_rank"].comment) for s in scans}) == 1
    assert list(scans[-1]["rank"]) == [2, 11]


def test_errors_that_no_rank_fits_are_named():
    ds = gaussian(60, 15, 3)
    assert wb.rank_scan(ds, starts=1)["fits_errors"]
    scan = wb.rank_scan(scaled(ds, 0.2), starts=1)
    assert not scan["fits_errors"]
    assert "No rank in the scan fits the stated errors" in scan["suggested_rank"].comment
    assert f"{float(scan['reduced_chi2'].sel(rank=3)) ** 0.5:.1f} times too small" in (
        scan["suggested_rank"].comment
    )


def test_held_out_cells_find_the_rank_when_some_features_have_the_wrong_errors():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 100))
    ds = wb.dataset(rng.normal(truth, 0.1 * np.exp(0.7 * rng.normal(size=100))), sd=0.1)
    assert wb.rank_scan(ds)["held_out_rank"] == 3


@pytest.mark.parametrize("factors", [0, 2])
def test_held_out_errors_match_leaving_each_cell_out(factors):
    rng = np.random.default_rng(0)
    values, sd = rng.normal(size=(4, 7)), rng.uniform(0.5, 2, (4, 7))
    added = rng.normal(size=(4, factors, 7))
    loadings = np.linalg.qr(rng.normal(size=(7, 2))).Q
    expected = np.empty(values.shape)
    for i, j in np.ndindex(values.shape):
        cov, rest = np.diag(sd[i] ** 2) + added[i].T @ added[i], np.arange(7) != j
        weights, basis = np.linalg.inv(cov[rest][:, rest]), loadings[rest]
        scores = np.linalg.solve(basis.T @ weights @ basis, basis.T @ weights @ values[i, rest])
        residuals, slope = values[i] - loadings @ scores, cov[j, rest] @ weights
        spread = np.sqrt(cov[j, j] - slope @ cov[rest, j])
        expected[i, j] = abs(residuals[j] - slope @ residuals[rest]) / spread
    sources = Sources(sd, None, added, np.tile(np.eye(added.shape[1]), (len(sd), 1, 1)))
    noise = Noise("sources", sd, sources=sources) if factors else Noise("cells", sd)
    rows = HeldOutRows(values, noise, ModelForm(2))
    found = rows.misses(Subspace(loadings, np.zeros(7), np.ones(7), 0.0))
    np.testing.assert_allclose(found, expected.ravel())


@pytest.mark.parametrize("intercept", ["none", "both"])
def test_a_large_table_has_the_chi2_of_the_whole_at_each_real_rank(intercept):
    ds = gaussian(6000, 12, 3)
    scan = wb.rank_scan(ds, intercept=intercept)
    assert scan["suggested_rank"] == scan["held_out_rank"] == 3
    assert (np.diff(scan["chi2"]) < 0).all()
    for rank in 2, 3:
        alone = wb.mlpca(ds, rank, intercept=intercept)
        assert float(scan["chi2"].sel(rank=rank)) == pytest.approx(float(alone["chi2"]), rel=1e-4)


def test_a_local_optimum_of_a_large_table_does_not_raise_the_rank(monkeypatch):
    rng = np.random.default_rng(2)
    sd = 0.1 + np.exp(rng.normal(size=(2000, 30)))
    values = rng.normal(rng.normal(size=(2000, 4)) * [3, 2, 1, 1] @ rng.normal(size=(4, 30)), sd)
    values[:1000, :12] = values[1000:, 18:] = np.nan
    ds = wb.dataset(values, sd=sd)
    assert wb.rank_scan(ds)["suggested_rank"] == 4
    monkeypatch.setattr(scanning._Scan, "search_last_gains", lambda _: False)
    assert wb.rank_scan(ds)["suggested_rank"] > 4  # so this table does have one


@pytest.mark.parametrize("seed", [0, 2, 5])
def test_the_noise_of_very_uncertain_cells_does_not_trap_the_starts(seed):
    ds = wb.simulate.triangle(errors="cell", sigma_log=1, seed=seed)
    assert wb.rank_scan(ds)["suggested_rank"] == 2
    fit = wb.mlpca(ds, 2, starts=20)
    assert fit["starts_agreed"] >= 5


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_without_errors_each_rank_leaves_what_its_own_fit_does(intercept):
    ds = wb.dataset(gaussian(30, 9, 3)["value"].values)
    scan = wb.rank_scan(ds, 6, intercept=intercept)
    alone = [wb.mlpca(ds, rank, intercept=intercept)["residual_sd"] for rank in range(1, 7)]
    np.testing.assert_allclose(scan["residual_sd"], alone)
