"""Tables that are not one row to a sample, and signs that the reader must not pass over."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb

X = np.random.default_rng(0).uniform(10, 99, (4, 12)).round(2)
AXIS = np.arange(400, 424, 2)


def read(text, **options):
    return wb.read(text.encode(), **options)


def lines(*columns, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def long_form():
    frame = pd.DataFrame(X, list("abcd"), AXIS).rename_axis(index="Sample", columns="Wavelength")
    return frame.stack().rename("Abs").reset_index()


@pytest.mark.parametrize("order", ["Sample", "Wavelength"])
@pytest.mark.parametrize("index", [False, True])
def test_a_long_list_with_a_named_axis(order, index):
    frame = long_form().sort_values(order, kind="stable", ignore_index=True)
    ds = read(frame.assign(Abs_sd=frame["Abs"] / 10).to_csv(index=index))
    assert_array_equal(ds["value"], X)
    assert_allclose(ds["value_sd"], X / 10)
    assert ds["sample"].values.tolist() == list("abcd")
    assert_array_equal(ds["feature"], AXIS)


def test_a_long_list_in_any_order():
    ds = read(long_form().sample(frac=1, random_state=0).to_csv(index=False))
    assert_array_equal(ds["value"].sortby(["sample", "feature"]), X)


def test_a_long_list_with_a_line_left_out_mixes_no_samples():
    frame = long_form().sort_values("Wavelength", kind="stable").drop(index=3)
    with pytest.raises(ValueError, match='axis="common"'):
        read(text := frame.to_csv(index=False))
    assert_array_equal(read(text, axis="common")["value"], np.delete(X, 3, axis=1))


def test_a_long_list_with_a_total_or_a_misspelt_name():
    text = long_form().to_csv(index=False)
    assert_array_equal(read(text + "Total,19728,2500\n")["value"], X)
    with pytest.raises(ValueError, match='samples="stacked"'):
        read(text.replace("b,404", "B,404"))


def test_a_map_keeps_its_positions():
    x, y = np.repeat([0.5, 0.5, 1.5, 1.5], 12), np.repeat([2, 3, 2, 3], 12)
    body = lines(x, y, np.tile(AXIS[::-1], 4), X.ravel())
    ds = read("#X\t\t#Y\t\t#Wave\t\t#Intensity\n" + body)
    assert_array_equal(ds["value"], X)
    assert (ds["X"].values.tolist(), ds["Y"].values.tolist()) == (
        [0.5, 0.5, 1.5, 1.5],
        [2, 3, 2, 3],
    )
    with pytest.raises(ValueError, match='samples="stacked"'):
        read(body)
    assert_array_equal(read(body, samples="stacked")["value"], X)
    assert read(body, samples="rows").sizes["sample"] == 48


def test_a_long_list_with_two_signals_asks_which():
    text = long_form().assign(Reference=X.ravel()[::-1]).to_csv(index=False)
    with pytest.raises(ValueError, match='samples="stacked"'):
        read(text)
    with pytest.raises(ValueError, match='features="Abs"'):
        read(text, samples="stacked")
    assert_array_equal(read(text, samples="stacked", features="Abs")["value"], X)


def test_days_that_repeat_are_no_axis():
    assert read("Day\tFe\n" + lines(np.tile(np.arange(12), 4), X.ravel())).sizes["sample"] == 48


def test_a_first_column_that_rises_smoothly_is_asked_about():
    energy = (1240 / np.arange(500, 452, -2)).round(4)
    text = "E\tA\tB\n" + lines(energy, *X.reshape(2, -1))
    with pytest.raises(ValueError, match='samples="columns"'):
        read(text)
    assert_array_equal(read(text, samples="columns")["feature"], energy)
    first, second = X.reshape(2, -1)
    assert read("Fe\tCu\n" + lines(np.sort(first), second))["value"].shape == (24, 2)


def test_spectra_side_by_side_on_their_own_axes():
    text = "nm\ta\tnm\tb\n" + lines(AXIS, 2 * AXIS, AXIS + 1, 3 * (AXIS + 1))
    with pytest.raises(ValueError, match='axis="common"'):
        read(text)
    ds = read(text, axis="common")
    assert_allclose(ds["value"], np.outer([2, 3], ds["feature"]))
    assert ds["sample"].values.tolist() == ["a", "b"]


def test_a_balanced_column_of_levels_is_asked_about():
    text = "Oven\tFe\tCu\n" + lines([1, 2, 3] * 4, *X[:2])
    with pytest.raises(ValueError, match=r'labels=\["Oven"\]'):
        read(text)
    assert read(text, labels="Oven")["value"].shape == (12, 2)
    assert read(text, features=["Oven", "Fe", "Cu"])["value"].shape == (12, 3)


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("low,1,10\nhigh,3,30\naverage,2,20", 3),
        ("a,1,10\nb,3,30\naverage,2.5,14", 3),
        ("a,1,10\nb,3,30\nAverage,2,20", 2),
    ],
)
def test_a_last_row_called_average(rows, count):
    assert read(f"name,Fe,Cu\n{rows}\n").sizes["sample"] == count


def test_zeros():
    text = "class,Fe,Fe sd,hits,hits sd\n0,1.5,0.1,4,2\n1,0,0,0,0\n"
    assert_array_equal(read(text)["value"], [[1.5, 4], [np.nan, 0]])
    ds = read(text, missing=0)
    assert ds["class"].values.tolist() == [0, 1] and ds["value"][1].isnull().all()


def test_a_no_break_space_makes_no_second_class():
    assert set(read("site,Fe\nLe Mans,1\nLe\xa0Mans,2\n")["site"].values) == {"Le Mans"}


@pytest.mark.parametrize(
    ("encoding", "recorded"), [("utf-8", "utf-8"), ("cp1252", "cp1252"), ("utf-16", "utf-16le")]
)
def test_the_encoding_is_recorded(encoding, recorded):
    ds = wb.read("id,Fe\nKöln,1\n".encode(encoding))
    assert (ds["sample"].item(), ds.attrs["encoding"]) == ("Köln", recorded)


PEAK_TABLES = {
    "XCMS": '"","mz","mzmin","mzmax","rt","rtmin","rtmax","npeaks","KO","WT","a.CDF","b.CDF"\n'
    '"FT1",200.1,200,200.2,61,60,62,2,1,1,10.5,20\n"FT2",300.1,300,300.2,71,70,72,1,0,1,30,NA\n',
    "XCMS with no corner": "mzmed\tmzmin\tmzmax\trtmed\tnpeaks\ta\tb\n"
    "FT1\t200.1\t200\t201\t61\t2\t10.5\t20\nFT2\t300.1\t300\t301\t71\t2\t30\tNA\n",
    "MZmine 3": "id,area,rt,mz,datafile:a.mzML:height,datafile:a.mzML:area,datafile:b.mzML:area\n"
    "1,20,1.1,200.1,5,10.5,20\n2,30,1.2,300.1,6,30,\n",
    "MS-DIAL": ",,,,Class,KO,WT,NA\n,,,,Injection order,2,1,NA\n,,,,Batch ID,1,1,Average\n"
    "Alignment ID,Average Rt(min),Average Mz,Fill %,MS/MS spectrum,a,b,KO\n"
    "0,1.1,200.1,1,50:1,10.5,20,10.5\n1,1.2,300.1,0.5,,30,,30\n",
    "Compound Discoverer": "Name,Calc. MW,m/z,RT [min],Area (Max.),"
    "Area: a.raw (F1),Area: b.raw (F2)\n"
    "Urea,199.1,200.1,1.1,20,10.5,20\n,299.1,300.1,1.2,30,30,\n",
    "Progenesis": ",,,,Normalised abundance,,Raw abundance,\n"
    "Compound,m/z,Retention time (min),Anova (p),a,b,a,b\n"
    "1.1_200,200.1,1.1,0.5,10.5,20,1,2\n1.2_300,300.1,1.2,0.1,30,,3,\n",
}


@pytest.mark.parametrize("program", PEAK_TABLES)
def test_the_peak_table_of_a_known_program(program):
    ds = read(PEAK_TABLES[program])
    assert_array_equal(ds["value"], [[10.5, 30], [20, np.nan]])
    assert ds["sample"].values.tolist() == ["a", "b"]
    assert any(np.array_equal(label, [200.1, 300.1]) for label in ds.coords.values())
    if program == "MS-DIAL":
        assert ds["Injection order"].values.tolist() == [2, 1]


@pytest.mark.parametrize("program", PEAK_TABLES)
def test_a_zero_in_a_peak_table_is_a_peak_that_was_not_found(program):
    ds = read(PEAK_TABLES[program].replace("10.5", "0"))
    assert_array_equal(ds["value"], [[np.nan, 30], [20, np.nan]])
    assert "zeros, as missing peaks (1 of 4 cells)" in ds.attrs["ignored"]


def test_a_peak_table_that_was_edited_or_cut_short():
    head, body = (
        "Row ID,Row m/z,Row retention time,a Peak Area\n",
        "1,200.1,1.1,10\n2,300.1,1.2,30\n",
    )
    ds = read(f"{head},,min,counts\n{body}Total,,,40\n")
    assert_array_equal(ds["value"], [[10, 30]])
    with pytest.raises(ValueError, match="cut short"):
        read(head + body[:-5])


def test_any_other_peak_table_is_asked_about():
    text = "mz,rt,width,a,b\n200.1,61,0.1,10.5,20\n300.1,71,0.2,30,40\n"
    with pytest.raises(ValueError, match='samples="columns"'):
        read(text)
    ds = read(text, samples="columns", labels="width")
    assert ds["value"].to_pandas().to_dict("list") == {"200.1@61": [10.5, 20], "300.1@71": [30, 40]}
    assert read(text, samples="rows")["value"].shape == (2, 5)


def test_a_map_under_its_settings():
    head = "#Laser=\t532\n#AxisUnit[1]=1/cm\n\t\t" + lines(*AXIS[:, None])
    ds = read(head + lines([0, 0, 1, 1], [0, 1, 0, 1], *X.T))
    assert_array_equal(ds["value"], X)
    assert (ds["position 2"].values.tolist(), ds["feature"].units) == ([0, 1, 0, 1], "1/cm")


def test_a_plain_table_and_a_rruff_spectrum_under_settings():
    assert read("# run=7\nid,Fe,Cu\na,1,2\nb,3,4\n")["value"].shape == (2, 2)
    text = "##NAMES=Quartz\n##RRUFFID=R1\n" + lines(AXIS, X[0], separator=", ") + "##END=\n"
    assert_array_equal(read(text)["value"], X[:1])


def test_a_folder_that_may_hold_eems(tmp_path):
    for name in "ab":
        text = "Wavelength\t250\t260\t270\t280\n" + lines(AXIS, *X)
        (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match='samples="eem"'):
        wb.read(tmp_path)
    assert_array_equal(wb.read(tmp_path, samples="eem")["intensity"], [X.T, X.T])
    assert wb.read(tmp_path, samples="columns")["value"].shape == (8, 12)


def test_plain_tables_that_resemble_an_export():
    titled = read("My dyes,,\nWavelength (nm),A,B\n" + lines(AXIS, *X[:2], separator=","))
    assert titled["sample"].values.tolist() == ["A", "B"]
    doses = read("Wavelength\t200\t250\t300\nnm\tmM\tmM\tmM\n" + lines(AXIS, *X[:3]))
    assert_array_equal(doses["value"], X[:3])
    assert read("# Fe (n=3),Cu\n1.5,2\n3.5,4\n")["feature"].values.tolist() == ["Fe (n=3)", "Cu"]
