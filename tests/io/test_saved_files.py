"""Files that a released version saved (see the scripts in saved/) keep opening and working."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.app.report.script import script

STEPS = {
    "pca": "with_errors mask mlpca select normalize pca bootstrap distances",
    "pursuit": "scale projection_pursuit significance",
    "ridge_trace": "log ridge_trace",
    "compression_trace": "center compression_trace",
    "ica": "baseline savgol select ica",
    "oriented_ica": "msc oriented_ica",
    "ppca": "errors_from_replicates mlpca snv ppca",
    "factor_analysis": "clr select factor_analysis",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    shutil.unpack_archive(Path(__file__).parent / "saved" / "0.1.0.zip", folder)
    return folder


@pytest.mark.parametrize("name", STEPS)
def test_a_file_loads_whole(folder, name):
    result = wb.load(folder / f"{name}.nc")
    assert result.attrs["steps"].split(" → ") == STEPS[name].split()
    plain = xr.load_dataset(folder / f"{name}.nc", decode_cf=False)
    assert len(result.variables) == len(plain.variables) - 1  # which has the record's arrays too
    for key, variable in result.variables.items():
        if variable.dtype == float:
            assert_array_equal(variable, plain[key.replace("/", "_")])
    assert_allclose(np.einsum("ijj->ij", wb.covariance(result)), result["value_sd"] ** 2)


def test_labels_come_back(folder):
    result = wb.load(folder / "ica.nc").sel(sample=["Å 1"])
    assert result["kind"].values[0] == "ash"
    assert result["day"].data[0] == pd.Timestamp("2024-03-31", tz="Europe/Berlin")


@pytest.mark.parametrize("name", STEPS)
def test_new_samples_project_as_they_did(folder, name):
    new = wb.load(folder / "new.nc")
    scores = wb.project(wb.load(folder / f"{name}.nc"), new)["scores"].transpose("sample", ...)
    assert_allclose(scores, new.attrs["projected"][name], rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", STEPS)
def test_the_record_replays(folder, name):
    """A solver may since have changed where it stops, but not the optimum that it finds."""
    result = wb.load(folder / f"{name}.nc")
    again = wb.replay(result)
    # The errors of an estimate in format 1 lack those of the loadings.
    for key in ["value", "scores", "loadings"] + ["value_sd"] * ("mlpca" not in STEPS[name]):
        assert_allclose(again[key], result[key], atol=2e-3 * float(abs(result[key]).max()))


def test_the_script_keeps_what_a_step_meant_then(folder):
    assert 'null="gaussian"' in script(wb.load(folder / "pursuit.nc")).code


@pytest.mark.parametrize("name", ["pca", "pursuit", "ica", "ppca"])
def test_a_view_can_be_bootstrapped(folder, name):
    result = wb.load(folder / f"{name}.nc")
    widened = wb.bootstrap(result, draws=20)
    assert_array_equal(widened["scores"], result["scores"])
    assert (widened["loadings_sd"] > 0).all()
    if name == "pca":  # saved after the same draws
        assert_allclose(widened["loadings_sd"], result["loadings_sd"], rtol=0.02)


@pytest.mark.parametrize(
    "name", ["mlpca", "baseline", "replicates", "cluster", "mcr", "pls", "pcr", "plsda", "simca"]
)
def test_a_file_of_format_2_opens_and_answers_as_it_did(tmp_path, name):
    shutil.unpack_archive(Path(__file__).parent / "saved" / "0.2.0.zip", tmp_path)
    result, new = (wb.load(tmp_path / f"{file}.nc") for file in (name, "new"))
    assert_allclose(np.einsum("ijj->ij", wb.covariance(result)), result["value_sd"] ** 2)
    placed = wb.project(result, new)
    for key, then in new.attrs["projected"][name].items():
        xr.testing.assert_allclose(placed[key], placed[key].copy(data=then), rtol=1e-6, atol=1e-9)
