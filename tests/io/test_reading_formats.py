"""Workbooks, MATLAB, NetCDF, EEM and JCAMP-DX files of our own making."""

import datetime
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import workbench as wb

VALUES = [["id", "Fe", "Cu"], ["a", 1.234, 2], ["b", 3.5, 4.125]]
ERRORS = [["id", "Cu", "Fe"], ["b", 0.4, 0.3], ["a", 0.2, 0.1]]
X = np.arange(12.0).reshape(3, 4) ** 1.5


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_as_typed(tmp_path):
    day = datetime.datetime(2024, 1, 2)
    rows = [
        ["Survey"],
        [],
        [None, "id", "day", "Fe", "Cu"],
        [None, "a", day, 1.234, "2,5"],
        [None, "b", day, "#N/A", "<0,5"],
    ]
    ds = wb.read(
        workbook(tmp_path / "w.dat", Notes=[["About"], ["version", 2]], Sheet2=rows), sheet="sheet2"
    )
    assert_array_equal(ds["value"], [[1.234, 2.5], [np.nan, 0.25]])
    assert ds["day"].values[0] == np.datetime64(day)


@pytest.mark.parametrize(("name", "sd"), [("Uncertainty", None), ("Second", "second")])
def test_a_sheet_of_errors(tmp_path, name, sd):
    path = workbook(tmp_path / "w.xlsx", Readme=[["Text"]], **{name: ERRORS}, First=VALUES)
    assert_array_equal(wb.read(path, sd=sd)["value_sd"], [[0.1, 0.2], [0.3, 0.4]])


def test_like_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "w.xlsx", May=VALUES, June=ERRORS)
    with pytest.raises(ValueError, match='sheet="May"'):
        wb.read(path)
    with pytest.raises(ValueError, match=r'no sheet.*"May", "June"'):
        wb.read(path, sheet="July")
    assert wb.read(path, sheet=1)["value"][0, 0] == 0.4


def test_a_stray_cell_far_away_is_refused_quickly(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = 1, 2
    book.save(tmp_path / "w.xlsx")
    with pytest.raises(ValueError, match="limit"):
        wb.read(tmp_path / "w.xlsx")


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


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_from_another_program(tmp_path, engine):
    dims = ("wavelength", "run")
    other = xr.Dataset(
        {"a": (dims, X.T, {"units": "AU"}), "a_sd": (dims, X.T + 1), "t": ("run", [5, 6, 7])}
    )
    other.assign_coords(wavelength=[1.5, 2, 3, 4]).to_netcdf(tmp_path / "n.nc", engine=engine)
    ds = wb.read(tmp_path / "n.nc")
    assert_array_equal(ds["value"], X)
    assert_array_equal(ds["value_sd"], X + 1)
    assert (ds["value"].attrs["units"], ds["t"].values.tolist(), ds["feature"][0]) == (
        "AU",
        [5, 6, 7],
        1.5,
    )


def test_a_saved_result_is_read_whole(tmp_path):
    view = wb.pca(wb.dataset(X, sd=0.1))
    wb.save(view, tmp_path / "v.nc")
    assert wb.read(tmp_path / "v.nc").equals(view)
    assert wb.read((tmp_path / "v.nc").read_bytes()).equals(view)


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


def jcamp(data, *, first=100, last=109, title="oil", form="XYDATA=(X++(Y..Y))", unit="ABSORBANCE"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ a comment\n##XUNITS=1/CM\n"
        f"##YUNITS={unit}\n##FIRSTX={first}\n"
        f"##LASTX={last}\n##XFACTOR=1\n##YFACTOR=0.5\n##NPOINTS=10\n##{form}\n{data}\n##END=\n"
    )


Y = np.array([1, 2, 3, 3, 3, 2, 1, 0, -1, -12]) / 2
PLAIN = "100 1 2 3 3 3\n105 2 1 0 -1 -12"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN,
        "100,1.0E+00,2.0E+00,3,3,3 $$ note\n105 2 1 0 -1 -1.2E+01",
        "100+1+2+3+3+3\n105+2+1+0-1-12",
        "100ABCCC\n105BA@aa2",
        "100ABCU\n105BA@aa2",
        "100AJJ%%\n104Cjjjjj1\n109a2",
        "100AJT%T\n104CjVj1\n109a2",
        "100AJTCT\n105BjUj1",
    ],
)
def test_every_jcamp_compression(data):
    ds = wb.read(jcamp(data).encode())
    assert_array_equal(ds["value"], [Y])
    assert ds["feature"].values.tolist() == list(range(100, 110))
    assert (ds["feature"].attrs["units"], ds["value"].attrs["units"]) == ("1/cm", "absorbance")


