"""cluster finds what is there and no more, and its answers hold for new samples."""

import cluster_data
import numpy as np
import pursuit_data
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import adjusted_rand_score as agreement

import workbench as wb


def blobs(sizes=(24, 18, 12), features=5, gap=10.0, seed=0, **options):
    group = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).normal(size=(len(group), features))
    values += gap / 2**0.5 * np.eye(features)[group]
    names = [f"s{number}" for number in range(len(group))]
    return wb.dataset(values, samples=names, group=group, **options)


@pytest.fixture(scope="module")
def found():
    return wb.cluster(blobs())


def test_clear_clusters_are_numbered_by_size_and_called_separate(found):
    assert (found["cluster"] == found["group"] + 1).all()
    assert found["verdict"].item() == "3 separate clusters."
    assert found["membership"].dims == ("sample", "category") and found["p_value"] < 0.01
    assert np.allclose(found["membership"].sum("category"), 1) and (found["stability"] > 0.9).all()
    assert wb.metrics.neighbour_accuracy(found["scores"].values, found["group"].values) == 1


def test_the_published_sets(test_data):
    sets = {
        "area": wb.examples.load("olive_oil"),
        "cultivar": wb.examples.load("wine"),
        "origin": wb.examples.load("coffee"),
    }
    sets = [*sets.items(), ("group", pursuit_data.salmon(test_data))]
    sets.append(("group", pursuit_data.soybean(test_data)))
    results = [(label, wb.cluster(wb.scale(ds))) for label, ds in sets]
    assert np.mean([agreement(r[label], r["cluster"]) for label, r in results]) >= 0.88
    assert results[1][1]["verdict"].item().startswith("3 clusters, which overlap")


@pytest.mark.parametrize("kind", ["normal", "uniform", "log-normal", "t3", "counts"])
@pytest.mark.parametrize("shape", [(30, 300), (100, 4)])
def test_one_population_is_one_cluster(kind, shape):
    values = cluster_data.ONE_POPULATION[kind](np.random.default_rng(7), shape)
    result = wb.cluster(wb.scale(wb.dataset(values)))
    assert (result["cluster"] == 1).all() and (result["membership"] == 1).all()
    assert result["verdict"].item().startswith("One cluster") and result["scores"].shape[1] == 2


def test_clusters_that_pursuit_drew_in_noise_do_not_count():
    noise = wb.dataset(np.random.default_rng(0).normal(size=(40, 30)))
    view = wb.projection_pursuit(noise, gamma=0, mode="stepwise", starts=30)
    assert wb.cluster(wb.dataset(view["scores"].values)).sizes["category"] > 1
    assert wb.cluster(view).sizes["category"] == 1


def test_a_small_class_and_a_few_remote_blanks_are_found():
    for result in map(wb.cluster, (blobs((90, 10)), blobs((96, 4), gap=40))):
        assert (result["cluster"] == result["group"] + 1).all()


def test_a_number_asked_for_is_not_made_up_of_outliers():
    values, malignant = load_breast_cancer(return_X_y=True)
    assert agreement(malignant, wb.cluster(wb.scale(wb.dataset(values)), 2)["cluster"]) > 0.6


def test_replicates_make_no_clusters_of_their_own():
    rng, pot = np.random.default_rng(0), np.arange(72) // 8
    ds = wb.dataset(rng.normal(size=(9, 4))[pot] + 0.02 * rng.normal(size=(72, 4)), pot=pot)
    assert wb.cluster(ds).sizes["category"] > 1
    assert wb.cluster(ds, by="pot").sizes["category"] == 1
    assert wb.cluster(wb.errors_from_replicates(ds, "pot")).sizes["category"] == 1


def test_memberships_use_each_samples_errors_and_are_calibrated():
    claims = []
    for seed in range(3, 8):  # one fit to 300 samples is a little too sure, and the next too unsure
        old, new = cluster_data.dealt(wb.simulate.triangle(n_samples=1300, seed=seed), 300)
        placed = wb.predict(model := wb.cluster(old), new)
        assert model.sizes["category"] == 3 and "overlap" in model["verdict"].item()
        claims.append(cluster_data.claims(model, placed))
    given, right = np.hstack(claims)
    assert right[(given > 0.7) & (given < 0.9)].mean() == pytest.approx(0.8, abs=0.05)
    sure, sd = placed["membership"].max("category"), new["value_sd"].mean("feature")
    assert sure[sd < 0.1].mean() > 0.97 and sure[sd > 2].mean() < 0.55


def test_a_view_is_kept_with_all_that_works_on_it():
    ds = blobs(sd=0.1)
    view = wb.flip(wb.mlpca(ds, 3), 2)
    result = wb.cluster(view)
    assert (result["cluster"] == result["group"] + 1).all()
    for name in ("scores", "scores_cov", "loadings", "chi2"):
        assert result[name].variable.identical(view[name].variable)
    assert np.allclose(wb.distances(result)["t2"], wb.distances(view)["t2"])
    assert (wb.predict(result, ds)["predicted"] == result["cluster"]).all()


