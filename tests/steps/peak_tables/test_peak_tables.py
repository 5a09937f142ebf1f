import numpy as np
import pandas as pd
import pytest
from tables import assert_close

import workbench as wb
from workbench.app.report.script import script

QC = ("kind", "QC")
RUN = {"qc": QC, "order": "run", "batch": "day"}


def study(seed=0, drifting=1.0, noise=0.05, features=40, days=("Mon", "Tue")):
    """Return a run with a QC at every fifth place, and the true amounts."""
    rng = np.random.default_rng(seed)
    run, day = np.tile(np.arange(61), len(days)), np.repeat(days, 61)
    kind = np.where(run % 5 == 0, "QC", np.where(run % 2, "Smithitis", "well"))
    pool = np.random.default_rng(0).lognormal(8, 1, features)
    truth = pool * np.where(kind[:, None] == "QC", 1, rng.lognormal(0, 0.5, (len(run), features)))
    slope, wave, step = (
        rng.normal(0, 0.3, (3, len(days), 1, features)).repeat(61, 2).reshape(3, len(run), -1)
    )
    drift = slope * run[:, None] / 60 + wave * np.sin(run[:, None] / 15) + step
    values = truth * np.exp(drifting * drift) * rng.normal(1, noise, truth.shape)
    names = np.where(kind == "QC", "QC", np.arange(len(run)).astype(str))
    return wb.dataset(values, samples=names, kind=kind, run=run, day=day), truth


def log_errors(ds, truth):
    errors = np.log(ds["value"].values / truth)
    return errors - errors.mean(axis=0)


@pytest.mark.parametrize(("drifting", "most"), [(1, 0.065), (0, 0.056)])
def test_drift_goes_and_the_qcs_tell_the_truth_of_what_is_left(drifting, most):
    ds, truth = study(drifting=drifting)
    corrected = wb.correct_drift(ds, **RUN)
    left = log_errors(corrected, truth)[ds["kind"] != "QC"].std()
    assert left < most
    assert corrected["qc_rsd"].mean() == pytest.approx(left, rel=0.12)


@pytest.mark.parametrize("stated", [False, True])
def test_intervals_hold_for_the_samples_between_the_qcs(stated):
    ds, truth = study(1)
    corrected = wb.correct_drift(wb.with_errors(ds, proportional=0.05) if stated else ds, **RUN)
    corrected = corrected if stated else wb.errors_from_replicates(corrected, qc=QC)
    scaled = log_errors(corrected, truth) * corrected["value"] / corrected["value_sd"]
    assert 0.92 < (abs(scaled) < 1.96)[ds["kind"] != "QC"].mean() < 0.98


def test_logarithms_times_gaps_and_the_order_of_rows_change_nothing():
    ds = study(features=6)[0]
    ds = ds.where(ds["value"].copy(data=np.random.default_rng(0).random((122, 6)) > 0.1))
    plain = wb.correct_drift(ds, **RUN)["value"]
    assert (plain.isnull() == ds["value"].isnull()).all()
    assert_close(np.exp(wb.correct_drift(wb.log(ds), **RUN)["value"]), plain, 1e-6)
    timed = ds.assign_coords(
        run=("sample", pd.Timestamp("2025-01-01") + pd.to_timedelta(ds["run"].values, "h"))
    )
    backwards = wb.correct_drift(timed.isel(sample=slice(None, None, -1)), **RUN)
    assert_close(backwards["value"][::-1], plain, 1e-6)


def test_a_new_batch_is_brought_to_the_fitted_level_by_its_own_qcs():
    model = wb.correct_drift(study()[0], **RUN)
    new = study(3, days=["Wed"])[0]
    placed = wb.project(model, new)["value"][new["kind"] == "QC"].mean("sample")
    np.testing.assert_allclose(
        placed, model["value"][model["kind"] == "QC"].mean("sample"), rtol=0.04
    )
    with pytest.raises(ValueError, match='"day" = "Wed" have 0 QCs'):
        wb.project(model, new.isel(sample=(new["kind"] != "QC").values))


def test_filtering_agrees_with_pandas():
    ds = study(drifting=0.7)[0]
    gaps = np.random.default_rng(0).random((122, 40)) < np.linspace(0, 0.4, 40)
    ds = wb.with_errors(ds.where(ds["value"].copy(data=~gaps)), proportional=0.1)
    frame = ds["value"].to_pandas()
    qcs = frame[ds["kind"].values == "QC"]
    expected = frame.columns[(frame.isna().mean() <= 0.25) & (qcs.std() / qcs.mean() <= 0.2)]
    kept = wb.filter_features(ds, missing=0.25, qc="kind", rsd=0.2)
    assert 3 < len(expected) < 30 and kept["feature"].values.tolist() == expected.tolist()
    assert_close(kept["value_sd"], ds["value_sd"].sel(feature=expected.values))
    assert wb.project(kept, ds)["value"].variable.equals(kept["value"].variable)


def test_the_whole_chain_validates_replays_and_keeps_its_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ds = wb.filter_features(wb.correct_drift(study(features=12)[0], **RUN), qc=QC, rsd=0.06)
    ds = wb.errors_from_replicates(ds, qc=QC)
    view = wb.pca(wb.log(ds.isel(sample=(ds["kind"] != "QC").values)))
    assert np.isfinite(wb.cross_validate(view, folds=4)["scores"]).all()
    assert np.isfinite(wb.cross_validate(wb.pca(wb.log(ds)), folds=4)["scores"]).all()
    wb.save(view.drop_vars(["kind", "day"]), "view.nc")
    assert not any(
        word in (tmp_path / "view.nc").read_bytes().replace(b"\0", b"")
        for word in (b"Smith", b"Tue")
    )
    for result in view, wb.load("view.nc"):
        assert_close(wb.replay(result)["scores"], view["scores"])
        printed = script(result)
        for name, file in printed.files.items():
            wb.save(file, name)
        exec(printed.code, names := {})
        assert_close(names["view"]["scores_cov"], view["scores_cov"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ds: wb.errors_from_replicates(ds, "kind"), r'classes.*qc=\("kind", "QC"\)'),
        (lambda ds: wb.errors_from_replicates(ds, qc="day"), 'which value of "day"'),
        (lambda ds: wb.filter_features(ds, qc=("kind", "qc")), '0 samples have.*"QC"'),
        (lambda ds: wb.filter_features(ds, qc=QC, rsd=30), "0.2 for 20%"),
        (lambda ds: wb.filter_features(ds, qc=QC, rsd=0.001), "No feature passes.*lowest RSD"),
        (lambda ds: wb.filter_features(ds, rsd=0.2), "measured in the QCs"),
        (lambda ds: wb.correct_drift(ds, qc=QC, order="day"), 'numbers or times, and "day"'),
        (lambda ds: wb.correct_drift(ds, qc=QC, order="run", batch="name"), "have 0 QCs"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(study()[0])


def test_zeros_that_may_be_missing_peaks_are_pointed_out():
    peaks = [[10, 5], [11, 0], [9, 5], [10, 5], [30, 4], [20, 6]]
    ds = wb.dataset(peaks, features=["full", "lost once"], kind=["QC"] * 4 + ["ill"] * 2)
    with pytest.warns(UserWarning, match='make "lost once" fail.*missing=0'):
        wb.filter_features(ds, qc=QC)
    for step in wb.log, wb.clr:
        with pytest.raises(ValueError, match=r"missing=0\. Otherwise drop them"):
            step(ds)
    with pytest.raises(ValueError, match=r"\)\. Drop them"):
        wb.log(wb.dataset([[-1.0, 0.0]]))
