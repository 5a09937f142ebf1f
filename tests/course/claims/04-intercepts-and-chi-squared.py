import numpy as np
from course_claims import claim, numbers
from pytest import approx
from scipy import stats

import workbench as wb
from workbench.metrics import subspace_angle


@claim("With no intercept, the line has to tilt to reach the origin")
def _(line, fits):
    np.testing.assert_allclose(line.true_value.diff("feature"), np.full((40, 1), 5))
    tilted, right = (subspace_angle(fit, line.true_loadings) for fit in fits.values())
    assert tilted > 5 and right < 1


@claim("300 samples, 12 features, rank 6", "sd from 0.1 to several hundred")
def _():
    data = wb.simulate.hard(intercept=True)
    assert data.value.shape == (300, 12) and data.true_loadings.shape == (12, 6)
    assert round(data.value_sd.min().item(), 1) == 0.1 and 200 < data.value_sd.max() < 1000


@claim("Centring gained almost nothing", "The fitted intercept more than halves the angle")
def _(data, models):
    none, centred, fitted = (subspace_angle(fit, data.true_loadings) for fit in models.values())
    assert centred == approx(none, rel=0.1) and fitted < min(none, centred) / 2


@claim("$(n-d)(p-d)$", "$(n-d-1)(p-d)$", "$(n-d)(p-d-1)$", "$(n-d-1)(p-d-1)$")
def _():
    table = wb.simulate.tiny(n_samples=12, n_features=7, rank=2)
    found = [wb.mlpca(table, 2, intercept=each).dof for each in ("none", "column", "row", "both")]
    assert found == [10 * 5, 9 * 5, 10 * 4, 9 * 4]


@claim("The right model passes easily", "The two wrong ones are doubtful, but only just")
def _(models):
    none, centred, fitted = (fit.chi2_p_value for fit in models.values())
    assert fitted > 0.2 and 0.01 < none < 0.1 and 0.01 < centred < 0.1


@claim("MLPCA stays within the band of chance", "its curve runs along the top")
def _(misfits):
    expected = stats.chi2(36)
    assert stats.kstest(misfits["MLPCA"], expected.cdf).statistic < 1.358 / 60**0.5
    assert expected.cdf(misfits["PCA"]).min() > 0.95


@claim("sample 17 has most of the misfit", "so has feature 4", "in some other rows")
def _(fit):
    squares = wb.distances(fit).weighted_residual ** 2
    assert squares[17].sum() > 0.8 * fit.chi2 and squares[:, 4].sum() > 0.8 * fit.chi2
    assert (squares.drop_sel(sample=17) > 3**2).any("feature").sum() >= 3


@claim("could you have found the spoilt sample from its scores alone?")
def _(fit):
    assert (abs(fit.scores[17] - fit.scores.mean("sample")) < fit.scores.std("sample")).all()


@claim("is four times as large, and the plane does not move")
def _(printed):
    assert numbers(printed) == [4, 0]


@claim("Why does one of them pass?", "One more component can stand in for the intercept")
def _(printed):
    (_, chi2, dof), (_, more_chi2, more_dof) = np.reshape(numbers(printed), (2, 3))
    assert chi2 > 10 * dof and stats.chi2.sf(more_chi2, more_dof) > 0.05


@claim("returns to about $\\nu$, which has dropped by one", "estimates the cell")
def _(fit, repaired, good):
    assert repaired.dof == fit.dof - 1
    assert abs(repaired.chi2 - repaired.dof) < 2 * np.sqrt(2 * repaired.dof)
    assert abs(repaired.value - good.value)[17, 4] < 2 * good.value_sd[17, 4]


@claim("finds such cells for you, and marks them in outlier")
def _(good):
    values = good.value.copy()
    values[17, 4] *= 10
    fit = wb.mlpca(wb.dataset(values, sd=good.value_sd), 2, intercept="column", robust=True)
    assert np.argwhere(fit.outlier.values).tolist() == [[17, 4]]
