import numpy as np
import pandas as pd
import xarray as xr
from course_claims import claim, numbers
from pytest import approx

import workbench as wb
from workbench.metrics import fisher_ratio, neighbour_accuracy, subspace_angle

SHIFT_AND_TILT = np.column_stack([np.ones(60), np.linspace(-1, 1, 60)])


@claim("paired the columns, kept Site as a label and left the empty cell missing")
def _(soil):
    assert soil.value_sd.shape == (3, 3) and soil.Site[2] == "Roadside"
    assert soil.value.isnull().sum() == 1


@claim("The stated errors are 2 sd", "A number stands for", "A column of numbers describes")
def _(soil, folder):
    xr.testing.assert_allclose(wb.read(folder / "soil.csv", coverage=2).value_sd, soil.value_sd / 2)
    (other := folder / "other.csv").write_text("Depth,Fe,Zn\n3.5,-999,2\n1.2,5,4\n", "utf-8")
    read = wb.read(other, labels=["Depth"], missing=-999)
    assert read.value.shape == (2, 2) and read.value.isnull().sum() == 1


@claim("PCA shows the baseline, and nothing of the batches")
def _(scans):
    view = wb.pca(scans)
    assert subspace_angle(view, SHIFT_AND_TILT) < 5 and fisher_ratio(view, "batch") < 0.1


@claim("less than the number of wavelengths, as here", "shrunk a little", "the error of its mean")
def _(scans):
    remainders = (scans.value.groupby("tablet") - scans.value.groupby("tablet").mean()).values
    pooled = remainders.T @ remainders / (72 - 24)
    assert np.linalg.matrix_rank(pooled) == 48 < scans.sizes["feature"]
    tablets = wb.errors_from_replicates(scans, "tablet", average=True)
    used = 3 * wb.covariance(tablets)[0].values
    assert tablets.sizes["sample"] == 24 and np.linalg.matrix_rank(used) == 60
    assert abs(used - pooled).max() < 0.05 * pooled.max()


@claim("errors at neighbouring wavelengths", "at the two ends of the spectrum", "of kind 4")
def _(tablets):
    first, last = wb.covariance(tablets).values[[0, -1]]
    correlation = first / np.sqrt(np.outer(np.diag(first), np.diag(first)))
    assert np.diag(correlation, 1).min() > 0.95 and abs(correlation[0, -1]) < 0.3
    np.testing.assert_allclose(first, last)


@claim("and finds the batches", "but not for the $\\chi^2$ test")
def _(fit, tablets):
    assert neighbour_accuracy(fit, "batch") == 1 and fisher_ratio(fit, "batch") > 30
    # The tablets have three bands, so rank 3 is the true model.
    assert wb.mlpca(tablets, 3, intercept="column").chi2_p_value < 0.05


@claim("Both work here")
def _(flat):
    assert fisher_ratio(wb.pca(flat), "batch") > 30


@claim("The sd is level for the trace acids, and proportional for the major ones")
def _(oil):
    value, sd = oil.value.values, oil.value_sd.values
    np.testing.assert_allclose(sd[value < 0.3], 0.02, rtol=0.05)
    np.testing.assert_allclose(sd[value > 5], 0.02 * value[value > 5], rtol=0.05)


@claim("each cluster is one batch")
def _(clusters):
    counts = pd.crosstab(clusters.batch, clusters.cluster).to_numpy()
    assert sorted(counts.ravel()) == [0] * 6 + [8] * 3


@claim("It opens on PCA", "tick Estimate by MLPCA, and see the batches separate")
def _(folder):
    app = wb.explore(folder / "tablets.csv")
    assert app.result.attrs["steps"] == "pca"
    app.update(noise="replicates", replicates="tablet", mlpca=True)
    assert fisher_ratio(app.result, "batch") > 30


@claim("brings the result back, with its errors and its steps")
def _(clusters):
    loaded = wb.load("results/tablets-1/result.nc")
    np.testing.assert_array_equal(loaded.scores_cov, clusters.scores_cov)
    assert loaded.attrs["steps"] == clusters.attrs["steps"]


@claim("The sd is much the same at every wavelength, so this is nearly PCA")
def _(independent):
    view = wb.mlpca(independent, rank=2, intercept="column")
    assert independent.value_sd.max() < 1.6 * independent.value_sd.min()
    assert subspace_angle(view, wb.pca(independent)) < 5 and fisher_ratio(view, "batch") < 0.5


@claim("it removes both the shift and the tilt", "the tilt still takes the first axis")
def _(views):
    snv, derivative = (wb.pca(each) for each in views.values())
    assert fisher_ratio(derivative, "batch") > fisher_ratio(snv, "batch")
    assert abs(np.corrcoef(snv.loadings[:, 0], SHIFT_AND_TILT[:, 1])[0, 1]) > 0.9
    lines = wb.savgol(wb.dataset(SHIFT_AND_TILT.T), 9, derivative=2)
    assert abs(lines.value).max() == approx(0, abs=1e-10)


@claim("look ordinary", "give them away", "their stronger band at 1580 nm")
def _(printed, new):
    assert numbers(printed) == [0, 8, 8, 8]
    assert new.residual.mean("sample").idxmax().item() == approx(1580, abs=10)