@pytest.mark.parametrize("before", [lambda ds: ds, wb.pca])
def test_new_samples_are_assigned_after_saving(before, tmp_path):
    wb.save(wb.cluster(before(wb.scale(blobs()))), tmp_path / "model.nc")
    new = blobs(seed=1)
    placed = wb.predict(wb.load(tmp_path / "model.nc"), new.where(new["sample"] != "s0"))
    assert (placed["predicted"][1:] == new["group"][1:] + 1).all()
    assert placed["predicted"][0].isnull() and placed["membership"][0].isnull().all()


@pytest.mark.parametrize("before", [lambda ds: ds, wb.pca])
def test_folds_use_the_names_of_the_whole_fit(before):
    result = wb.cluster(before(blobs((16, 16, 16))))  # so each fold numbers them its own way
    held_out = wb.cross_validate(result, folds=3)
    assert (held_out["predicted"] == result["cluster"]).all()
    assert (held_out["membership"].sel(category=result["cluster"]) > 0.9).all()


def test_the_label_stays_through_steps_and_spares_a_users_own(found):
    later = wb.pca(wb.scale(found.isel(sample=slice(3, None))))
    assert later["cluster"].variable.equals(found["cluster"][3:].variable)
    assert "membership" not in later and "category" not in later.dims
    assert wb.plot.scores(later).legends[0].get_title().get_text() == "Cluster"
    assert wb.replay(later)["cluster"].equals(later["cluster"])
    own = wb.cluster(wb.cluster(blobs().rename(group="cluster")), 2)
    assert own["cluster_label"].max() == 2 and set(own["cluster"].values) == {1, 2}


def test_many_clusters_are_coloured_as_classes():
    legend = wb.plot.scores(wb.cluster(blobs(), 11, method="hierarchical")).legends[0]
    assert len(legend.get_texts()) == 11


def test_the_methods_of_courses_are_those_of_their_libraries():
    ds = blobs(gap=2.5)
    values = ds["value"].values
    means = wb.cluster(ds, 4, method="kmeans")
    assert (
        agreement(means["cluster"], KMeans(4, n_init=10, random_state=0).fit_predict(values)) == 1
    )
    assert (means["predicted"] == means["cluster"]).all() and means["stability"].min() < 0.7
    tree = wb.cluster(ds, 4, method="hierarchical", linkage="average")
    assert agreement(tree["cluster"], fcluster(linkage(values, "average"), 4, "maxclust")) == 1
    assert wb.cluster(blobs(), method="kmeans").sizes["category"] == 3


@pytest.mark.parametrize("method", ["auto", "kmeans", "hierarchical"])
@pytest.mark.parametrize(("shape", "count"), [((4, 1), 2), ((5, 40), 4), ((9, 2), 1), ((12, 1), 5)])
def test_tiny_tables_get_the_number_asked_for(method, shape, count):
    ds = wb.dataset(np.random.default_rng(0).normal(size=shape), sd=0.05)
    result = wb.cluster(ds, count, method=method)
    assert len(set(result["cluster"].values)) == count == result.sizes["category"]
    assert np.isfinite(result["membership"]).all() and np.isfinite(result["scores"]).all()


def test_units_do_not_matter(found):
    assert wb.cluster(wb.convert_units(blobs(), 1e-9))["cluster"].equals(found["cluster"])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda ds: wb.cluster(ds, "three"), "n_clusters must be a whole number"),
        (lambda ds: wb.cluster(ds, linkage="single"), 'goes with method="hierarchical"'),
        (lambda ds: wb.cluster(ds, by="pot"), 'no sample label "pot"'),
        (lambda ds: wb.cluster(ds, by="group"), '3 sets of replicates.*by="sample"'),
        (lambda ds: wb.cluster(ds.isel(sample=slice(5)), 5), "at least 6 independent samples"),
        (lambda ds: wb.cluster(ds.where((ds["sample"] != "s7") | (ds["feature"] != 1))), '"s7"'),
        (lambda ds: wb.cluster(wb.dataset(np.ones((9, 3)))), "do not differ"),
        (lambda ds: wb.cluster(blobs((5001,)), method="hierarchical"), "at most 5,000 samples"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call(blobs())


def test_the_verdict_names_the_axes_that_show_a_hidden_gap():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0, 0], [60, 0, 0], [0, 40, 5], [0, 40, -5]])
    points = np.repeat(centres, [60, 50, 40, 30], axis=0) + rng.normal(size=(180, 3))
    view = wb.pca(wb.dataset(points), 3)
    hint = " Axes 1 and 3 show the gap between clusters 3 and 4."
    assert wb.cluster(view, 4)["verdict"].item() == "4 separate clusters." + hint
    shown = wb.cluster(view.sel(component=[3, 1, 2]), 4)["verdict"].item()
    assert "clusters 3 and 4" not in shown
