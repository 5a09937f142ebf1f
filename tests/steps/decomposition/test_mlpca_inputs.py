"""The faults that other programs have shipped, each with its right answer."""

import numpy as np
import pytest
from mlpca_studies import gaussian
from tables import assert_close
from threadpoolctl import threadpool_limits

import workbench as wb
from workbench.data import repeats
from workbench.kernels.mlpca import search

BASE = gaussian(40, 9, 3)
VALUES, SD = BASE["value"].values, BASE["value_sd"].values


def fitted(values=VALUES, sd=SD, rank=3, **options):
    return wb.mlpca(wb.dataset(values, sd=sd), rank, **options)


@pytest.mark.parametrize("factor", [1e-30, 1e-9, 1e9, 1e30])
def test_units_change_nothing(factor):
    fit, plain = fitted(VALUES * factor, SD * factor), fitted()
    assert fit["chi2"] == pytest.approx(plain["chi2"])
    assert_close(fit["scores"] / factor, plain["scores"], 1e-5)


def test_each_feature_may_have_its_own_units():
    units = np.geomspace(1e-9, 1e9, 9)
    fit, plain = fitted(VALUES * units, SD * units), fitted()
    assert_close(fit["value"] / units, plain["value"], 1e-5)
    assert_close(fit["value_sd"] / units, plain["value_sd"], 1e-5)


@pytest.mark.parametrize("intercept", ["column", "row", "both"])
def test_an_intercept_absorbs_a_huge_offset(intercept):
    fit, plain = fitted(VALUES + 1e8, intercept=intercept), fitted(intercept=intercept)
    assert fit["chi2"] == pytest.approx(plain["chi2"])
    assert_close(fit["scores"], plain["scores"], 1e-5)


@pytest.mark.parametrize("kind", [np.int32, np.float32])
def test_narrow_types_give_the_same_answer(kind):
    values, sd = np.round(100 * VALUES), np.round(100 * SD)
    assert (
        fitted(values.astype(kind), sd.astype(kind))["value"] == fitted(values, sd)["value"]
    ).all()


def test_order_does_not_change_the_optimum_even_from_one_start():
    ds, rng = wb.simulate.hard(seed=4), np.random.default_rng(0)
    shuffled = ds.isel(sample=rng.permutation(300), feature=rng.permutation(12))
    first, second = (wb.mlpca(each, 6, starts=1) for each in (ds, shuffled))
    assert_close(second["scores"].sortby("sample"), first["scores"], 1e-4)


def test_the_seed_gives_the_same_view_on_any_threads():
    with threadpool_limits(2):
        threaded = fitted()
    assert_close(threaded["scores"], fitted()["scores"], 1e-6)
    assert fitted().identical(fitted())


@pytest.mark.parametrize("column", [0.0, 5.0, VALUES[:, 0]], ids=["zero", "constant", "duplicate"])
@pytest.mark.parametrize("sd", [SD, 1.0, None], ids=["cells", "equal", "unknown"])
def test_an_idle_column_gives_a_finite_result(column, sd):
    values = VALUES.copy()
    values[:, 1] = column
    fit = fitted(values, sd, intercept="column")
    assert np.abs(fit["value"].values).max() < 3 * np.abs(values).max()


@pytest.mark.parametrize("true_rank", [0, 2])
@pytest.mark.parametrize("sd", [SD, 1.0, None], ids=["cells", "equal", "unknown"])
def test_spare_components_of_exact_data_stay_empty(true_rank, sd):
    values = VALUES[:, :true_rank] @ VALUES[:true_rank]
    fit = fitted(values, sd, rank=4)
    np.testing.assert_allclose(fit["value"], values, atol=1e-8)
    assert np.abs(fit["scores"].values[:, true_rank:]).max() < 1e-7


@pytest.mark.parametrize("shape", [(40, 1), (1, 9), (3, 9), (40, 2)])
def test_the_smallest_tables_work(shape):
    part = slice(shape[0]), slice(shape[1])
    fit = fitted(VALUES[part], SD[part], rank=1)
    assert np.isfinite(fit["scores_cov"]).all()
    assert np.isnan(fit["chi2_p_value"]) == (min(shape) == 1)


def test_a_table_and_its_transpose_have_one_optimum():
    turned = fitted(VALUES.T, SD.T, intercept="row")
    assert_close(turned["value"].T, fitted(intercept="column")["value"].values, 1e-5)


