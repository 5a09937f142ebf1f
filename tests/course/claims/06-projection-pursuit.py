import numpy as np
from course_claims import claim, numbers
from pytest import approx
from scipy import stats
from scipy.spatial.distance import cdist

import workbench as wb
from workbench.metrics import fisher_ratio, neighbour_accuracy


def gap(view, first, second):
    """The distance between the nearest oils of two regions, in standardised axes."""
    scores = view.scores / view.scores.std("sample")
    return cdist(scores[view.region == first], scores[view.region == second]).min()


def north_against_sardinia(view):
    return fisher_ratio(view.isel(sample=view.region != "Southern Italy"), "region")


def plane_kurtosis(points):
    centred = points - points.mean(axis=0)
    precision = np.linalg.inv(np.cov(centred.T, bias=True))
    return np.mean(np.einsum("ij,jk,ik->i", centred, precision, centred) ** 2)


@claim("turning.rotation = (170, 0)", "first two components, and it has no gaps")
def _(cloud):
    azimuth = np.radians(170)
    screen = [[-np.sin(azimuth), 0], [np.cos(azimuth), 0], [0, 1]]
    seen = cloud.scores.values / np.ptp(cloud.scores.values, axis=0) @ screen
    assert neighbour_accuracy(seen, cloud.group.values) > 0.97
    assert neighbour_accuracy(cloud.sel(component=[1, 2]), "group") < 0.85


@claim("They differ in what they look for")
def _(hidden):
    assert hidden.sizes["feature"] == 10
    assert (hidden.value @ hidden.true_loadings).var("sample").max() < 1
    assert fisher_ratio(wb.pca(hidden), "group") < 0.5
    assert fisher_ratio(wb.projection_pursuit(hidden), "group") > 8


@claim("Near 1, the least possible", "| Flat | 1.8 |", "| Gaussian | 3 |")
def _():
    shapes = stats.bernoulli(0.5), stats.uniform(), stats.norm()
    assert [3 + shape.stats("k") for shape in shapes] == approx([1, 1.8, 3])


@claim("The variance is greatest along the groups, and the kurtosis is least across them")
def _():
    two = wb.simulate.hidden_clusters(2, n_features=2)
    assert wb.metrics.subspace_angle(wb.pca(two, 1), two.true_loadings) > 80
    across = wb.projection_pursuit(two, 1, gamma=0)
    assert wb.metrics.subspace_angle(across, two.true_loadings) < 10


@claim("A Gaussian cloud then has $K = 8$", "the least possible, 4", "come close to that")
def _():
    cloud = np.random.default_rng(0).standard_normal((30_000, 2))
    assert plane_kurtosis(cloud) == approx(8, abs=0.15)
    assert plane_kurtosis(cloud / np.linalg.norm(cloud, axis=1, keepdims=True)) == approx(4, 0.01)
    corners = np.tile([[0, 0], [2, 0], [1, 3**0.5]], (10_000, 1))
    assert plane_kurtosis(corners + 0.1 * cloud) == approx(4, abs=0.2)


@claim("eight fatty acids in 572 olive oils, from nine areas in three regions")
def _():
    oil = wb.examples.load("olive_oil")
    assert oil.value.shape == (572, 8)
    assert (len(set(oil.area.values)), len(set(oil.region.values))) == (9, 3)


@claim("the regions touch", "opens a gap between the south and Sardinia")
def _(oil, pursuit):
    assert gap(wb.pca(oil), "Southern Italy", "Sardinia") < 0.1
    assert gap(pursuit, "Southern Italy", "Sardinia") > 0.7


@claim("splits the north in two, and lays one part over Sardinia", "which northern area")
def _(pursuit):
    centres = pursuit.scores.groupby("area").mean() / pursuit.scores.std("sample")
    distance = np.sqrt(((centres - centres.sel(area="Inland-Sardinia")) ** 2).sum("component"))
    assert distance.sel(area="West-Liguria") < 0.5
    assert (distance.sel(area=["East-Liguria", "Umbria"]) > 1.5).all()


@claim("Eicosenoic acid weighs most", "at least 0.1% of it, and no other oil has more than 0.03%")
def _(pursuit):
    assert abs(pursuit.loadings[:, 0]).idxmax() == "eicosenoic"
    acid = wb.examples.load("olive_oil").value.sel(feature="eicosenoic")
    south = acid.region == "Southern Italy"
    assert acid[south].min() == 0.1 and acid[~south].max() == 0.03


@claim("Draw a loop round the large cloud on the right", "oil.drop_sel(sample=panel.selection)")
def _(oil, pursuit, panel):
    panel.selection = pursuit.sample[(pursuit.scores > [0.3, -0.3]).all("component")]
    assert (panel.selected.area == "South-Apulia").mean() > 0.9
    assert oil.drop_sel(sample=panel.selection).sizes["sample"] == 572 - len(panel.selection)


@claim("Most starts agree on the lowest value")
def _(pursuit):
    assert pursuit.optimum_hits[0] > pursuit.starts / 2


@claim("Optima 1 and 2 separate Sardinia from the north", "a little lower than its 7.5")
def _(pursuit):
    best, *others = (wb.choose_optimum(pursuit, number) for number in range(3))
    assert round(fisher_ratio(best, "region"), 1) == 7.5 and north_against_sardinia(best) < 1.5
    for view in others:
        assert 7 < fisher_ratio(view, "region") < fisher_ratio(best, "region")
        assert north_against_sardinia(view) > 5


@claim("To PCA it is an ordinary Sardinian oil")
def _(oil, odd):
    view = wb.pca(oil)
    assert oil.region.sel(sample=odd) == "Sardinia"
    assert (abs(view.scores.sel(sample=odd)) < view.scores.std("sample")).all()


@claim("Nearly 2% is unaccounted for, more than in any other oil", "its last two components")
def _(raw, totals, odd):
    assert totals.idxmin() == odd and 1.8 < 100 - totals.min() < 2
    assert wb.metrics.subspace_angle(wb.pca(raw, 8).loadings[:, -2:], np.ones(8)) < 25


@claim("the first axis sets group A apart, and lets B and C overlap", "8.9 against 9.1")
def _(hidden, stepwise):
    first = stepwise.sel(component=[1])
    assert neighbour_accuracy(first, first.group == "A") > 0.9
    assert neighbour_accuracy(first.isel(sample=first.group != "A"), "group") < 0.85
    views = stepwise, wb.projection_pursuit(hidden)
    assert [round(fisher_ratio(view, "group"), 1) for view in views] == [8.9, 9.1]


@claim("Plain kurtosis loses them", "finds them again", "finds these groups too")
def _(printed, unequal):
    plain, recentred = numbers(printed)
    assert unequal.group.to_series().value_counts().tolist() == [500, 150]
    assert plain < 0.2 and recentred > 3
    assert fisher_ratio(wb.projection_pursuit(unequal, 1), "group") > 3


@claim("PCA changes", "Pursuit finds the same plane with the same $K$", "once a ridge is added")
def _(printed, raw, oil):
    def angle(method, **options):
        return wb.metrics.subspace_angle(
            *(method(ds, **options).scores.values for ds in (raw, oil))
        )

    assert len(set(numbers(printed))) == 1 and angle(wb.projection_pursuit, gamma=0) < 0.1
    assert angle(wb.pca) > 20 and angle(wb.projection_pursuit, gamma=0.3) > 5
