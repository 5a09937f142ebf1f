import numpy as np
import pytest
from resolution_studies import held_by_bands, mixtures, width_in_noise
from scipy.optimize import nnls
from tables import assert_close

import workbench as wb


@pytest.fixture(scope="module")
def overlapping():
    ds = mixtures("overlapping", 0)[0]
    return ds, wb.ambiguity(wb.mcr(ds, 3))


def test_two_components_have_the_bands_of_lawton_and_sylvestre():
    _, amounts, profiles = mixtures("overlapping", 0, count=2)
    profiles = profiles / profiles.sum(axis=0)
    result = wb.ambiguity(wb.mcr(wb.dataset(amounts @ profiles.T, sd=1e-6), 2))
    # A profile is a + t (b − a): from the purest sample, outward until a value reaches 0.
    for own, other in ((0, 1), (1, 0)):
        a, b = profiles[:, own], profiles[:, other]
        ends = (amounts[:, other] / amounts.sum(axis=1)).min(), -(a / (b - a))[b > a].min()
        extremes = np.array([a + t * (b - a) for t in ends])
        found = result.isel(component=int((a - b) @ result["loadings"].values @ [-1, 1] > 0))
        assert_close(found["loadings_low"], extremes.min(axis=0), 1e-3)
        assert_close(found["loadings_high"], extremes.max(axis=0), 1e-3)


@pytest.mark.parametrize("errors", ["by cell", "unknown", "correlated"])
def test_the_bands_hold_the_truth_with_no_pure_sample(errors):
    for seed in range(2):
        ds, *truth = mixtures("overlapping", 100 + seed, errors=errors)
        assert min(held_by_bands(wb.ambiguity(wb.mcr(ds, 3)), *truth)) >= 0.95


def test_selective_channels_close_the_bands_to_the_noise(overlapping):
    ds, *truth = mixtures("selective", 100)
    result = wb.ambiguity(wb.mcr(ds, 3))
    assert min(held_by_bands(result, *truth)) >= 0.95
    assert width_in_noise(result, ds) < 2 < 10 < width_in_noise(*overlapping[::-1])


def test_every_rotation_fits_as_well(overlapping):
    ds, result = overlapping
    loadings = result["loadings"].values
    values, sd = ds["value"].values, ds["value_sd"].values

    def refitted(factor, table, errors):
        fits = [nnls(factor / s[:, None], x / s) for x, s in zip(table, errors, strict=True)]
        return np.array([x for x, _ in fits]), sum(misfit**2 for _, misfit in fits)

    for turn in result["rotation"].values[::5]:
        scores = refitted((loadings @ turn.T).clip(0), values, sd)[0]
        again, chi2 = refitted(scores, values.T, sd.T)
        assert chi2 < 1.02 * result["chi2"]
        assert_close(again, (loadings @ turn.T).clip(0), 0.05)
    ends = loadings @ result["rotation"].values[[0, -1]].mT
    assert np.abs(ends[0] - ends[1]).max() > 0.3 * loadings.max()


def test_constraints_narrow_the_bands():
    profiles, times = mixtures("overlapping", 0)[2], np.linspace(0, 1, 40)[:, None]
    amounts = np.exp(-0.5 * ((times - [0.2, 0.5, 0.8]) / 0.07) ** 2)
    ds = wb.dataset(
        amounts @ profiles.T + np.random.default_rng(0).normal(0, 0.005, (40, 60)), sd=0.005
    )
    plain, known, unimodal = (
        wb.ambiguity(wb.mcr(ds, 3, **options))
        for options in ({}, {"known": profiles.T[:2]}, {"unimodal": True})
    )
    assert known["loadings_low"][:, :2].equals(known["loadings_high"][:, :2])
    widths = [
        float(((each["scores_high"] - each["scores_low"]) / each["scores"].max("sample")).mean())
        for each in (plain, known, unimodal)
    ]
    assert max(widths[1:]) < 0.5 * widths[0]
    for result in (known, unimodal):
        assert min(held_by_bands(result, amounts, profiles)) >= 0.95


def test_a_selection_keeps_the_bands_of_the_whole_fit(overlapping):
    ds, whole = overlapping
    chosen = {"sample": slice(5, 9), "component": [2, 0]}
    part = wb.ambiguity(wb.mcr(ds, 3).isel(chosen))
    assert_close(part["scores_high"], whole["scores_high"].isel(chosen))
    assert "rotation" not in part


def test_it_needs_a_resolution(overlapping):
    with pytest.raises(ValueError, match=r"needs the result of wb\.mcr"):
        wb.ambiguity(wb.pca(overlapping[0]))
    with pytest.raises(ValueError, match=r"came through wb\.project"):
        wb.ambiguity(wb.project(*overlapping[::-1]))


def test_the_bands_hold_after_mlpca():
    ds, *truth = mixtures("selective", 100)
    assert min(held_by_bands(wb.ambiguity(wb.mcr(wb.mlpca(ds, 3), 3)), *truth)) >= 0.95


def test_empty_and_undetermined_rows_and_columns_have_no_band():
    ds, _, profiles = mixtures("selective", 0)
    values = ds["value"].values.copy()
    values[:, 3] = values[5] = values[7, 1:] = values[2:, 9] = np.nan
    gapped = wb.dataset(values, sd=ds["value_sd"].values)
    result = wb.ambiguity(wb.mcr(gapped, 3, known=profiles.T[:1], absent={2: [1, 4]}))
    assert np.flatnonzero(result["scores_low"][:, 0].isnull()).tolist() == [5, 7]
    assert np.flatnonzero(result["loadings_low"][:, 1].isnull()).tolist() == [3, 9]
