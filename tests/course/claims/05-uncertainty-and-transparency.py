import numpy as np
from course_claims import claim, numbers
from pytest import approx

import workbench as wb
from workbench.metrics import fisher_ratio, neighbour_accuracy, subspace_angle


def solid(view):
    return view.isel(sample=(wb.transparency(view) < 0.5).values)


@claim("The eye goes to the outlying points, which are the least trustworthy")
def _(data, fit):
    assert subspace_angle(fit, data.true_loadings) < 5
    furthest = np.argsort(np.linalg.norm(fit.scores, axis=1))[-10:]
    assert (data.value_sd[furthest, 0] > data.value_sd.quantile(0.8)).all()


@claim("Thirty ellipses are already a tangle, and we have 300")
def _(fit):
    assert fit.sizes["sample"] == 300


@claim("The three groups stand out, and the group labels played no part")
def _(fit, panel):
    assert neighbour_accuracy(solid(fit), "group") > 0.95
    np.testing.assert_array_equal(panel.transparency, wb.transparency(fit.drop_vars("group")))


@claim("Uncertain points appear between the groups and around them")
def _(fit, panel):
    faded = fit.scores[panel.transparency > 0.5]
    radii = np.linalg.norm(faded, axis=1)  # the groups' centres are 0.58 from the middle
    assert (radii < 0.25).sum() >= 5 and (radii > 1).sum() >= 30
    assert fisher_ratio(fit, "group") < fisher_ratio(solid(fit), "group") / 4


@claim("two of the groups run together", "The weighted view faces it")
def _(data, views):
    plain, weighted = views.values()
    assert subspace_angle(plain, data.true_loadings) > 45
    assert subspace_angle(weighted, data.true_loadings) < 10
    pairs = [solid(view.isel(sample=view.group != "B")) for view in (plain, weighted)]
    assert fisher_ratio(pairs[0], "group") < 0.7 * fisher_ratio(pairs[1], "group")


@claim("they hold 94%", "chance alone moves this figure by one or two per cent")
def _(printed):
    assert numbers(printed) == [94] and 0.01 < np.sqrt(0.95 * 0.05 / 300) < 0.02


@claim("The profiles are identical, but the dilute one has ten times the sd")
def _(both):
    assert both.value[1].values == approx(both.value[0].values)
    assert both.value_sd[1].values == approx(10 * both.value_sd[0].values)


@claim("Fading uncovers the groups", "the groups lie closer together and touch")
def _(data, fit):
    plain = wb.pca(data)
    assert fisher_ratio(plain, "group") < 0.1
    assert 1 < fisher_ratio(solid(plain), "group") < fisher_ratio(solid(fit), "group") / 2
