import numpy as np
from sklearn.decomposition import PCA
from tables import measured
from view_support import HOSTILE

import workbench as wb


def test_the_table_has_each_components_figures():
    ds = measured("equal")
    found, theirs = wb.summary(wb.pca(ds, 3).sel(component=[1, 2])), PCA(2).fit(ds["value"])
    table = found.components
    assert list(table.index) == ["PC 1", "PC 2"] and found.facts["Steps"] == "pca → select"
    np.testing.assert_allclose(table["Explained (%)"], 100 * theirs.explained_variance_ratio_)
    np.testing.assert_allclose(table["Score sd"] ** 2, theirs.explained_variance_)
    np.testing.assert_allclose(table["Median error"], 0.01)
    assert "12 samples × 15 features, with uncertainties" in str(found)
    assert "χ²" in wb.summary(wb.mlpca(ds, 3)).facts


def test_a_users_text_stays_text():
    assert HOSTILE not in wb.summary(wb.pca(measured()).assign_attrs(source=HOSTILE))._repr_html_()


def test_a_printout_shows_no_record():
    assert "record" not in repr(wb.pca(measured()))
