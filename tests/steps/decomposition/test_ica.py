import numpy as np
import pandas as pd
import pytest
import scipy.stats
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import label

import workbench as wb
from workbench.kernels.ica import sources


def best_correlations(truth, found):
    count = truth.shape[1]
    return np.abs(np.corrcoef(truth.T, np.asarray(found).T)[:count, count:]).max(axis=1)


@pytest.mark.parametrize("method", ["jade", "fastica"])
@pytest.mark.parametrize("shape", [(8, 600), (900, 150)])
def test_sources_and_proportions_are_recovered(method, shape):
    ds = wb.simulate.mixtures(n_samples=shape[0], n_features=shape[1])
    result = wb.ica(ds, 3, method=method)
    assert result["converged"]
    assert best_correlations(ds["true_sources"].values, result["loadings"]).min() > 0.97
    assert best_correlations(ds["true_proportions"].values, result["scores"]).min() > 0.97


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(5, 30), st.integers(7, 60))
def test_the_layout_keeps_its_promises(seed, count, rows, columns):
    values = np.random.default_rng(seed).exponential(size=(rows, columns))
    result = wb.ica(wb.dataset(values), count)
    signals, scores = result["loadings"].values, result["scores"].values
    centred = values - values.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(scores, np.linalg.lstsq(signals, centred.T)[0].T, atol=1e-9)
    np.testing.assert_allclose(
        scores, (values - result["offset"].values) @ result["projection"].values, atol=1e-9
    )
    np.testing.assert_allclose(result["explained"], (scores**2).sum(0) / (centred**2).sum())
    np.testing.assert_allclose(result["kurtosis"], scipy.stats.kurtosis(signals, fisher=False))
    assert (np.diff(result["explained"]) <= 0).all()
    assert (scipy.stats.skew(signals) > -1e-6).all()


def test_the_covariance_of_the_proportions_matches_simulation():
    rng = np.random.default_rng(0)
    values = wb.simulate.mixtures(n_features=60)["value"].values
    sd = rng.uniform(0.005, 0.05, values.shape)
    result = wb.ica(wb.dataset(values, sd=sd), 3)
    redrawn = values[0] + sd[0] * rng.standard_normal((20000, 60))
    redrawn -= redrawn.mean(axis=1, keepdims=True)
    simulated = np.cov(np.linalg.lstsq(result["loadings"].values, redrawn.T)[0])
    np.testing.assert_allclose(result["scores_cov"][0], simulated, atol=0.03 * simulated.max())


def test_bootstrap_keeps_each_source_apart():
    result = wb.ica(wb.simulate.mixtures(n_features=100), 3)
    widened = wb.bootstrap(result, draws=20)
    assert widened["loadings_sd"].max() < 0.01
    ratio = np.einsum("ikk", widened["scores_cov"]) / np.einsum("ikk", result["scores_cov"])
    assert 0.8 < np.median(ratio) < 3


def test_unordered_variables_need_no_axis():
    rng = np.random.default_rng(1)
    truth = np.kron(np.eye(2), np.ones((3, 1)))
    truth = np.vstack([truth, np.zeros((18, 2))])
    values = rng.normal(size=(50, 2)) @ truth.T + 0.01 * rng.normal(size=(50, 24))
    frame = pd.DataFrame(values, columns=[f"variable {letter}" for letter in range(24)])
    result = wb.ica(wb.dataset(frame), 2)
    assert best_correlations(truth, result["loadings"]).min() > 0.99


def test_too_many_components_for_jade_names_fastica(monkeypatch):
    ds = wb.dataset(np.random.default_rng(0).normal(size=(200, 300)))
    monkeypatch.setattr(sources, "signal_space", None)  # refused before any work
    with pytest.raises(ValueError, match=r'up to 70 components.*method="fastica"'):
        wb.ica(ds, 150)


def test_one_feature_has_no_sources():
    with pytest.raises(ValueError, match=r"only one.*largest possible number of components is 0"):
        wb.ica(wb.dataset(np.arange(5.0)[:, None]), 1)


@pytest.mark.parametrize(
    ("method", "limit"),
    [("jade", "jade.MAX_NEWTON_STEPS"), ("fastica", "sources.FASTICA_STEPS")],
)
def test_no_convergence_warns_and_is_flagged(monkeypatch, method, limit):
    monkeypatch.setattr(f"workbench.kernels.ica.{limit}", 1)
    with pytest.warns(wb.ConvergenceWarning):
        assert not wb.ica(wb.simulate.mixtures(), 3, method=method)["converged"]


def test_carbohydrates(test_data):
    data = np.load(test_data / "reference/carbs_raman.npz")
    result = wb.ica(wb.dataset(data["D"]), 3)
    found = best_correlations(data["S"], result["loadings"])
    np.testing.assert_allclose(found, [0.987, 0.996, 0.931], atol=6e-4)


def test_metals_come_apart_after_mlpca(test_data):
    values, sd = (pd.read_csv(test_data / f"reference/metals_uvvis{e}.csv") for e in ("", "_sd"))
    ds = wb.dataset(values.values[:, 5:], sd=sd.values[:, 5:])
    truth = values[["Cr", "Ni", "Co"]].values
    raw, cleaned = (wb.ica(data, 3)["scores"] for data in (ds, wb.mlpca(ds, 3)))
    np.testing.assert_allclose(best_correlations(truth, raw), [0.49, 0.90, 0.23], atol=0.006)
    np.testing.assert_allclose(best_correlations(truth, cleaned), [0.85, 0.93, 0.76], atol=0.006)


def test_each_amino_acid_is_one_peak(test_data):
    cube = xr.load_dataset(test_data / "reference/amino_eem.nc")
    landscapes = wb.refold(wb.ica(wb.unfold(cube), 3)["loadings"])
    emissions = []
    for landscape in landscapes.transpose("component", ...):
        regions, _ = label(landscape.values > 0.5 * float(landscape.max()))
        sizes = np.bincount(regions.ravel())[1:]
        assert sizes.max() > 0.95 * sizes.sum()
        emissions.append(float(landscape.max("excitation").idxmax()))
    # Phenylalanine, tyrosine and tryptophan.
    np.testing.assert_allclose(sorted(emissions), [285, 305, 355], atol=8)


def test_the_emulsion_has_distinct_smooth_phases(test_data):
    cube = xr.load_dataset(test_data / "reference/emulsion_raman_image.nc")
    maps = wb.refold(wb.ica(wb.unfold(cube), 4)["scores"]).transpose("component", ...).values
    for image in maps:
        assert np.corrcoef(image[1:].ravel(), image[:-1].ravel())[0, 1] > 0.8
    assert np.corrcoef(maps.reshape(4, -1)).min() < 0
