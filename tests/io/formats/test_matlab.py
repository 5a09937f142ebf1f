import struct

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat

import workbench as wb

X = np.arange(12.0).reshape(3, 4) ** 1.5


def test_matlab_arrays_find_their_axis_and_labels(tmp_path):
    names = np.array(["oak", "ash", "elm"], object)
    savemat(
        tmp_path / "m.mat",
        {"s": {"X": X.T, "wavelength": [4, 5, 6, 7]}, "tree": names, "y": [2, 1, 2]},
    )
    ds = wb.read(tmp_path / "m.mat")
    assert_array_equal(ds["value"], X)
    assert ds["feature"].values.tolist() == [4, 5, 6, 7]
    assert (ds["tree"].values.tolist(), ds["y"].values.tolist()) == (list(names), [2, 1, 2])


def test_matlab_arrays_once_named(tmp_path):
    savemat(tmp_path / "m.mat", {"A": X, "E": X + 1, "cube": np.ones((2, 3, 2))})
    with pytest.raises(ValueError, match=r'"A" \(3 × 4\).*variable='):
        wb.read(tmp_path / "m.mat")
    assert_array_equal(
        wb.read(tmp_path / "m.mat", variable="A", sd="E", coverage=2)["value_sd"], (X + 1) / 2
    )
    assert wb.unfold(wb.read(tmp_path / "m.mat", variable="cube"))["value"].shape == (2, 6)


def test_a_pls_toolbox_dataset(tmp_path):
    def cells(rows=(), columns=(), name=""):
        array = np.empty((2, 2), object)
        array[:] = ""
        array[0, 0], array[1, 0], array[1, 1] = np.array(rows), np.array(columns), name
        return array

    fields = {"data": X, "label": cells(["a", "b", "c"]), "class": cells([1, 1, 2])}
    fields |= {
        "axisscale": cells((), [9.0, 8, 7, 6], "Shift (ppm)"),
        "include": cells([1, 3], [1, 2, 3, 4]),
    }
    savemat(tmp_path / "m.mat", {"d": fields})
    ds = wb.read(tmp_path / "m.mat")
    assert ds["value"].sel(sample="b", feature=7) == X[1, 2]
    assert ds["feature"].attrs == {"long_name": "Shift", "units": "ppm"}
    assert (ds["class"].values.tolist(), ds["included"].values.tolist()) == (
        [1, 1, 2],
        [True, False, True],
    )


def test_matlab_version_7_3(tmp_path):
    with h5py.File(tmp_path / "m.mat", "w", userblock_size=512) as file:
        file["X"] = X.T
    with (tmp_path / "m.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    assert_array_equal(wb.read(tmp_path / "m.mat")["value"], X)


def test_matlab_labels_with_a_gap_and_variables_left_out(tmp_path):
    trees = np.array(["oak", np.empty((0, 0)), "elm"], object)
    savemat(tmp_path / "m.mat", {"X": X, "tree": trees, "other": [1, 5], "ppm": [4, 5, 6, 7]})
    ds = wb.read(tmp_path / "m.mat", features=[7, 5])
    assert_array_equal(ds["value"], X[:, [3, 1]])
    assert ds["tree"].values.tolist() == ["oak", "", "elm"]
    assert ds.attrs["ignored"] == 'variables "other"'


def test_a_string_or_table_beside_the_matrix_is_passed_over(tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    def opaque(name, kind):  # as MATLAB writes its objects: a class 17 with no shape
        ids = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 1, 1))
        ids += element(1, b"") + element(6, bytes(4))
        texts = b"".join(element(1, text) for text in (name, b"MCOS", kind))
        return element(14, element(6, struct.pack("<II", 17, 0)) + texts + element(14, ids))

    savemat(tmp_path / "m.mat", {"X": np.eye(3)})
    data = (tmp_path / "m.mat").read_bytes() + opaque(b"who", b"string") + opaque(b"T", b"table")
    ds = wb.read(data)
    assert_array_equal(ds["value"], np.eye(3))
    assert ds.attrs["ignored"] == 'variables "who", "T"'
