"""MLPCA against closed forms, a general optimiser, published values and Monte Carlo."""

import mlpca_studies as studies
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.optimize
from awkward_cells import spectra
from hypothesis import given
from hypothesis import strategies as st
from mlpca_studies import INTERCEPTS, gaussian
from tables import STRUCTURES, assert_close, measured

import workbench as wb
from workbench.data.history.runner import advance
from workbench.data.history.step import step_of
from workbench.data.layout import record_of, to_table


def joint_covariance(ds):
    errors = to_table(ds).errors
    return errors.joint() if errors.coupled else scipy.linalg.block_diag(*errors.dense())


def with_gaps(ds):
    cells = np.arange(ds["value"].size).reshape(ds["value"].shape)
    return ds.where(ds["value"].copy(data=cells % 11 != 3))


@pytest.mark.parametrize(("rank", "chi2"), [(4, 20641.097), (7, 2138.435)])
def test_st_louis(rank, chi2):
    fit = wb.mlpca(wb.examples.load("st_louis"), rank)
    assert float(fit["chi2"]) == pytest.approx(chi2, abs=1e-3)
    assert fit["dof"] == (418 - rank) * (13 - rank)
    assert fit["converged"]
    assert fit["start_chi2"].min() == fit["chi2"]
    assert fit["starts_agreed"] == (fit["start_chi2"] < chi2 * 1.00001).sum() > 1


def test_baltimore(test_data):
    values, sd = (
        pd.read_csv(test_data / f"files/Dataset-Baltimore_{part}.txt", sep="\t", index_col=0)
        .dropna(how="all")
        .to_numpy()
        for part in ("con", "unc")
    )
    fit = wb.mlpca(wb.dataset(values, sd=sd), 7)
    assert float(fit["chi2"]) == pytest.approx(13965.915, abs=1e-3)


def test_metals_and_their_calibration(test_data):
    values, sd = (pd.read_csv(test_data / f"reference/metals_uvvis{s}.csv") for s in ("", "_sd"))
    fit = wb.mlpca(wb.dataset(values.to_numpy()[:, 5:], sd=sd.to_numpy()[:, 5:]), 3)
    assert float(fit["chi2"]) == pytest.approx(11982.143, abs=1e-3)
    amounts, scores = values[["Cr", "Ni", "Co"]].to_numpy(), fit["scores"].values
    predicted = np.empty_like(amounts)
    for mixture in values["mixture"].unique():
        out = (values["mixture"] == mixture).to_numpy()
        predicted[out] = scores[out] @ np.linalg.lstsq(scores[~out], amounts[~out])[0]
    relative = np.sqrt(((predicted - amounts) ** 2).mean(axis=0)) / amounts.mean(axis=0)
    assert (relative < 0.03).all()


