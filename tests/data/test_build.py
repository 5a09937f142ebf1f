import numpy as np
import pandas as pd
import pytest
import xarray as xr
from tables import assert_close, measured

import workbench as wb

VALUES = np.arange(6.0).reshape(3, 2) + 1
NAMED = {"samples": ["a", "b", "c"], "features": ["Fe", "Cu"]}


def test_layout():
    ds = wb.dataset(VALUES, sd=0.5, site=["x", "y", "x"], **NAMED)
    assert ds["value"].dims == ds["value_sd"].dims == ("sample", "feature")
    assert ds["value"].attrs["ancillary_variables"] == "value_sd"
    assert ds["value"].sel(sample="b", feature="Cu") == 4
    assert list(ds.coords["site"].values) == ["x", "y", "x"]


def test_shares_no_memory_with_its_arguments_or_its_results():
    values, sd, site = VALUES.copy(), np.ones((3, 2)), np.array([1, 2, 3])
    ds = wb.dataset(values, sd=sd, site=site)
    values[:], sd[:], site[:] = 0, 0, 0
    assert (ds["value"] == VALUES).all() and (ds["value_sd"] == 1).all() and ds["site"][0] == 1
    view = wb.pca(ds, 1)
    ds["value"] *= 2
    assert (view["value"] == VALUES).all()
    assert wb.replay(view)["scores"].equals(view["scores"])


@pytest.mark.parametrize(
    ("sd", "expected"),
    [
        ([1, 2], [[1, 2]] * 3),
        ([1, 2, 3], [[1, 1], [2, 2], [3, 3]]),
        ({"Cu": 2, "Fe": 1}, [[1, 2]] * 3),
        (pd.Series([3, 2, 1], ["c", "b", "a"]), [[1, 1], [2, 2], [3, 3]]),
        (pd.DataFrame(VALUES, NAMED["samples"], NAMED["features"]).iloc[::-1, ::-1], VALUES),
        (xr.DataArray([2, 1], {"feature": ["Cu", "Fe"]}), [[1, 2]] * 3),
    ],
)
def test_sd_is_spread_and_matched_by_name(sd, expected):
    np.testing.assert_array_equal(wb.dataset(VALUES, sd=sd, **NAMED)["value_sd"], expected)


def test_shuffled_frames_are_matched_by_their_row_numbers():
    frame = pd.DataFrame(VALUES, columns=["Fe", "Cu"])
    ds = wb.dataset(frame.iloc[[2, 0, 1]], sd=frame / 10, site=pd.Series(["x", "y", "z"]))
    assert_close(ds["value_sd"], ds["value"] / 10)
    assert list(ds["site"].values) == ["z", "x", "y"]


def test_frame_columns_that_are_not_numbers_become_labels():
    frame = pd.DataFrame(
        {"Fe": [1, 2], "value": ["u", "v"], "Cu": pd.array([1.5, None], "Float64")}
    )
    ds = wb.dataset(frame.set_axis(["same", "same"]))
    np.testing.assert_array_equal(ds["value"], [[1, 1.5], [2, np.nan]])
    assert list(ds["value_label"].values) == ["u", "v"]
    assert list(ds["sample"].values) == [0, 1] and list(ds["name"].values) == ["same"] * 2


def test_repeated_feature_names_stay_selectable():
    ds = wb.dataset(np.eye(3), features=["Fe", "Fe", "Fe (2)"])
    assert list(ds["feature"].values) == ["Fe", "Fe (3)", "Fe (2)"]


def test_data_array_keeps_its_coordinates_and_units():
    coords = {
        "run": ["a", "b", "c"],
        "nm": ("nm", [400, 410], {"units": "nm"}),
        "day": ("run", [1, 1, 2]),
    }
    ds = wb.dataset(xr.DataArray(VALUES, coords, ("run", "nm"), attrs={"units": "ppm"}), sd=1)
    assert ds["feature"].attrs["units"] == "nm" and ds["value_sd"].attrs["units"] == "ppm"
    assert list(ds["day"].values) == [1, 1, 2]
    assert wb.center(ds)["value"].attrs["units"] == "ppm"
    assert "units" not in wb.normalize(ds)["value"].attrs


