import numpy as np
import pytest
from tables import assert_close, measured

import workbench as wb


@pytest.fixture(scope="module")
def view():
    return wb.pca(measured(), 3)


@pytest.mark.parametrize(
    "edit", [lambda scores: scores * [1, -1, 1], lambda scores: scores / scores.std("sample")]
)
@pytest.mark.parametrize("use", [wb.panels.scores, wb.plot.scores, wb.transparency, wb.summary])
def test_scores_changed_by_hand_are_refused_with_the_right_way(view, edit, use):
    for each in (view, view.isel(sample=[4, 2, 7, 1])):
        with pytest.raises(ValueError, match=r"wb\.flip.*wb\.standardize_scores"):
            use(each.assign(scores=edit(each["scores"])))


def test_scores_and_covariances_changed_together_are_taken(view):
    wb.transparency(view.assign(scores=2 * view["scores"], scores_cov=4 * view["scores_cov"]))


@pytest.mark.parametrize("change", [lambda view: wb.flip(view, [1, 3]), wb.standardize_scores])
def test_the_view_stays_consistent(view, change):
    ds, changed = measured(), change(view)
    axes = changed["projection"].values
    assert_close(changed["scores"], (ds["value"].values - changed["offset"].values) @ axes)
    assert_close(changed["scores_cov"], axes.T @ wb.covariance(ds).values @ axes)
    product = [each["scores"].values @ each["loadings"].values.T for each in (changed, view)]
    assert_close(*product)
    assert_close(wb.project(changed, ds)["scores"], changed["scores"])
    assert_close(wb.distances(changed)["t2"], wb.distances(view)["t2"])
    before, after = change(wb.bootstrap(view, draws=20)), wb.bootstrap(changed, draws=20)
    for name in ("scores_cov", "loadings_sd"):
        assert_close(after[name], before[name])


def test_bad_input_is_named(view):
    with pytest.raises(ValueError, match="one of 1, 2, 3, not 0"):
        wb.flip(view, 0)
    with pytest.raises(ValueError, match="needs a view"):
        wb.flip(measured())


def test_units_change_with_their_errors():
    ds = measured("shared")
    with pytest.raises(ValueError, match=r"wb\.convert_units"):
        wb.pca(ds * 1000)
    factors = np.arange(1.0, 16)
    gapped = ds.where(ds["feature"] != 420)
    converted = wb.convert_units(
        gapped, dict(zip(ds["feature"].values[::-1], factors[::-1], strict=True)), units="µg/L"
    )
    assert_close(converted["value"], gapped["value"] * factors)
    assert_close(wb.covariance(converted), wb.covariance(gapped) * np.outer(factors, factors))
    assert converted["value_sd"].attrs["units"] == "µg/L"
    with pytest.raises(ValueError, match='0 or not a number for "400"'):
        wb.convert_units(ds, factors - 1)