def test_the_r_package_cases(test_data):
    z = np.load(test_data / "reference/rmlpca.npz")
    b, c, d = (z["data_clean"] + z[f"data_error_{case}"] for case in "bcd")
    e = wb.dataset(z["data_clean_e"] + z["data_error_e"], cov=z["cov_e"].transpose(2, 0, 1))
    assert wb.mlpca(wb.dataset(b, sd=z["sds_b"]), 2)["chi2"] == pytest.approx(5191.587, abs=1e-3)
    assert wb.mlpca(wb.dataset(d, cov=z["cov_d"]), 2)["chi2"] == pytest.approx(5306.406, abs=1e-3)
    for ds, rank, known in (wb.dataset(c, sd=z["sds_c"]), 5, 4119.85), (e, 1, 1023.30):
        fit = wb.mlpca(ds, rank)
        residuals = (ds["value"] - fit["value"]).values
        weighed = np.linalg.solve(wb.covariance(ds).values, residuals[:, :, None])[:, :, 0]
        assert np.vdot(residuals, weighed) == pytest.approx(float(fit["chi2"]))
        assert fit["chi2"] <= known


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("structure", STRUCTURES[1:])
def test_a_general_optimiser_finds_nothing_better(structure, intercept, gaps):
    rows, columns = (7, 9) if intercept == "row" else (9, 7)
    whole = measured(structure, rows, columns, size=0.1)
    ds = with_gaps(whole) if gaps else whole
    fit = wb.mlpca(ds, 2, intercept=intercept, starts=4)
    values = ds["value"].values.ravel()
    seen = ~np.isnan(values)
    root = np.linalg.inv(np.linalg.cholesky(joint_covariance(whole)[np.ix_(seen, seen)]))
    has_column, has_row = intercept in ("column", "both"), intercept in ("row", "both")

    def model(parameters):
        t, v, c, r = np.split(parameters, np.cumsum([2 * rows, 2 * columns, columns]))
        return t.reshape(-1, 2) @ v.reshape(-1, 2).T + has_column * c + has_row * r[:, None]

    def misfit(parameters):
        return root @ (values - model(parameters).ravel())[seen]

    levels = fit["row_offset"] if has_row else np.zeros(rows)
    ours = np.concatenate([np.ravel(a) for a in (fit.scores, fit.loadings, fit.offset, levels)])
    assert_close(model(ours), fit["value"])
    assert np.sum(misfit(ours) ** 2) == pytest.approx(float(fit["chi2"]))
    assert (
        float(fit["sample_chi2"].sum()) == pytest.approx(float(fit["chi2"]))
        or structure == "coupled"
    )
    better = scipy.optimize.least_squares(misfit, ours * 1.001, max_nfev=20)
    assert float(fit["chi2"]) <= 2 * better.cost * (1 + 1e-8)
    assert fit["dof"] == seen.sum() - np.linalg.matrix_rank(better.jac, rtol=1e-6)


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_the_result_is_in_its_one_form(intercept):
    fit = wb.mlpca(gaussian(40, 9, 3), 3, intercept=intercept)
    loadings, scores = fit["loadings"].values, fit["scores"].values
    assert_close(loadings.T @ loadings, np.eye(3))
    assert_close(scores.T @ scores, np.diag(np.sort((scores**2).sum(axis=0))[::-1]))
    assert_close((fit["value"] - fit["offset"]).values @ fit["projection"].values, scores)
    assert (loadings.max(axis=0) == np.abs(loadings).max(axis=0)).all()
    if intercept in ("column", "both"):
        assert_close(fit["offset"], fit["value"].mean("sample"))
    if intercept in ("row", "both"):
        assert np.abs(loadings.sum(axis=0)).max() < 1e-10
    if intercept == "both":
        assert abs(fit["row_offset"].sum()) < 1e-8


@pytest.mark.parametrize("structure", ["by cell", "shared", "by sample"])
def test_the_covariances_are_those_of_generalised_least_squares(structure):
    ds = measured(structure)
    fit = wb.mlpca(ds, 3, intercept="row")
    basis = np.column_stack([fit["loadings"], np.ones(15)])
    expected = np.linalg.inv(basis.T @ np.linalg.inv(wb.covariance(ds).values) @ basis)
    assert_close(fit["scores_cov"], fit["misfit_factor"].item() ** 2 * expected[:, :3, :3], 1e-7)


@pytest.mark.parametrize("structure", ["equal", "by cell", "shared"])
@pytest.mark.parametrize("intercept", ["none", "column"])
def test_the_estimates_sd_is_that_of_linearised_least_squares(structure, intercept):
    """The exact first-order covariance is J (Jᵀ Σ⁻¹ J)⁺ Jᵀ, over the scores and the loadings."""
    ds = measured(structure, size=0.02)
    fit = wb.mlpca(ds, 3, intercept=intercept)
    left = np.column_stack([fit["scores"], np.ones((12, int(intercept == "column")))])
    slopes = np.hstack([np.kron(np.eye(12), fit["loadings"].values), np.kron(left, np.eye(15))])
    information = slopes.T @ np.linalg.solve(joint_covariance(ds), slopes)
    exact = np.diag(slopes @ np.linalg.pinv(information, 1e-11, hermitian=True) @ slopes.T) ** 0.5
    ratios = (fit["value_sd"] / fit["misfit_factor"]).values.ravel() / exact
    np.testing.assert_allclose(ratios, 1, atol=0.12 if structure == "by cell" else 0.02)