def test_jcamp_points_blocks_and_ntuples():
    points = "; ".join(f"{100 + k}, {2 * y}" for k, y in enumerate(Y))
    blocks = jcamp(points, form="XYPOINTS=(XY..XY)") + jcamp("100AS0", title="flat")
    ds = wb.read(f"##TITLE=both\n##DATA TYPE=LINK\n##BLOCKS=2\n{blocks}##END=\n".encode())
    assert_array_equal(ds["value"], [Y, [0.5] * 10])
    assert ds["sample"].values.tolist() == ["oil", "flat"]
    nmr = (
        "##TITLE=n\n##NTUPLES=NMR SPECTRUM\n##SYMBOL=X,R,I\n##VAR_DIM=10,10,10\n##UNITS=HZ,A,A\n"
        "##FIRST=9,0,0\n##LAST=0,0,0\n##FACTOR=1,0.5,1\n##PAGE=N=1\n"
        "##DATA TABLE=(X++(R..R)), XYDATA\n"
        f"{PLAIN}\n##PAGE=N=2\n##DATA TABLE=(X++(I..I)), XYDATA\n9AS0\n##END NTUPLES=NMR\n##END=\n"
    )
    assert_array_equal(wb.read(nmr.encode())["value"], [Y])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (jcamp(PLAIN)[:-12], "cut short"),
        (jcamp("100 1 2 3"), "promises 10 points"),
        (jcamp("100AJJ%%\n104Djjjjj1"), "check value"),
        (jcamp("100As99999999999"), "promises 10 points"),
        (jcamp("1,2", form="PEAK TABLE=(XY..XY)"), "Peak tables"),
    ],
)
def test_a_bad_jcamp_file(text, cause):
    with pytest.raises(ValueError, match=f"s.jdx.*{cause}"):
        wb.read(text.encode(), name="s.jdx")


def test_a_folder_of_spectra(tmp_path):
    (tmp_path / "b10.JDX").write_text(jcamp(PLAIN, first=109, last=100), encoding="utf-8")
    (tmp_path / "b9.dx").write_text(jcamp(PLAIN), encoding="utf-8")
    (tmp_path / "notes.txt").write_text("Taken on Monday", encoding="utf-8")
    ds = wb.read(tmp_path)
    assert_array_equal(ds["value"], [Y, Y[::-1]])
    assert ds["sample"].values.tolist() == ["b9", "b10"]
    for odd, cause in (
        (jcamp(PLAIN, last=118), "from 100 to 118"),
        (jcamp(PLAIN, unit="TRANSMITTANCE"), "transmittance"),
    ):
        (tmp_path / "c.jdx").write_text(odd, encoding="utf-8")
        with pytest.raises(ValueError, match=f"c.jdx.*{cause}"):
            wb.read(tmp_path)


def test_a_folder_of_two_column_files(tmp_path):
    axis = np.linspace(4000, 400, 30)
    for k in (1, 2):
        np.savetxt(tmp_path / f"s{k}.dpt", np.c_[axis, k * np.sin(axis)])
    ds = wb.read(tmp_path)
    assert_allclose(ds["value"], [np.sin(axis), 2 * np.sin(axis)])
    assert_allclose(ds["feature"], axis)


