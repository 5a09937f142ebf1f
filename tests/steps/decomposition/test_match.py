import numpy as np
import pandas as pd
import pytest
import xarray as xr

import workbench as wb


@pytest.fixture(scope="module")
def result():
    return wb.ica(wb.simulate.mixtures(), 3)


@pytest.fixture(scope="module")
def library(result):
    return result["true_sources"].T.to_pandas()


def test_entries_are_ranked_by_correlation(result, library, tmp_path):
    found = wb.match(result, library)
    expected = np.corrcoef(result["loadings"].T, library)[:3, 3:]
    np.testing.assert_allclose(found["correlation"], expected)
    np.testing.assert_array_equal(found["ranked"], library.index.values[np.argsort(-abs(expected))])
    best = library.loc[found["best"].values[0]]
    line = np.polyfit(best, result["loadings"][:, 0], 1)
    np.testing.assert_allclose(found["best_spectrum"][0], np.polyval(line, best))
    wb.save(found, tmp_path / "match.nc")
    xr.testing.assert_identical(wb.load(tmp_path / "match.nc"), found)


@pytest.mark.parametrize(
    "form",
    [
        wb.dataset,
        xr.DataArray,
        lambda frame: frame.iloc[:, ::-1] * 1e-9 + 1e-5,
        lambda frame: dict(frame.iterrows()),
        lambda frame: frame.rename(columns=repr).reset_index(),
    ],
    ids=["dataset", "DataArray", "reversed and rescaled", "dict", "as read from CSV"],
)
def test_every_form_of_library_gives_the_same(result, library, form):
    xr.testing.assert_allclose(wb.match(result, form(library)), wb.match(result, library))


def test_only_the_overlap_counts(result, library):
    coarse = library.iloc[:, 100:301:2]
    found = wb.match(result, coarse)
    inside = result["feature"].values[100:301]
    spectra = [np.interp(inside, coarse.columns, row) for row in coarse.values]
    expected = np.corrcoef(result["loadings"].values[100:301].T, spectra)[:3, 3:]
    np.testing.assert_allclose(found["correlation"], expected)
    assert (found["overlap"] == 201).all()
    assert (wb.match(result, library.drop(columns=library.columns[50:90]))["overlap"] == 360).all()


def test_a_scrap_or_a_flat_line_never_wins(result, library):
    scrap = result["loadings"].sel(component=1).to_pandas().iloc[:5]
    flat = pd.Series(0.1, library.columns)
    found = wb.match(result, {"scrap": scrap, "flat": flat, **dict(library.iterrows())})
    assert found["ranked"].values[:, 3:].tolist() == [["scrap", "flat"]] * 3
    assert found["correlation"].sel(entry=["scrap", "flat"]).isnull().all()


def test_an_upside_down_spectrum_matches(result, library):
    found = wb.match(result, -library)
    np.testing.assert_array_equal(found["best"], wb.match(result, library)["best"])
    assert (found["ranked_correlation"].sel(rank=1) < -0.98).all()


def test_named_features_match_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 6)), columns=list("abcdef"))
    view = wb.pca(wb.dataset(frame))
    library = view["loadings"].T.to_pandas()[list("fdcb")].assign(z=1.0)
    np.testing.assert_allclose(np.diag(wb.match(view, library)["correlation"]), 1)


def test_landscapes_match_across_grids():
    result = wb.ica(wb.unfold(wb.simulate.mixtures("eem")), 3)
    library = wb.simulate.mixtures("eem", n_features=50)["true_sources"].T
    found = wb.match(result, library)
    assert sorted(found["best"].values) == ["source 1", "source 2", "source 3"]
    assert (found["ranked_correlation"].sel(rank=1) > 0.98).all()
    assert wb.refold(found["best_spectrum"]).shape == (80, 40, 3)


def test_axes_that_do_not_meet_are_refused(result, library):
    with pytest.raises(ValueError, match="same units or names"):
        wb.match(result, library.rename(columns=lambda shift: shift * 100))
    with pytest.raises(ValueError, match="only one of them has an axis"):
        wb.match(result, np.ones((2, 1000)))
