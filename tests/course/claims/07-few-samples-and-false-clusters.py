import numpy as np
from course_claims import claim, numbers
from pytest import approx

import workbench as wb
from workbench.metrics import fisher_ratio, subspace_angle


@claim("All 30 samples sit on four spots")
def _(noise):
    scores = wb.projection_pursuit(noise, mode="stepwise", gamma=0).scores
    assert len(np.unique((scores / scores.std("sample")).round(1), axis=0)) == 4


@claim("PCA shows no gaps between them", "the least possible kurtosis, 4", "the groups mixed up")
def _(data):
    assert wb.metrics.neighbour_accuracy(wb.pca(data), "group") < 0.9
    ring = wb.projection_pursuit(data, gamma=0)
    assert ring.kurtosis == approx(4, abs=0.01) and fisher_ratio(ring, "group") < 1


@claim("It uses directions in which the data hardly vary", "the view moves towards PCA's")
def _(data):
    views = [wb.projection_pursuit(data, gamma=gamma) for gamma in (0, 0.3, 3, 30)]
    assert views[0].explained.sum() < 0.05
    assert (np.diff([subspace_angle(view, wb.pca(data)) for view in views]) < 0).all()


@claim("They jump as soon as $\\gamma$ leaves 0, and then change slowly", "unlike all the others")
def _(trace):
    steps = np.diag(trace.procrustes, 1)
    assert steps[0] > 20 * steps[1:].max()
    assert trace.procrustes[0, 1:].min() > trace.procrustes[1:, 1:].max()


@claim("The groups appear at the first step, and later they slowly widen")
def _(trace):
    ratios = np.array([fisher_ratio(trace.sel(gamma=each), "group") for each in trace.gamma.values])
    assert ratios[0] < 1 and ratios[1:].min() > 15 and (np.diff(ratios[4:]) < 0).all()


@claim("makes this choice by itself")
def _(data, trace, panel):
    assert panel.gamma == trace.suggested_gamma == trace.gamma[1]
    assert subspace_angle(panel.view, wb.projection_pursuit(data, gamma="stable")) < 1


@claim("No eye could tell the fitted gap", "may fall on either side, or in the gap")
def _(false_view):
    fitted, held_out = false_view.scores, wb.cross_validate(false_view).scores
    assert fisher_ratio(false_view, "side") > 50
    assert (fitted * held_out < 0).sum() >= 5 and (abs(held_out) < abs(fitted).min()).sum() >= 10


@claim("With only 30 samples, real groups often fail the check too")
def _():
    tables = (wb.simulate.few_samples(3, seed=seed) for seed in range(6))
    assert sum(wb.projection_pursuit(ds).choice.item().startswith("PCA") for ds in tables) >= 2


@claim("The evidence from 30 such splits is combined")
def _(real_view):
    assert wb.significance(real_view).sizes["split"] == 30


@claim("lies beyond what one population gives", "with 50 samples the test misses these same groups")
def _(real_view, two_groups):
    assert wb.significance(real_view).p_value < 0.01
    half = two_groups.isel(sample=slice(None, None, 2))
    assert wb.significance(wb.projection_pursuit(half, 1)).p_value > 0.05


@claim("Six works", "With three, part of what separates", "With twenty, the false ring returns")
def _(data):
    views = [wb.projection_pursuit(data, compress=k, gamma=0) for k in (3, 6, 20)]
    three, six, twenty = (fisher_ratio(view, "group") for view in views)
    assert six > 10 and three < six / 2 and twenty < 1
    assert views[-1].kurtosis == approx(4, abs=0.01)


@claim("with a Fisher ratio of 0.5", "the ratio is above 30")
def _(printed):
    without, ridged = numbers(printed)[1::2]
    assert without == 0.5 and ridged > 30


@claim("which no Gaussian cloud of this size reaches", "right that they are not clustered")
def _(printed, even):
    unimodal, gaussian = numbers(printed)
    assert unimodal > 0.05 >= gaussian and even.kurtosis.item() == approx(1.8, abs=0.15)
    assert wb.significance(even, null="gaussian").null_statistic.min() > 1.8
