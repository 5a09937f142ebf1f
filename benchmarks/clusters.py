"""Clusters and ranked features: what is found beside the usual methods, and what it costs.

Run ``python benchmarks/clusters.py [five] [others] [nothing] [simulated] [calibration] [views]
[ranking] [scale]``; all by default. Most real sets need WORKBENCH_TEST_DATA.

The rules were tuned on the ``five`` sets, on iris, and on simulations like the first six of
``nothing``. Breast cancer shaped only the rule for a given number. The rest were only measured.
"""

import os
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from timing import peak_megabytes, timed

import workbench as wb
from workbench.steps.clusters.rank_features import Contrasts

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import cluster_data
import pursuit_data

DATA = Path(os.environ.get("WORKBENCH_TEST_DATA", "."))
LARGE = """
import numpy as np
import workbench as wb
values = np.random.default_rng(0).normal(size=({0}, {1}))
values[:, : {1} // 10] += 5 * (np.arange({0}) % 3)[:, None]
found = wb.cluster(wb.scale(wb.dataset(values, sd={2})))
assert found.sizes["category"] == 3
wb.rank_features(found, "cluster")
"""


def five_axes(values):
    return PCA(min(5, *values.shape), random_state=0).fit_transform(values)


def by_silhouette(values):
    counts = range(2, min(13, len(values)))
    found = (KMeans(k, n_init=10, random_state=0).fit_predict(values) for k in counts)
    return max(found, key=partial(silhouette_score, values))


def by_bic(values):
    # Components of under ten samples collapse, and BIC then takes the most that it can get.
    scores, counts = five_axes(values), range(1, 1 + np.clip(len(values) // 10, 2, 12))
    fits = (GaussianMixture(k, n_init=3, random_state=0).fit(scores) for k in counts)
    return min(fits, key=lambda fit: fit.bic(scores)).predict(scores)


PEERS = {
    "k-means": by_silhouette,
    "HDBSCAN": lambda values: HDBSCAN(copy=True).fit_predict(five_axes(values)),
    "mixture": by_bic,
}


def compared(ds, truth):
    """Return each method's adjusted Rand index, number of clusters and CPU seconds."""
    calls = {"cluster": lambda: wb.cluster(ds)["cluster"].values}
    calls |= {name: partial(peer, ds["value"].values) for name, peer in PEERS.items()}
    row = {}
    for name, call in calls.items():
        seconds, found = timed(call, 1)
        row[name, "ARI"] = np.nan if truth is None else adjusted_rand_score(truth, found)
        row[name, "k"], row[name, "s"] = max(len(set(found) - {-1}), 1), seconds
    return row


def show(rows):
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string(), flush=True)


def on_real(sets):
    show({name: compared(wb.scale(ds), truth) for name, (ds, truth) in sets.items()})


def labelled(ds, label):
    return ds, ds[label].values


def five():
    on_real(
        {
            "olive oil": labelled(wb.examples.load("olive_oil"), "area"),
            "wine": labelled(wb.examples.load("wine"), "cultivar"),
            "coffee": labelled(wb.examples.load("coffee"), "origin"),
            "salmon": labelled(pursuit_data.salmon(DATA), "group"),
            "soybean": labelled(pursuit_data.soybean(DATA), "group"),
        }
    )


def others():
    sets = {}
    for name in ("iris", "digits", "breast_cancer"):
        values, truth = getattr(datasets, f"load_{name}")(return_X_y=True)
        sets[name] = wb.dataset(values), truth
    stones = wb.read(DATA / "files/arch.xlsx")
    quarries = pd.Series(stones["name"].values).str.extract(r"^\d+(K|BL|SH|AN)")[0]
    sets["obsidian"] = stones.isel(sample=quarries.notna().values), quarries.dropna().values
    sets["ST000002"] = labelled(wb.read(DATA / "files/ST000002_AN000002_clean.csv"), "Groups")
    gastric = wb.log(wb.read(DATA / "files/GastricCancer_NMR.xlsx").dropna("feature"))
    sets["gastric, QC or not"] = gastric, gastric["SampleType"].values
    sets["cow diet"] = labelled(pursuit_data.cow_diet(DATA), "group")
    corn = [wb.read(DATA / "files/corn.mat", variable=f"{n}spec") for n in ("m5", "mp5", "mp6")]
    sets["corn instruments"] = (
        wb.dataset(np.vstack([c["value"] for c in corn])),
        np.arange(240) // 80,
    )
    for name in ("ABS_plastic.csv", "Honey2021.csv", "Dataset-Baltimore_con.txt"):
        sets[f"{name} (no classes)"] = wb.read(DATA / "files" / name), None
    on_real(sets)
    for name, (ds, truth) in sets.items():
        if truth is not None and name != "digits":
            count, scaled = len(set(truth)), wb.scale(ds)
            found = (wb.cluster(scaled, count, method=m)["cluster"] for m in ("auto", "kmeans"))
            scores = [round(adjusted_rand_score(truth, each), 2) for each in found]
            print(f"{name}, given {count} clusters: the default and k-means reach {scores}")


def nothing(repeats=5):
    """How often one population is called one cluster; and the peers' count in one 500 × 3."""
    shapes, rows = [(30, 500), (60, 1000), (50, 4), (200, 10), (500, 3)], {}
    for name, draw in cluster_data.ONE_POPULATION.items():
        rows[name] = {}
        for shape in shapes:
            tables = (draw(np.random.default_rng([100, seed]), shape) for seed in range(repeats))
            scaled = [wb.scale(wb.dataset(values)) for values in tables]
            ones = [wb.cluster(ds).sizes["category"] == 1 for ds in scaled]
            rows[name]["{} × {}".format(*shape)] = np.mean(ones)
        for peer, call in PEERS.items():
            rows[name][f"{peer}'s k"] = max(len(set(call(scaled[0]["value"].values)) - {-1}), 1)
    show(rows)


def simulated(repeats=3):
    def made(make, seed, **options):
        values, truth = make(random_state=seed, **options)
        return wb.dataset(values, group=truth)

    blobs = partial(made, datasets.make_blobs)
    makers = {
        "hidden, 2 classes": lambda s: wb.simulate.hidden_clusters(2, seed=s),
        "hidden, 3 classes": lambda s: wb.simulate.hidden_clusters(3, seed=s),
        "few samples, 3 classes": lambda s: wb.simulate.few_samples(3, seed=s),
        "6 blobs in 120 × 12": partial(
            blobs, n_samples=120, n_features=12, centers=6, cluster_std=3
        ),
        "uneven blobs": partial(
            blobs, n_samples=[200, 40, 10], n_features=6, cluster_std=[2, 1, 0.5]
        ),
        "4 blobs in 40 × 2,000": partial(
            blobs, n_samples=40, n_features=2000, centers=4, cluster_std=20
        ),
        "redundant features": partial(
            made,
            datasets.make_classification,
            n_samples=300,
            n_informative=4,
            n_redundant=8,
            n_classes=3,
            n_clusters_per_class=1,
            class_sep=3,
            flip_y=0,
        ),
        "two moons": partial(made, datasets.make_moons, n_samples=300, noise=0.07),
    }
    rows = {}
    for name, make in makers.items():
        sets = (make(seed) for seed in range(repeats))
        rows[name] = pd.DataFrame(
            [compared(wb.scale(ds), ds["group"].values) for ds in sets]
        ).mean()
    show(rows)


def calibration(repeats=10):
    """Of the memberships near each value, the share that are right: for new samples."""
    for errors, prepare in [
        ("sample", lambda ds: ds),
        ("sample", partial(wb.mlpca, rank=2)),
        ("cell", partial(wb.mlpca, rank=2)),
    ]:
        counts, claims = [], []
        for seed in range(100, 100 + repeats):
            ds = wb.simulate.triangle(n_samples=1300, errors=errors, seed=seed)
            old, new = cluster_data.dealt(ds, 300)
            model = wb.cluster(prepare(old))
            counts.append(model.sizes["category"])
            claims.append(cluster_data.claims(model, wb.predict(model, new)))
        given, right = np.hstack(claims)
        bins = pd.cut(given, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1], include_lowest=True)
        print(f"errors by {errors}, {model.attrs['steps']}: clusters {counts}")
        table = pd.DataFrame({"given": given, "right": right}).groupby(bins, observed=True).mean()
        print(table.T.round(3).to_string(), flush=True)