def test_too_high_a_rank_states_the_largest():
    with pytest.raises(ValueError, match="largest possible is 9"):
        fitted(rank=10)
    with pytest.raises(ValueError, match=r'intercept="row".*largest possible is 8'):
        fitted(rank=9, intercept="row")


@pytest.mark.parametrize("size", [1e6, 1e12, 1e100])
def test_a_huge_sd_is_as_good_as_a_missing_cell(size):
    gaps = np.zeros(VALUES.shape, bool)
    gaps[5:, 0] = gaps[::3, 4] = gaps[7, 1:4] = True
    missing = fitted(np.where(gaps, np.nan, VALUES))
    assert_close(fitted(sd=np.where(gaps, np.nan, SD))["value"], missing["value"])
    assert_close(fitted(sd=np.where(gaps, size, SD))["value"], missing["value"], 1e-4)
    assert missing["dof"] == 37 * 6 - gaps.sum()


@pytest.mark.parametrize("size", [1e-4, 1e-12])
def test_nearly_exact_cells_neither_stall_the_search_nor_drown_the_rest(size):
    exact = np.zeros(VALUES.shape, bool)
    exact[np.arange(0, 40, 3), np.arange(14) % 9] = True
    fit = fitted(sd=np.where(exact, size, SD))
    assert_close(fit["value"], fitted(sd=np.where(exact, 1e-3, SD))["value"], 1e-3)
    assert fit["starts_agreed"] > 5


@pytest.mark.parametrize("sd", [SD, None], ids=["cells", "unknown"])
def test_a_sample_or_feature_with_too_few_cells_is_undetermined(sd):
    values = VALUES.copy()
    values[4, 2:] = values[9] = values[2:, 6] = np.nan
    fit = fitted(values, sd)
    rows, columns = np.isin(range(40), [4, 9]), np.arange(9) == 6
    assert (np.isnan(fit["value"]) == (rows[:, None] | columns)).all()
    rest = np.ix_(~rows, ~columns)
    alone = fitted(values[rest], None if sd is None else sd[rest])
    assert_close(fit["value"].values[rest], alone["value"], 1e-6)
    assert fit["dof"] == alone["dof"]
    view = wb.distances(wb.pca(wb.normalize(fit), weighted=True))
    assert (np.isnan(view["t2"]) == rows).all()


def test_a_rank_that_would_fill_the_memory_is_refused():
    with pytest.raises(ValueError, match="limits the rank to 141"):
        fitted(np.zeros((3000, 200)), 1.0, rank=150)


def test_a_zero_sd_is_named():
    sd = SD.copy()
    sd[[3, 5], 2] = 0
    ds = wb.dataset(VALUES, sd=sd, features=list("abcdefghi"))
    with pytest.raises(ValueError, match=r'0 in 2 cells of "c" \(first: sample "3"\).*only_zeros'):
        wb.mlpca(ds, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"intercept": "col"}, '"none", "column", "row", "both"'),
        ({"starts": "many"}, '"auto"'),
        ({"starts": 0}, "starts must be a whole number"),
        ({"rank": 2.5}, "rank must be a whole number"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(**options)


def test_no_convergence_is_a_warning_and_a_flag(monkeypatch):
    monkeypatch.setattr(search, "RACE_STEPS", 1)
    monkeypatch.setattr(search, "FINAL_STEPS", 2)
    with pytest.warns(wb.ConvergenceWarning, match="rank 3"):
        assert not fitted()["converged"]


def test_a_long_run_reports_progress_and_can_be_stopped():
    heard = []

    def listen(label, done, total):
        heard.append(done / total)
        if done > 0.3:
            raise KeyboardInterrupt

    token = repeats.listener.set(listen)
    try:
        with pytest.raises(KeyboardInterrupt):
            fitted(starts=200)
    finally:
        repeats.listener.reset(token)
    assert len(heard) > 20
    assert heard == sorted(heard)


def test_a_result_survives_saving(tmp_path):
    fit = fitted(intercept="both")
    wb.save(fit, tmp_path / "fit.nc")
    loaded = wb.load(tmp_path / "fit.nc")
    assert loaded["converged"].dtype == bool
    assert_close(wb.replay(loaded)["scores"], fit["scores"])