def test_equal_and_separable_errors_need_no_search():
    values = gaussian(20, 8, 2)["value"].values
    sd = np.outer(np.linspace(1, 3, 20), np.geomspace(0.1, 5, 8))
    fit = wb.mlpca(wb.dataset(values, sd=sd), 2)
    assert fit.sizes["start"] == 1
    assert fit["chi2"] == pytest.approx(np.sum(np.linalg.svd(values / sd)[1][2:] ** 2))


def test_the_default_search_matches_many_other_starts():
    assert max(studies.excess_over_best(seed, starts=100) for seed in range(3)) < 1e-4


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_chi2_has_its_stated_distribution(intercept):
    mean, dof, p_value = studies.chi2_distribution(intercept, 40)
    assert abs(mean - dof) < 3 * np.sqrt(2 * dof / 40)
    assert p_value > 0.01


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_ellipses_cover_the_truth(intercept):
    shares = studies.coverage(studies.small_errors(intercept), 3, intercept, sets=3)
    assert ((shares > 0.93) & (shares < 0.97)).all()


def test_weighted_pca_after_mlpca_finds_the_triangle():
    plain, weighted = studies.triangle_angles(12)
    assert weighted < 10 < 30 < plain


@given(st.integers(4, 12), st.integers(4, 12), st.floats(0, 0.15), st.integers(0, 99))
def test_estimates_are_no_less_certain_than_their_cells(rows, columns, share, seed):
    whole = gaussian(rows, columns, 1, seed=seed)
    gaps = np.random.default_rng(seed).random((rows, columns)) < share
    ds = wb.dataset(np.where(gaps, np.nan, whole["value"]), sd=whole["value_sd"].values)
    before = ds.copy(deep=True)
    fit = wb.mlpca(ds, 1, starts=4)
    assert not (fit["value_sd"] > ds["value_sd"] * fit["misfit_factor"] * (1 + 1e-5)).any()
    assert (((ds["value"] - fit["value"]) / ds["value_sd"]) ** 2).sum() == pytest.approx(
        float(fit["chi2"])
    )
    assert ds.identical(before)


@pytest.mark.parametrize(
    ("step", "lost"),
    [(wb.normalize, 0), (lambda ds: wb.normalize(ds, norm="area"), 0), (wb.snv, 1)],
    ids=["length", "area", "snv"],
)
def test_normalising_first_changes_nothing_that_it_should_not(step, lost):
    """Scaling a row is within the model, and SNV's centring is a row intercept."""
    ds = measured("by cell", 30, 15, size=0.001)
    ds = wb.dataset(wb.mlpca(ds, 3)["value"].values, sd=ds["value_sd"].values)
    noise = np.random.default_rng(0).normal(0, ds["value_sd"].values)
    ds = wb.dataset(ds["value"].values + noise, sd=ds["value_sd"].values)
    after, before = wb.mlpca(step(ds), 3), wb.mlpca(ds, 3, intercept="row" if lost else "none")
    assert after["dof"] == before["dof"]
    assert float(after["chi2"]) == pytest.approx(float(before["chi2"]), rel=1e-3)


@pytest.mark.parametrize("sd", ["equal", "by cell"])
def test_smoothing_first_keeps_chi2_honest(sd):
    rng = np.random.default_rng(0)
    truth = rng.uniform(1, 2, (60, 2)) @ rng.uniform(0, 1, (2, 30))
    sd = 0.01 * (np.exp(rng.normal(size=truth.shape) / 2) if sd == "by cell" else 1)
    fit = wb.mlpca(wb.savgol(wb.dataset(rng.normal(truth, sd), sd=sd), 7, derivative=1), 2)
    assert fit["dof"] < 58 * 28
    assert 0.01 < fit["chi2_p_value"] < 0.99