@pytest.mark.parametrize("suffix", ["xlsx", "mat", "nc"])
@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    writers = {
        "xlsx": lambda: workbook(path, a=VALUES),
        "mat": lambda: savemat(path, {"X": np.ones((9, 9))}),
        "nc": lambda: wb.save(wb.dataset(X), path),
    }
    writers[suffix]()
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=f"cut.{suffix}.*cut short"):
        wb.read(path)


@pytest.mark.parametrize("result", [False, True])
def test_our_dataset_written_by_xarray_comes_back_whole(tmp_path, result):
    ds = wb.dataset(X, cov=0.01 * (np.eye(4) + 1), site=["a", "b", "a"])
    ds = wb.pca(wb.normalize(ds)) if result else ds
    path = tmp_path / "plain.nc"
    ds.to_netcdf(path, engine="h5netcdf")
    for back in (wb.read(path), wb.read(path.read_bytes())):
        xr.testing.assert_identical(back, xr.load_dataset(path))
        assert_array_equal(wb.covariance(back), wb.covariance(ds))
        assert_array_equal(wb.center(back)["value_sd"], wb.center(ds)["value_sd"])
        assert back.attrs.get("steps") == ds.attrs.get("steps")
    with pytest.raises(ValueError, match="read whole"):
        wb.read(path, variable="value")


def test_an_excel_97_workbook():
    """soil.xls was written with xlwt: a title, dates, a limit, a gap, and errors in other order."""
    path = Path(__file__).with_name("soil.xls")
    assert path.read_bytes().startswith(b"\xd0\xcf\x11\xe0")
    ds = wb.read(path)
    assert ds["sample"].values.tolist() == ["007", "Åsa", "c"]
    assert ds["feature"].values.tolist() == ["Fe", "Cu"]
    assert_array_equal(ds["day"], np.array(["2024-03-01", "2024-03-02", "2024-03-03"], "M8[ns]"))
    assert_array_equal(ds["value"], [[1.234, 2], [1 / 3, 0.03], [np.nan, 4.125]])
    assert_allclose(ds["value_sd"], [[0.1, 0.2], [0.3, 0.05], [np.nan, 0.6]])
    assert np.argwhere(ds["below_limit"].values).tolist() == [[1, 1]]


def test_files_of_one_name_are_told_apart_and_keep_their_units(tmp_path):
    paths = [tmp_path / run / "result.csv" for run in ("may", "june")]
    for k, path in enumerate(paths):
        path.parent.mkdir()
        path.write_text(f"Fe,Cu\nppm,%\n{k},2\n", encoding="utf-8")
    ds = wb.read(paths)
    assert ds["value"].sel(sample="june/result", feature="Fe") == 1
    assert ds["feature_units"].values.tolist() == ["ppm", "%"]


def test_matlab_labels_with_a_gap_and_variables_left_out(tmp_path):
    trees = np.array(["oak", np.empty((0, 0)), "elm"], object)
    savemat(tmp_path / "m.mat", {"X": X, "tree": trees, "other": [1, 5], "ppm": [4, 5, 6, 7]})
    ds = wb.read(tmp_path / "m.mat", features=[7, 5])
    assert_array_equal(ds["value"], X[:, [3, 1]])
    assert ds["tree"].values.tolist() == ["oak", "", "elm"]
    assert ds.attrs["ignored"] == 'variables "other"'


def test_names_in_classic_netcdf_are_text(tmp_path):
    names = np.array([b"oak", "Köln".encode(), b"e  "])
    xr.Dataset({"a": (("run", "x"), X)}, {"run": names}).to_netcdf(
        tmp_path / "n.nc", engine="scipy"
    )
    assert wb.read(tmp_path / "n.nc")["sample"].values.tolist() == ["oak", "Köln", "e"]


def test_jcamp_after_several_comments():
    assert_array_equal(wb.read(f"$$ one\r\n$$ two\r\n{jcamp(PLAIN)}".encode())["value"], [Y])
