import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix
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


def test_the_tables_of_a_class_model_agree_with_its_held_out_answers():
    model = wb.plsda(wb.scale(wb.examples.load("wine")), "cultivar", 1)
    found, known, given = wb.summary(model), model["cultivar"], model["predicted_cv"]
    counts = confusion_matrix(known, given.astype(int))
    np.testing.assert_array_equal(found.tables["Confusion matrix, held out"], counts)
    assert f"puts {np.trace(counts) / 178:.0%} of held-out samples" in str(found)


def test_clusters_keep_their_stability_beside_that_of_the_features():
    clusters = wb.cluster(wb.pca(wb.scale(wb.examples.load("wine")), 3))
    ranked = wb.rank_features(clusters, "cluster")
    for result in (clusters, ranked):
        table = wb.summary(result).tables["Clusters"]
        np.testing.assert_array_equal(table["Stability"], clusters["stability"])
        np.testing.assert_array_equal(table["Samples"], np.bincount(clusters["cluster"])[1:])
    top = wb.summary(ranked).tables["Top features"]
    assert top.index.tolist() == ranked["effect"].to_series().nlargest(10).index.tolist()


def test_noise_gets_no_hopeful_verdict():
    random = np.random.default_rng(0)
    noise = wb.dataset(random.normal(size=(60, 8)), kind=["a", "b"] * 30, dose=random.random(60))
    assert "no better than guessing" in str(wb.summary(wb.pls(noise, "dose", 3)))
    assert "No feature differs much" in str(wb.summary(wb.rank_features(noise, "kind")))


def test_cells_that_a_robust_fit_left_out_are_named_after_later_steps():
    random = np.random.default_rng(0)
    values = random.normal(random.uniform(1, 2, (30, 2)) @ random.uniform(1, 2, (2, 6)), 0.01)
    values[[4, 9], [1, 5]] += 5
    fit = wb.mlpca(wb.dataset(values, sd=0.01, features=list("abcdef")), 2, robust=True)
    for result, named in ((fit, {4: "b", 9: "f"}), (wb.pca(fit.drop_sel(sample=4)), {9: "f"})):
        table = wb.summary(result).tables["Cells left out of the fit"]
        assert table["Features"].to_dict() == named


def test_resolved_components_share_the_whole_signal():
    resolved = wb.mcr(wb.simulate.mixtures(), 3, starts=1)
    shares = wb.summary(resolved).components["Signal (%)"]
    np.testing.assert_allclose(shares.sum(), 100)
    np.testing.assert_allclose(
        wb.summary(resolved.isel(component=[0])).components["Signal (%)"], shares[:1]
    )


def test_samples_whose_names_repeat_are_still_called_by_them():
    rng = np.random.default_rng(0)
    values = np.outer(amounts := rng.uniform(1, 2, 30), np.arange(1, 9)) + rng.normal(
        0, 0.01, (30, 8)
    )
    names = np.repeat([f"oil {k}" for k in range(15)], 2)
    model = wb.pls(wb.dataset(values, y=amounts), "y", 1)
    values[3, 2] = -5
    ds = wb.dataset(values, samples=names)
    assert wb.summary(wb.predict(model, ds)).tables["Predictions"].index[3] == "oil 1 #3"
    assert (
        "oil 1 #3"
        in wb.summary(wb.mlpca(ds, 1, robust=True)).tables["Cells left out of the fit"].index
    )
    assert "oil 1 #3" in [text.get_text() for text in wb.plot.distances(wb.pca(ds)).axes[0].texts]
    with pytest.raises(ValueError, match='sample "oil 1 #3"'):
        wb.log(ds)