def views(repeats=10):
    """Pursuit with no ridge draws clusters in noise. They must not count."""
    for shape in [(30, 500), (40, 20), (100, 30)]:
        tables = (np.random.default_rng(seed).normal(size=shape) for seed in range(repeats))
        drawn = (wb.projection_pursuit(wb.dataset(t), gamma=0, mode="stepwise") for t in tables)
        print(shape, [wb.cluster(view).sizes["category"] for view in drawn], flush=True)


def ranking(repeats=20):
    """The share of 10 changed features, of 500 log-normal ones, that reach the top ten."""
    found = []
    for seed in range(repeats):
        rng, group = np.random.default_rng(seed), np.arange(60) % 2
        values = np.exp(1.5 * (rng.normal(size=(60, 500)) + np.outer(group, np.arange(500) < 10)))
        values[rng.random(values.shape) < 0.1] = np.nan
        ours = wb.rank_features(wb.dataset(values, group=group), "group")
        anova = f_classif(np.where(np.isnan(values), np.nanmedian(values, axis=0), values), group)
        found.append(
            [(ours["rank"].values[:10] <= 10).mean(), (np.argsort(-anova[0])[:10] < 10).mean()]
        )
    print("rank_features {:.2f}, ANOVA {:.2f}".format(*np.mean(found, axis=0)))
    for shape in [(140, 149), (74, 1117), (2000, 200), (100, 30_000), (100_000, 20)]:
        contrasts = Contrasts.of(wb.dataset(np.random.default_rng(0).normal(size=shape)))
        seconds = timed(partial(contrasts.selected, np.arange(shape[0] // 5)))[0]
        print(f"a lasso in {shape}: {1000 * seconds:.0f} ms", flush=True)


def scale():
    for shape in [(100_000, 20), (100, 30_000)]:
        values = np.random.default_rng(0).normal(size=shape)
        values[:, : shape[1] // 10] += 5 * (np.arange(shape[0]) % 3)[:, None]
        ds = wb.scale(wb.dataset(values))
        seconds, found = timed(partial(wb.cluster, ds), 1)
        ranked = timed(partial(wb.rank_features, found, "cluster"), 1)[0]
        peaks = [
            round(peak_megabytes(LARGE.format(*shape, sd)))
            for sd in (None, "0.1 + abs(values) / 50")
        ]
        print(
            f"{shape}: cluster {seconds:.1f} s, rank_features {ranked:.1f} s, {peaks} MB",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [five, others, nothing, simulated, calibration, views, ranking, scale]
    with threadpool_limits(1):
        for part in parts:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                print(f"\n{part.__name__}")
                part()