@pytest.mark.parametrize("true_to_it", [True, False])
def test_a_singular_covariance_is_believed_only_as_far_as_the_data_allow(true_to_it):
    rng = np.random.default_rng(0)
    truth, root = rng.normal(size=(5000, 2)) @ rng.normal(size=(2, 12)), rng.normal(0, 0.1, (12, 4))
    errors = rng.normal(size=(5000, 4)) @ root.T + (not true_to_it) * rng.normal(
        0, 0.02, (5000, 12)
    )
    fit = wb.mlpca(wb.dataset(truth + errors, cov=root @ root.T), 2)
    assert 0.8 < fit["chi2"] / fit["dof"] < 1.2
    assert np.sqrt(((fit["value"] - truth) ** 2).mean()) < 0.03
    if not true_to_it:  # the estimates must not look exact
        assert 0.7 < ((fit["value"] - truth) / fit["value_sd"]).std() < 2


def replicated(model, features, **options):
    """Scans with offset, gain and independent errors, two to four of each of 12 mixtures."""
    rng = np.random.default_rng(0)
    names = np.repeat(np.arange(12), np.arange(12) % 3 + 2)
    truth = (rng.uniform(1, 2, (12, 2)) @ rng.uniform(0, 1, (2, features)))[names]
    scans = rng.normal(truth * rng.normal(1, 0.02, (36, 1)) + rng.normal(0, 0.05, (36, 1)), 0.01)
    return wb.errors_from_replicates(wb.dataset(scans, mix=names), "mix", model=model, **options)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(("model", "average"), [("covariance", True), ("parametric", False)])
def test_compact_errors_from_replicates_equal_their_dense_form_and_have_no_limit(
    model, average, gaps, monkeypatch
):
    # A dense covariance is fixed, so the noise model must stay at the values too.
    monkeypatch.setattr("workbench.steps.decomposition.reweighting.noise_model_of", lambda _: None)
    ds = replicated(model, 8, average=average)
    dense = wb.dataset(ds["value"].values, cov=wb.covariance(ds).values)
    ours, plain = (wb.mlpca(with_gaps(d) if gaps else d, 2) for d in (ds, dense))
    for name in "chi2", "value", "scores_cov":
        assert_close(ours[name], plain[name].values, 1e-5)
    if not gaps:
        assert wb.mlpca(replicated(model, 1500, average=average), 2)["converged"]


def test_correlated_errors_that_differ_by_sample_have_a_size_limit():
    ds = wb.savgol(spectra(30, 1000))
    with pytest.raises(ValueError, match="Run mlpca first, then savgol, log"):
        wb.mlpca(wb.log(ds), 2)
    with pytest.raises(ValueError, match=r"singular in more than .* Run mlpca first"):
        wb.mlpca(wb.savgol(spectra(300, 1000)).isel(feature=slice(None, None, 2)), 2)


@pytest.mark.parametrize("structure", STRUCTURES[:-1])
def test_new_samples_are_scored_like_the_fitted_ones(structure):
    ds = with_gaps(measured(structure))
    fit = wb.mlpca(ds, 2, intercept="both")
    new = wb.project(fit, ds.isel(sample=[0, 3]))
    for name in {"value", "value_sd", "scores", "scores_cov"} & set(fit):
        assert_close(new[name], fit[name].isel(sample=[0, 3]), 1e-7)


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_a_refit_descends_from_the_fitted_model(shape, intercept):
    ds = wb.simulate.tiny(n_samples=shape[0], n_features=shape[1], rank=2, intercept=intercept)
    entry = record_of(wb.mlpca(ds, 2, intercept=intercept)).entries[-1]
    sd = ds["value_sd"].values
    moved = wb.dataset(np.random.default_rng(0).normal(ds["value"].values, sd), sd=sd)
    state = advance(step_of(entry), to_table(moved), entry, refit=True).record.entries[-1].state
    assert len(state["start_chi2"]) == 1
    assert state["chi2"] == pytest.approx(float(wb.mlpca(moved, 2, intercept=intercept)["chi2"]))


