import numpy as np
from course_claims import claim, numbers

from workbench.metrics import fisher_ratio


@claim("here 98%", "the largest class, which gives 56%")
def _(model):
    assert (round(model["accuracy"].item(), 2), round(model["chance"].item(), 2)) == (0.98, 0.56)


@claim("All 98", "All but 7 of 474")
def _(model):
    true, called = model["region"] == "Sardinia", model["predicted_cv"] == "Sardinia"
    assert true.sum() == (true & called).sum() == 98
    assert ((~true).sum(), (~true & called).sum()) == (474, 7)


@claim("Click the 7 in the matrix", "which area are they from?")
def _(model):
    passed = (model["region"] != "Sardinia") & (model["predicted_cv"] == "Sardinia")
    assert set(model["area"].values[passed]) == {"East-Liguria"}


@claim("Which column of the matrix gets most of the mistakes? Does a second component help?")
def _(panel):
    one, two = (panel.shown.confusion(count) * (1 - np.eye(3)) for count in (1, 2))
    assert one[:, 1].sum() > one.sum() / 2 and two.sum() < one.sum() / 3


@claim("gets every toss right", "Held out, it is about as good as guessing", "however clear")
def _(fooled, tosses):
    assert (fooled["predicted"] == tosses).all() and abs(fooled["accuracy"] - 0.5) < 0.1
    assert fisher_ratio(fooled.drop_vars("scores_cv"), "coin") > 5


@claim("The coin does no better than its shuffles", "No shuffle does as well as the regions")
def _(p_values):
    assert p_values["Coin"] > 0.2 and p_values["Region"] == 1 / 20


@claim("Our oils come from nine areas")
def _(oils):
    assert len(set(oils["area"].values)) == 9


@claim("falls to 72%, and most Sardinian oils are now missed", "Sardinia has only two areas")
def _(by_area, oils):
    assert round(by_area["accuracy"].item(), 2) == 0.72
    assert by_area["sensitivity"].sel(category="Sardinia") < 0.5
    assert len(set(oils["area"].values[oils["region"] == "Sardinia"])) == 2


@claim("PLS-DA calls nearly all of them northern. SIMCA rejects all 98")
def _(wb, forced, modelled, island):
    assert (wb.predict(forced, island)["predicted"] == "Northern Italy").mean() > 0.95
    assert (wb.predict(modelled, island)["predicted"] == "none of these").sum() == 98


@claim("The Sardinian oils lie beyond both limits", "about 5% of the true oils are rejected")
def _(wb, modelled, island):
    assert (wb.predict(modelled, island)["class_distance"] > 1).all()
    assert 0.04 < (modelled["predicted_cv"] == "none of these").mean() < 0.06


@claim("Click the 18 in the matrix", "or just outside it?")
def _(modelled):
    missed = (modelled["region"] == "Southern Italy") & (
        modelled["predicted_cv"] == "none of these"
    )
    distances = modelled["class_distance_cv"].sel(category="Southern Italy")[missed]
    assert len(distances) == 18 and distances.max() < 1.5


@claim("Sicily: only about 60%", "the accuracy is above 90%", "Sicily has 36 of the 572 oils")
def _(areas):
    sensitivity = areas["sensitivity"]
    assert sensitivity.idxmin() == "Sicily" and sensitivity.min().round(1) == 0.6
    assert areas["accuracy"] > 0.9 and (areas["area"] == "Sicily").sum() == 36


@claim("the accuracy is near 100%", "it is near 50%")
def _(printed):
    apart, together = numbers(printed)
    assert apart >= 95 and abs(together - 50) <= 10


@claim("It accepts about 95% of the Sardinian oils, and none from the mainland")
def _(printed):
    accepted, island, passed, _ = numbers(printed)
    assert abs(accepted / island - 0.95) < 0.02 and passed == 0
