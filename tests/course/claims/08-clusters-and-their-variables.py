import numpy as np
from course_claims import claim, numbers
from scipy.cluster.hierarchy import linkage

import workbench as wb


def cluster_medians(found, labelled):
    return labelled["value"].to_pandas().groupby(found["cluster"].values).median()


@claim("oleic and linoleic acid, which vary most, would decide almost alone")
def _(labelled):
    variances = labelled["value"].var("sample").to_pandas()
    assert variances.nlargest(2).index.tolist() == ["oleic", "linoleic"]
    assert variances.nlargest(2).sum() > 0.85 * variances.sum()


@claim("Two, three or five clusters all look possible")
def _(oils):
    gaps = -np.diff(linkage(oils["value"], "ward")[::-1, 2])
    assert set(np.argsort(-gaps)[:3] + 2) == {2, 3, 5}


@claim("there is no gap between them")
def _(cut):
    assert cut["p_value"] > 0.2


@claim("All three parts of the noise fail the test")
def _(cut):
    assert cut["stability"].shape == (3,) and (cut["stability"] < 0.7).all()


@claim("There are five clusters, and all are stable", "calls clusters 4 and 5 separate")
def _(found):
    assert found["stability"].shape == (5,) and (found["stability"] > 0.9).all()
    assert found["category"][found["overlap"] < 0.001].values.tolist() == [4, 5]


@claim("4 and 5 lie on top of each other", "need four such axes", "Where is cluster 5 now?")
def _(found):
    four, five = (found["scores"].values[found["cluster"] == each] for each in (4, 5))
    assert found.sizes["component"] == 4
    assert (abs(four.mean(0) - five.mean(0)) < 2 * five.std(0))[:2].all()
    assert five[:, 2].max() < four[:, 2].min()


@claim(
    "Cluster 4 is exactly the 98 oils of Sardinia",
    "Cluster 5 is West Liguria, with one other oil",
    "Cluster 1 is almost all from South Apulia",
)
def _(counts):
    sardinia = counts.loc[["Coast-Sardinia", "Inland-Sardinia"]]
    assert sardinia[4].sum() == sardinia.values.sum() == counts[4].sum() == 98
    assert counts.loc["West-Liguria", 5] == counts.loc["West-Liguria"].sum() == counts[5].sum() - 1
    assert counts.loc["South-Apulia", 1] > 0.98 * counts[1].sum()


@claim("nine areas", "Calabria, Sicily and North Apulia share cluster 2")
def _(counts):
    home = counts.idxmax(axis="columns")
    assert len(home) == 9 and set(home.index[home == 2]) == {"Calabria", "Sicily", "North-Apulia"}


@claim("Oleic acid ranks first: it is lowest in cluster 1 and highest in cluster 3")
def _(ranked, found, labelled):
    oleic = cluster_medians(found, labelled)["oleic"]
    assert ranked["rank"].sel(feature="oleic") == 1 and (oleic.idxmin(), oleic.idxmax()) == (1, 3)


@claim(
    "under 0.6%, but it ranks second",
    "high in clusters 1 and 2, which are from the south, and near zero in the others",
)
def _(ranked, found, labelled):
    acid, south = labelled["value"].sel(feature="eicosenoic"), found["cluster"].values <= 2
    assert ranked["rank"].sel(feature="eicosenoic") == 2 and acid.max() < 0.6
    assert (south == (labelled["region"] == "Southern Italy")).all()
    assert acid[south].min() > 3 * acid[~south].max()


@claim(
    "All three have a stability above 0.9",
    "all of Sardinia, with about 100 southern oils and about 30 northern ones",
)
def _(three, labelled):
    regions = labelled["region"].to_pandas()
    (home,) = set(three["cluster"].values[regions == "Sardinia"])
    members = regions[three["cluster"].values == home].value_counts().round(-1)
    assert (three["stability"] > 0.9).all()
    assert (members["Southern Italy"], members["Northern Italy"]) == (100, 30)


@claim("Most of them, in pure noise")
def _(printed):
    assert numbers(printed)[0] > 4


@claim("Cluster 5 is very low in linolenic and arachidic acid")
def _(found):
    ranked = wb.rank_features(found, found["sample"][found["cluster"] == 5])
    leaders = ranked.sel(feature=["linolenic", "arachidic"])
    assert (leaders["rank"] <= 2).all() and (leaders["highest_in"] == "others").all()


@claim(
    "About half of these values are exactly 0, and the others are multiples of 0.1",
    "Outside Liguria no oil has a zero",
)
def _(acids, found, labelled):
    values = acids.values[found["cluster"] == 5]
    assert round((values == 0).mean(), 1) == 0.5 and np.allclose(values, values.round(1))
    assert (acids.values[~labelled["area"].str.contains("Liguria")] > 0).all()