def test_without_errors_it_is_pca_and_claims_no_more():
    ds = measured("none")
    fit = wb.mlpca(ds, 2, intercept="column")
    assert_close(fit["scores"], wb.pca(ds)["scores"])
    assert not {"chi2", "chi2_p_value", "value_sd", "scores_cov"} & set(fit.variables)


@pytest.mark.parametrize("intercept", INTERCEPTS)
def test_without_errors_or_noise_gaps_are_filled_exactly(intercept):
    truth = wb.simulate.tiny(n_samples=40, n_features=12, rank=2, intercept=intercept)["true_value"]
    gaps = np.random.default_rng(0).random(truth.shape) < 0.25
    fit = wb.mlpca(wb.dataset(np.where(gaps, np.nan, truth)), 2, intercept=intercept)
    assert_close(fit["value"], truth, 1e-8)


@pytest.mark.parametrize("rank", [2, 8])
def test_without_errors_filling_beats_the_mean_even_at_too_high_a_rank(rank):
    wine = wb.scale(wb.examples.load("wine"))["value"].values
    gaps = np.random.default_rng(0).random(wine.shape) < 0.1
    fit = wb.mlpca(wb.dataset(np.where(gaps, np.nan, wine)), rank, intercept="column")
    assert np.std((fit["value"].values - wine)[gaps]) < 0.85 * np.std(wine[gaps])


@pytest.mark.parametrize("intercept", INTERCEPTS)
@pytest.mark.parametrize(("shape", "noise"), [((100, 600), 1), ((1500, 40), 1), ((100, 600), 1e-4)])
def test_a_plain_optimum_takes_one_start_and_is_that_of_a_search(shape, noise, intercept):
    rng = np.random.default_rng(0)
    sd = noise * (0.1 + np.exp(rng.normal(size=shape)))
    values = rng.normal(rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])), sd)
    values[rng.random(shape) < 0.05] = np.nan
    ds = wb.dataset(values, sd=sd)
    quick, searched = (wb.mlpca(ds, 3, intercept=intercept, starts=n) for n in ("auto", 4))
    assert quick.sizes["start"] == 1
    assert float(quick["chi2"]) == pytest.approx(float(searched["chi2"]), rel=1e-9)
    assert (abs(quick["value"] - searched["value"]) < 0.01 * searched["value_sd"]).all()


@pytest.mark.filterwarnings("ignore:A few cells")
@pytest.mark.parametrize("fault", ["rank too high", "gross cell"])
def test_a_large_table_is_searched_where_the_optimum_may_have_rivals(fault):
    rng = np.random.default_rng(0)
    sd = np.exp(0.3 * rng.normal(size=(1300, 40)))
    values = rng.normal(rng.normal(size=(1300, 3)) @ rng.normal(size=(3, 40)), sd)
    if fault == "gross cell":
        values[7, 3] = 1e4
    assert wb.mlpca(wb.dataset(values, sd=sd), 4).sizes["start"] > 1


def test_blocks_of_rows_change_nothing(monkeypatch):
    ds = with_gaps(measured("by cell", 40, 9))
    whole = wb.mlpca(ds, 2, intercept="both")
    for module in (
        "kernels.mlpca.problem",
        "kernels.mlpca.scoring",
        "steps.decomposition.estimate_errors",
    ):
        monkeypatch.setattr(
            f"workbench.{module}.blocks", lambda n, *_: [slice(i, i + 7) for i in range(0, n, 7)]
        )
    parted = wb.mlpca(ds, 2, intercept="both")
    for name in "value", "value_sd", "scores_cov", "sample_chi2":
        np.testing.assert_allclose(parted[name], whole[name], rtol=1e-4, atol=1e-8)
