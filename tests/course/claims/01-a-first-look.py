import math

import numpy as np
from course_claims import claim, numbers

import workbench as wb
from workbench.metrics import fisher_ratio


def cultivar_means(view, component):
    return view["scores"].sel(component=component).groupby("cultivar").mean().to_pandas()


def largest_loadings(view, component):
    return view["loadings"].sel(component=component).to_pandas().nlargest(2).index.tolist()


@claim("numbered 0, 1 and 2", "2,314 numbers")
def _(wine, table):
    assert set(wine["cultivar"].values) == {0, 1, 2}
    assert table.shape == (178, 13) and table.size == 2314


@claim("there are 78 such plots", "A wine with more flavanoids has more phenols")
def _(table):
    assert math.comb(table.shape[1], 2) == 78
    assert table["flavanoids"].corr(table["total_phenols"]) > 0.8


@claim("PC 1 holds 99.8%", "cultivars 1 and 2 lie on top of each other")
def _(unscaled):
    assert round(unscaled["explained"][0].item(), 3) == 0.998
    assert fisher_ratio(unscaled.isel(sample=unscaled["cultivar"].values > 0), "cultivar") < 0.3


@claim("Proline has far larger numbers than any other feature, so PC 1 is almost only proline")
def _(table, unscaled):
    assert table["proline"].std() > 20 * table.drop(columns="proline").std().max()
    assert unscaled["loadings"].sel(feature="proline", component=1) > 0.999


@claim("PC 1 holds 36% and PC 2 holds 19%", "shows 55%")
def _(table, result):
    shares = np.linalg.eigvalsh(table.corr())[::-1] / 13
    assert np.allclose(result["explained"], shares[:8])
    assert np.round([*shares[:2], shares[:2].sum()], 2).tolist() == [0.36, 0.19, 0.55]


@claim("the first three components stand above the rest")
def _(result):
    falls = -np.diff(result["explained"])
    assert falls[:3].min() > 2 * falls[3:].max()


@claim("The three cultivars form three groups, which touch at their edges")
def _(result):
    plane = result["scores"].isel(component=[0, 1])
    nearest = ((plane - plane.groupby("cultivar").mean().rename(cultivar="c")) ** 2).sum(
        "component"
    )
    assert 0.95 < (nearest.idxmin("c") == result["cultivar"]).mean() < 1


@claim("Does PC 3 help")
def _(result):
    assert np.ptp(cultivar_means(result, 3)) < np.ptp(cultivar_means(result, 2)) / 4


@claim(
    "flavanoids and total phenols have the largest positive loadings",
    "Cultivar 0 lies on the right, and cultivar 2 on the left",
)
def _(result):
    assert largest_loadings(result, 1) == ["flavanoids", "total_phenols"]
    assert cultivar_means(result, 1).is_monotonic_decreasing


@claim("colour intensity and alcohol have the largest loadings. Cultivar 1 lies at the bottom")
def _(result):
    assert largest_loadings(result, 2) == ["color_intensity", "alcohol"]
    assert cultivar_means(result, 2).idxmin() == 1


@claim(
    "Cultivar 0 has the most flavanoids and cultivar 2 the least",
    "Cultivar 1 has the least colour and the least alcohol",
)
def _(means):
    assert means["flavanoids"].is_monotonic_decreasing
    assert means["color_intensity"].idxmin() == means["alcohol"].idxmin() == 1


@claim("Are these wines high or low in flavanoids?")
def _(result):
    left = result["sample"][(result["scores"][:, 0] < -1) & (result["scores"][:, 1] > -0.5)]
    flavanoids = wb.rank_features(result, left).sel(feature="flavanoids")
    assert flavanoids["effect"] > 0.9 and flavanoids["fold_change"] > 1
    assert flavanoids["highest_in"] == "others"


@claim("it is magnesium, which now has the largest sd", "With scaling it is flavanoids")
def _(printed, changed):
    assert printed.split() == ["magnesium", "flavanoids"]
    assert changed["value"].std("sample").idxmax() == "magnesium"


@claim("Eight. But two were enough")
def _(printed):
    assert numbers(printed)[6] < 0.9 < numbers(printed)[7]


@claim(
    "572 Italian olive oils",
    "Northern Italy. Oleic acid has the largest loading on PC 1",
    "Palmitic and palmitoleic acid have the opposite sign, so these oils have less of them",
)
def _(oils):
    first, acids = oils.sel(component=1), ["palmitic", "palmitoleic"]
    oleic = first["loadings"].sel(feature="oleic")
    assert oils.sizes["sample"] == 572 and abs(first["loadings"]).idxmax() == "oleic"
    assert (oleic * first["scores"]).groupby("region").mean().idxmax() == "Northern Italy"
    assert (oleic * first["loadings"].sel(feature=acids) < 0).all()
    assert (oils["value"].sel(feature=acids).groupby("region").mean()[0] < 0).all()
