import itertools

import numpy as np
from course_claims import claim, numbers
from pytest import approx

import workbench as wb
from workbench.metrics import fisher_ratio

ANGLE = "Angle to the true plane (°)"


def medians(grid, figure):
    return [grid[figure].sel(view=name).median("repeat") for name in ("PCA", "MLPCA")]


@claim("Half of the sd are below 0.2, but a few exceed 100")
def _(data):
    assert float((data.value_sd < 0.2).mean()) == approx(0.5, abs=0.02)
    assert 2 <= (data.value_sd > 100).sum() <= 30


@claim("uncertain in $x$ and precise in $y$, so MLPCA moves it mostly along $x$")
def _():
    panel = wb.panels.oblique()
    score, angle = panel.projections.score["MLPCA"], np.radians(panel.angle)
    assert panel.sd_x > panel.sd_y
    assert abs(score * np.cos(angle) - panel.x) > 3 * abs(score * np.sin(angle) - panel.y)


@claim("With a circle for an ellipse, the two methods agree", "They agree again")
def _():
    for settings in ({"sd_x": 1, "sd_y": 1}, {"angle": 0}):
        scores = wb.panels.oblique(**settings).projections.score
        assert scores["PCA"] == approx(scores["MLPCA"])


@claim("Only the MLPCA projection moves", "MLPCA's is never the larger")
def _():
    panel = wb.panels.oblique()
    first = panel.projections.score
    for panel.sd_x, panel.correlation in itertools.product((0.1, 1, 3), (-0.9, 0, 0.5)):
        now = panel.projections
        assert now.score["PCA"] == first["PCA"] and now.score["MLPCA"] != first["MLPCA"]
        assert now.sd["MLPCA"] <= now.sd["PCA"]


@claim("its degrees of freedom, $(n-d)(p-d)$")
def _(views):
    fit = views["MLPCA"]
    assert fit.dof == (300 - 2) * (20 - 2) and float(fit.chi2 / fit.dof) == approx(1, abs=0.05)


@claim("The three plots agree on rank 2", "falls to 1", "The third gains no more", "best at rank 2")
def _(scan):
    assert scan.suggested_rank == scan.held_out_rank == scan.held_out_error.idxmin() == 2
    assert scan.reduced_chi2[0] > 10 and float(scan.reduced_chi2[1]) == approx(1, abs=0.05)
    assert scan.gain[2] < scan.gain_limit[2]


@claim("holds even if all your sd are too large or too small by one factor")
def _(data):
    assert wb.rank_scan(wb.with_errors(data, data.value_sd / 3), 4).suggested_rank == 2


@claim("In the bottom row", "the two methods do equally well")
def _(grid):
    for figure in (ANGLE, "Fisher ratio"):
        plain, weighted = medians(grid.sel(sigma_log=0), figure)
        np.testing.assert_allclose(plain, weighted, rtol=0.05)


@claim("Near the top, PCA loses the plane altogether", "There MLPCA finds the plane best")
def _(grid):
    plain, weighted = medians(grid, ANGLE)
    assert (plain.sel(sigma_log=1) > 80).all() and (weighted.idxmin("sigma_log") == 1).all()


@claim("the more so the more unequal they are")
def _(grid):
    plain, weighted = medians(grid, ANGLE)
    assert ((plain - weighted).diff("sigma_log") > 0).all()


@claim("loses nearly all of the separation", "Rank 3 still contains the plane, and loses little")
def _(printed):
    one, two, three = numbers(printed)[1::2]
    assert one < 0.15 * two and 0.85 * two < three <= two


@claim("A quarter of the table, and next to none of the separation")
def _(printed, views):
    missing, ratio = numbers(printed)
    assert missing == approx(25, abs=2)
    assert ratio == approx(fisher_ratio(views["MLPCA"], "group"), rel=0.02)


@claim("PCA spends its first axis on the offset", "separates all three")
def _(views):
    assert abs(views["PCA"].loadings[:, 0].sum()) / 20**0.5 > 0.99
    assert fisher_ratio(views["PCA"].scores[:, [0]], views["PCA"].group) < 0.1
    assert wb.metrics.neighbour_accuracy(views["PCA"], "group") < 0.9
    assert wb.metrics.neighbour_accuracy(views["MLPCA"], "group") > 0.97
