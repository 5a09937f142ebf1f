import numpy as np
from course_claims import claim, numbers

from workbench.views.resolution import solution_at

METALS = ["Cd", "Cu", "Fe", "Mn", "Ni", "Pb", "Zn"]


def shares_along_the_slider(ranges, species, source):
    for step in (-10, 0, 10):
        profiles, _, means = solution_at(ranges, step)
        parts = means * profiles[:, ranges.indexes["feature"].get_loc(species)]
        yield parts[source - 1] / parts.sum()


@claim("418 hourly samples", "June, November and March", "eight trace elements")
def _(air):
    assert air["value_sd"].shape == (418, 8 + 5)
    assert air["Date"].dt.month.to_pandas().unique().tolist() == [6, 11, 3]


@claim(
    "all seven metals and both kinds of carbon on the same side",
    "PC 2 has large negative loadings for lead and copper",
)
def _(wb, air):
    loadings = wb.pca(wb.scale(air))["loadings"].to_pandas()
    assert (loadings.loc[[*METALS, "OC", "EC"], 1] > 0.1).all()
    assert (loadings.loc[["Pb", "Cu"], 2] < -0.25).all()


@claim("Both point to seven", "With six, the misfit is more than twice", "With eight, the two")
def _(scan):
    assert abs(scan["reduced_chi2"] - 1).idxmin() == 7 and scan["reduced_chi2"].sel(rank=6) > 2
    assert scan["rank"][scan["stability"] > 0.9].values.tolist() == [7]


@claim(
    "Source 1 gives about 90% of the organic carbon, source 2 of the sulfate",
    "source 3 nearly all the nitrate",
    "Sources 4 to 7 are marked by manganese, lead, zinc and copper",
)
def _(shares):
    own = np.diag(shares.loc[["OC", "SO4", "NO3", "Mn", "Pb", "Zn", "Cu"]])
    assert own[:2].round(1).tolist() == [0.9, 0.9] and own[2] > 0.97 and own.min() > 0.8


@claim("In which month is it usually highest?", "faster in summer")
def _(sources):
    monthly = sources["scores"].sel(component=2).groupby("Date.month").median()
    assert monthly.sel(month=6) > 2 * monthly.drop_sel(month=6).max()


@claim("does it come in bursts?", "for a few hours")
def _(sources):
    copper = sources["scores"].sel(component=7).to_pandas()
    assert copper.max() > 50 * copper.median()
    assert len({hour[:10] for hour in copper.nlargest(4).index}) == 1


@claim("At least 90% of the copper comes from source 7", "it may be as low as 60%")
def _(ranges):
    assert ranges["share_low"].sel(feature="Cu", component=7) >= 0.9
    assert round(ranges["share_low"].sel(feature="OC", component=1).item(), 1) == 0.6


@claim("Watch the bar of OC. Then watch the bar of Cu")
def _(ranges):
    carbon, copper = (
        np.ptp([*shares_along_the_slider(ranges, *s)]) for s in [("OC", 1), ("Cu", 7)]
    )
    assert carbon > 0.2 and copper < 0.05


@claim(
    "The fit is as good as the noise allows", "too wide on one side", "true shape is one of them"
)
def _(blends, bands):
    first, truth = blends.sel(component=1), bands[0] / bands[0].sum()
    assert 0.9 < blends["reduced_chi2"] < 1.1
    assert first["loadings"][60:].sum() > 2 * truth[60:].sum()
    assert ((first["loadings_low"] <= truth + 1e-5) & (truth <= first["loadings_high"])).all()


@claim("Move the slider to the right, until the extra width is gone")
def _(blends, bands):
    profiles, amounts, _ = solution_at(blends, 10)
    assert np.corrcoef(profiles[0], bands[0])[0, 1] > 0.999
    assert np.allclose(amounts.T @ profiles, blends["value"], atol=0.01)


@claim("No source has even half of it, and most goes to the sulfate and nitrate sources")
def _(six):
    carbon = six.loc["OC"]
    assert carbon.max() < 0.5 and carbon[six.loc[["SO4", "NO3"]].idxmax(axis=1)].sum() > 0.7
    assert (six.loc[["SO4", "NO3", "Mn", "Pb", "Zn", "Cu"]].max(axis=1) > 0.7).all()


@claim("Only zinc and copper", "No source has more than about half of the manganese or the lead")
def _(printed):
    manganese, lead, zinc, copper = numbers(printed)[:4]
    assert max(manganese, lead) <= 0.5 and min(zinc, copper) >= 0.8


@claim("These four metals are small, though they are well measured")
def _(air, sources):
    metals, sizes = ["Mn", "Pb", "Zn", "Cu"], air["value"].mean("sample")
    assert (sizes.sel(feature=metals) < sizes.sel(feature="Mass") / 100).all()
    assert (sources["signal_to_noise"].sel(feature=metals) > 4).all()


@claim("leave the range almost as wide", "about five times narrower")
def _(printed):
    first, more, purer = numbers(printed)
    assert more > 0.8 * first and 4 < first / purer < 6.5