def test_nan_in_either_table_is_missing_in_both():
    ds = wb.dataset([[np.nan, 1], [2, 3]], sd=[[1, 1], [1, np.nan]])
    np.testing.assert_array_equal(ds["value"].isnull(), np.eye(2))
    np.testing.assert_array_equal(ds["value_sd"].isnull(), np.eye(2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sd": [[1, 1], [1, -1], [1, 1]]}, 'negative in 1 cell of "Cu" .sample "b"'),
        ({"sd": np.ones((2, 3))}, r"shape \(2, 3\), but there are 3 samples and 2 features"),
        ({"sd": {"Fe": 1}}, 'no feature "Cu"'),
        ({"sd": 1, "cov": np.eye(2)}, "not both"),
        ({"cov": [[1, 0.5], [0.2, 1]]}, "not symmetric"),
        ({"cov": [[1, 2], [2, 1]]}, "negative eigenvalue"),
        ({"cov": [[1e-18, 0], [0, -1e-30]]}, "negative eigenvalue"),
        ({"cov": [np.eye(2), [[1, 2], [2, 1]], np.eye(2)]}, 'of sample "b" has a negative'),
        ({"cov": np.eye(3)}, r"must be \(2, 2\)"),
        ({"site": ["x", "y"]}, "site has the shape .2,., but there are 3 samples"),
    ],
)
def test_bad_errors_and_labels_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        wb.dataset(VALUES, **NAMED, **arguments)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1, np.inf]], "infinite in 1 cell"),
        ([[1, 2j]], "complex"),
        ([[1, 2], [3]], "rows of one length"),
        ([1, 2, 3], "samples by features"),
        (np.ones((2, 2, 2)), "wb.unfold"),
        (pd.DataFrame({"Fe": [1, 2, 3], "Cu": ["0.2", "<0.05", "0.3"]}), '"Cu".*"<0.05"'),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(ValueError, match=message):
        wb.dataset(values)


def test_one_dimensional_sd_of_a_square_table_is_ambiguous():
    with pytest.raises(ValueError, match="Say which"):
        wb.dataset(np.eye(3), sd=[1, 2, 3])


def test_covariance_returns_what_was_given_across_units():
    scales = np.array([1e-9, 1, 1e9])
    correlation = np.array([[1, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1]])
    cov = correlation * np.outer(scales, scales)
    dense = wb.covariance(wb.dataset(np.ones((4, 3)), cov=cov))
    assert dense.dims == ("sample", "feature", "feature_")
    np.testing.assert_allclose(dense[2], cov, rtol=1e-12)


@pytest.mark.parametrize("structure", ["by cell", "shared", "by sample", "coupled"])
def test_covariance_of_one_sample_and_back(structure):
    ds = measured(structure)
    dense = wb.covariance(ds)
    assert_close(wb.covariance(ds.sel(sample="s3")), dense[3])
    assert_close(wb.covariance(wb.dataset(ds["value"], cov=dense[::-1, ::-1])), dense)


def test_covariance_refuses_what_memory_cannot_hold():
    with pytest.raises(ValueError, match="Select first"):
        wb.covariance(wb.dataset(np.ones((100, 2000)), sd=1))


@pytest.mark.parametrize("last", ["new", "s0", None])
def test_a_repeat_or_gap_among_very_many_names_is_noticed(last):
    names = np.array([*(f"s{number}" for number in range(100_001)), last], object)
    ds = wb.dataset(np.zeros((len(names), 1)), samples=names)
    assert ds.get_index("sample").is_unique and ("name" in ds) == (last != "new")
