"""Files in the layouts of real exports, from the outside test data, with their right results."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import workbench as wb

# The ambiguous files, and the keyword that the question must name.
ASKS = {
    "long_series.txt": {"samples": "stacked"},
    "stacked_scans.txt": {"samples": "stacked"},
    "nmr_hz_folder": {"axis": "common"},
    "two_resolutions.jdx": {"block": 0},
}
SHAPES = {"nmr_hz_folder": [2, 11]}  # the range that both spectra cover


def check(path, case):
    asks = ASKS.get(case["file"], {})
    for keyword, answer in asks.items():
        with pytest.raises(ValueError, match=f"{keyword}={json.dumps(answer)}"):
            wb.read(path)
    ds = wb.read(path, **asks)
    values = ds["intensity" if "dims" in case else "value"]
    assert list(values.shape) == SHAPES.get(case["file"], case["shape"])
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
    if isinstance(labels := case.get("labels", []), dict):  # of values; the file has no names
        for label in labels.values():
            assert any(np.array_equal(coord, label) for coord in ds.coords.values())
    else:
        assert {*labels, *case.get("feature_labels", ())} <= set(ds.coords)


def test_each_reads_right_or_asks(test_data):
    cases = json.loads((test_data / "awkward/cases.json").read_text("utf-8"))
    assert set(ASKS) < {case["file"] for case in cases}
    for case in cases:
        print(case["file"])  # names the one that fails
        check(test_data / "awkward" / case["file"], case)
