import numpy as np
import pandas as pd
from course_claims import claim

import workbench as wb


@claim("418 hourly aerosol samples", "12 species and the total mass")
def _():
    air = wb.examples.load("st_louis")
    assert air.value_sd.shape == (418, 13) and air.feature[-1] == "Mass"
    assert air.Date.to_series().diff().median() == pd.Timedelta(hours=1)


@claim("A point whose position is doubtful is drawn faint, or not at all")
def _(view):
    tau = wb.transparency(view)
    assert (tau == 1).any() and ((tau > 0) & (tau < 1)).any()


@claim("PC 1 sets sulfate (SO4) against copper", "PC 2 sets manganese against lead and nitrate")
def _(view):
    first, second = (list(view.loadings.to_pandas()[k].sort_values().index) for k in (1, 2))
    assert (first[-1], first[0]) == ("SO4", "Cu")
    assert second[-1] == "Mn" and set(second[:2]) == {"Pb", "NO3"}


@claim("the hours on the right, many of them in June", "on the far left are rich in copper")
def _(view):
    right, left = view.scores[:, 0] > 0.4, view.scores[:, 0] < -0.6
    assert view.Date[right].dt.month.isin(6).mean() > 0.5
    assert view.value[right].mean("sample").idxmax() == "SO4"
    assert view.value[left].mean("sample").idxmax() == "Cu"


@claim("Without scale, the metals would not count at all")
def _(air):
    unscaled = wb.pca(wb.normalize(wb.mlpca(air, 7)), weighted=True)
    assert abs(unscaled.loadings.sel(feature=slice("Cd", "Zn"))).max() < 0.02


@claim("nearly all of the copper", "More than half of it comes in just ten hours")
def _(air):
    sources = wb.mcr(air, 7)
    assert sources.scores.min() >= 0 and sources.loadings.min() >= 0
    copper = sources.share.sel(feature="Cu")
    assert copper.max() > 0.95 * copper.sum()
    hours = np.sort(sources.scores.sel(component=copper.idxmax()))
    assert hours[-10:].sum() > hours.sum() / 2


@claim("follow the three grape cultivars", "21 infrared spectra")
def _(wines):
    counts = pd.crosstab(wines.cluster, wines.cultivar)
    assert wines.value.shape == (178, 13) and counts.shape == (3, 3)
    assert counts.idxmax().is_unique and counts.max().sum() > 0.9 * 178
    assert wb.examples.load("glucose").sizes["sample"] == 21


@claim("The typical error (RMSECV) is about 1.3 g/L")
def _(model):
    assert round(model.rmsecv.item(), 1) == 1.3
