"""Made-up files in the layouts of real exports. cases.json has the right result of each."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb

FOLDER = Path(__file__).with_name("awkward")
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_it_reads_right_or_asks(case):
    for keyword, answer in case.get("asks", {}).items():
        with pytest.raises(ValueError, match=f"{keyword}={json.dumps(answer)}"):
            wb.read(FOLDER / case["file"])
    ds = wb.read(FOLDER / case["file"], **case.get("asks", {}))
    values = ds["intensity" if "dims" in case else "value"]
    assert list(values.shape) == case["shape"]
    assert_allclose(values.values.ravel()[:3], case["first_values"])
    found = {
        "dims": lambda: list(values.dims),
        "samples": lambda: ds["sample"].values.tolist(),
        "features": lambda: ds["feature"].values.tolist(),
        "axis_first": lambda: ds["feature"].values[:3].tolist(),
        "axis_units": lambda: ds["feature"].attrs["units"],
        "first_sd": lambda: ds["value_sd"].values.ravel()[:3].round(4).tolist(),
        "missing_cells": lambda: ds.attrs["missing_cells"],
    }
    for key in found.keys() & case.keys():
        assert found[key]() == case[key]
    assert {*case.get("labels", ()), *case.get("feature_labels", ())} <= set(ds.coords)
    for label in case.get("label_values", ()):
        assert any(np.array_equal(coord, label) for coord in ds.coords.values())
