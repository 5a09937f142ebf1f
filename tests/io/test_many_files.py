import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

X = np.arange(12.0).reshape(3, 4) ** 1.5


def eem_text(matrix, down, across):
    rows = ["\t".join(map(str, [axis, *row])) for axis, row in zip(down, matrix, strict=True)]
    return "\n".join(
        ["Mode:\tFluorescence", "Slit:\t5", "", "\t" + "\t".join(map(str, across)), *rows]
    )


def test_eems_have_emission_down_the_rows_however_they_were_saved(tmp_path):
    emission, excitation = [300, 400, 500], [240, 250, 260, 270]
    (tmp_path / "e10.txt").write_text(eem_text(2 * X.T, excitation, emission), encoding="utf-8")
    (tmp_path / "e2.txt").write_text(eem_text(X, emission, excitation), encoding="utf-8")
    one = wb.read(tmp_path / "e10.txt")
    assert one["value"].sel(sample=400, feature=260) == 2 * X[1, 2]
    assert (one["sample"].attrs["long_name"], one["feature"].attrs["long_name"]) == (
        "emission",
        "excitation",
    )
    cube = wb.read(tmp_path)
    assert_array_equal(cube["intensity"], [X, 2 * X])
    assert wb.unfold(cube)["sample"].values.tolist() == ["e2", "e10"]


def test_a_folder_of_two_column_files(tmp_path):
    axis = np.linspace(4000, 400, 30)
    for k in (1, 2):
        np.savetxt(tmp_path / f"s{k}.dpt", np.c_[axis, k * np.sin(axis)])
    ds = wb.read(tmp_path)
    assert_allclose(ds["value"], [np.sin(axis), 2 * np.sin(axis)])
    assert_allclose(ds["feature"], axis)


def test_files_of_one_name_are_told_apart_and_keep_their_units(tmp_path):
    paths = [tmp_path / run / "result.csv" for run in ("may", "june")]
    for k, path in enumerate(paths):
        path.parent.mkdir()
        path.write_text(f"Fe,Cu\nppm,%\n{k},2\n", encoding="utf-8")
    ds = wb.read(paths)
    assert ds["value"].sel(sample="june/result", feature="Fe") == 1
    assert ds["feature_units"].values.tolist() == ["ppm", "%"]
