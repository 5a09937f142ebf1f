"""The errors after a smoother's baseline, whose Jacobian keeps only a few slow directions."""

import numpy as np
import pytest
from pybaselines import Baseline

import workbench as wb


def spectra(samples, width, drift):
    rng, axis = np.random.default_rng(1), np.linspace(0, 1, width)
    bands = np.exp(-0.5 * ((axis - np.c_[[0.3, 0.5, 0.7]]) / 0.02) ** 2)
    drifts = drift * np.array([np.ones(width), axis, np.sin(9 * axis), bands.sum(axis=0) / 20])
    truth = rng.uniform(0.5, 2, (samples, 3)) @ bands
    sd = 0.01 * np.sqrt(1 + truth)
    return rng.normal(truth + rng.normal(size=(samples, 4)) @ drifts, sd), sd, drifts


def dense_jacobian(values, covariance, smoothness):
    width = len(covariance)
    weights = np.mean([Baseline().asls(row, lam=smoothness)[1]["weights"] for row in values], 0)
    differences = np.diff(np.eye(width), 2, axis=0)
    system = np.diag(weights) + smoothness * differences.T @ differences
    smoother = np.linalg.solve(system, np.diag(weights))
    slow = min(2 * int(np.trace(smoother)) + 4, width // 2)
    waves = np.cos(np.pi * np.outer((np.arange(width) + 0.5) / width, np.arange(2 * slow)))
    waves /= np.linalg.norm(waves, axis=0)
    projected = waves.T @ covariance @ waves
    noise = np.median(projected.diagonal()[slow:])
    variances, axes = np.linalg.eigh(projected[:slow, :slow])
    directions = waves[:, :slow] @ axes
    spared = directions * np.sqrt(noise / variances).clip(max=1) @ directions.T
    return np.eye(width) - smoother + smoother @ spared


@pytest.mark.parametrize(("width", "tolerance"), [(100, 1e-6), (300, 1e-6), (900, 3e-4)])
@pytest.mark.parametrize("drift", [0, 0.3])
def test_the_sd_is_that_of_the_dense_jacobian(width, tolerance, drift):
    values, sd, drifts = spectra(5, width, drift)
    covariance, smoothness = np.diag(sd[0] ** 2) + drifts.T @ drifts, 1e6 * (width / 1000) ** 4
    jacobian = dense_jacobian(values, covariance, smoothness)
    expected = np.sqrt(np.vecdot(jacobian @ covariance, jacobian))
    found = wb.baseline(wb.dataset(values, cov=covariance), "asls")["value_sd"][0]
    np.testing.assert_allclose(found, expected, tolerance)


@pytest.mark.parametrize("smoothness", [None, 1e5])
def test_a_wide_table_loses_its_drifts_even_to_a_supple_baseline(smoothness):
    rng, wave = np.random.default_rng(2), np.sin(np.linspace(0, 4, 9000))
    pairs = rng.normal(np.tile(spectra(6, 9000, 0)[0], (2, 1)), 0.01)
    pairs += rng.normal(size=(12, 1)) * wave
    ds = wb.errors_from_replicates(wb.dataset(pairs, pot=np.arange(12) % 6), "pot")
    assert ds["value_sd"].median() > 0.3
    assert 0.008 < wb.baseline(ds, smoothness=smoothness)["value_sd"].median() < 0.012


def test_a_wide_table_keeps_its_chi_square_through_selection_and_saving(tmp_path):
    values, sd, _ = spectra(15, 9000, 0)
    wb.save(wb.baseline(wb.dataset(values + 1, sd=sd)), tmp_path / "wide.nc")
    flat = wb.load(tmp_path / "wide.nc")
    assert flat.nbytes < 12 * values.nbytes
    for ds in flat, wb.snv(wb.savgol(flat)), flat.isel(feature=slice(2000, 7000)):
        fit = wb.mlpca(ds, 3, intercept="column")
        assert fit["chi2"] / fit["dof"] == pytest.approx(1, abs=0.03)
