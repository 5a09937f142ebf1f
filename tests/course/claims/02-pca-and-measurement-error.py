import numpy as np
from course_claims import claim, numbers
from pytest import approx

import workbench as wb
from workbench.metrics import fisher_ratio, subspace_angle


@claim("300 samples in three groups, which lie in one plane among 20 features")
def _():
    truth = wb.simulate.triangle()
    assert truth.value.shape == (300, 20) and len(set(truth.group.values)) == 3
    assert np.linalg.matrix_rank(truth.true_value) == 2


@claim("It found them because they are the largest source of variance")
def _(even):
    assert fisher_ratio(wb.pca(even), "group") > 10


@claim("The groups are gone", "the axes point at the two noisiest features")
def _(uneven):
    view = wb.pca(uneven)
    assert fisher_ratio(view, "group") < 0.1
    assert abs(view.loadings).idxmax("feature").values.tolist() == [19, 18]


@claim("Five features are measured better than before")
def _():
    assert (np.geomspace(0.03, 3, 20) < 0.1).sum() == 5


@claim("All the errors are then equal again")
def _(uneven):
    np.testing.assert_allclose(wb.scale(uneven, "error").value_sd, 1)


@claim("Scaling raises it from 0.04 to about 12")
def _(views):
    before, after = (fisher_ratio(view, "group") for view in views.values())
    assert round(before, 2) == 0.04 and round(after) == 12


@claim("No feature is much better than another")
def _(patchy):
    typical = patchy.value_sd.median("sample")
    assert typical.max() < 2.5 * typical.min()
    assert patchy.value_sd.max() > 10_000 * patchy.value_sd.min()


@claim("A few very bad cells still control PCA", "Only MLPCA finds the groups")
def _(views):
    scaled, weighted = views.values()
    squares = np.sort(scaled.scores**2, axis=0)
    assert (squares[-3:].sum(axis=0) > 0.9 * squares.sum(axis=0)).all()
    assert fisher_ratio(scaled, "group") < 0.1 and fisher_ratio(weighted, "group") > 10


@claim("The Fisher ratios are about 7 and 0", "It falls short of scaling by error")
def _(printed):
    assert numbers(printed) == approx([7, 0], abs=0.3)


@claim(
    "At 0.3 the groups are still well apart",
    "falls to about half",
    "An sd of 3 does little more harm",
)
def _(printed, measure):
    equal, slight, bad, worse = numbers(printed)[1::2]
    assert slight > 8 and bad == approx(equal / 2, rel=0.2) and worse > 0.9 * bad
    assert abs(wb.pca(measure(np.append(np.full(19, 0.1), 1))).loadings[19, 0]) > 0.95


@claim("the same plane as PCA and fails on both", "factor analysis does as well", "it fails too")
def _(printed, uneven):
    scaled = fisher_ratio(wb.pca(wb.scale(uneven, "error")), "group")
    assert numbers(printed) == approx([0, scaled, 0, 0], abs=0.2)
    assert subspace_angle(wb.ppca(uneven), wb.pca(uneven)) < 0.01
