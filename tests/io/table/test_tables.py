"""Delimited text as people save it gives the clean table, or a message that names the cause."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.io.formats import delimited

CLEAN = """sample,site,Fe,Cu,Zn
A1,Köln,1234.5,0.25,-3.5
A2,Bonn,2345.25,0.5,4.25
A3,Köln,987.75,0.125,5
"""
VALUES = [[1234.5, 0.25, -3.5], [2345.25, 0.5, 4.25], [987.75, 0.125, 5]]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def read(text, **options):
    return wb.read(text.encode() if isinstance(text, str) else text, name="t.csv", **options)


@pytest.fixture(params=["careful", "pandas", "pandas, wide"])
def either_parser(request, monkeypatch):
    """Large files hand their later lines to pandas, which must change nothing."""
    if request.param != "careful":
        monkeypatch.setattr(delimited, "CAREFUL_CHARACTERS", 1)
    if request.param == "pandas, wide":
        monkeypatch.setattr(delimited, "_WIDE", 1)


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "underlined": CLEAN.replace("\nA1", "\n------ ==== -- -- --\nA1").replace(",", "  "),
    "markdown": CLEAN.replace(",", " | ").replace("\nA1", "\n:--|---|--:|--:|--:\nA1"),
    "two tiers": "sample,site,Fe,Others,\n,,,Cu,Zn\n" + BODY,
    "totals in French": CLEAN + "Moyenne,,1522.5,0.29,1.9\nÉcart-type,,723,0.19,4.7\n",
    "totals of each block": CLEAN.replace("A3", "Mean,,1,2,3\nSD,,1,2,3\nA3") + "Mean,,1,2,3\n",
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u202f234,5"),
    "one comma among points": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "typographic minus": CLEAN.replace("-", "−"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows text": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "no final newline": CLEAN.strip(),
    "spaces": CLEAN.replace(",", " , "),
    "titles": "Soil survey, spring 2024\n\nOperator:,Kim\nScans:,32\n\n" + CLEAN,
    "padded titles": "Survey,,,,\nScans,32,,,\n,,,,\n" + CLEAN,
    "title with commas": "Results, final, checked, signed, sent\n" + GERMAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": f"\n{HEADER}\n\n{BODY.replace('A2', ',,,,' + chr(10) + 'A2')}\n,,,,\n  \n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "units row": f"{HEADER}\n,,mg/kg,ppm,%\n{BODY}",
    "units of dashes": f"{HEADER}\n-,-,-,-,-\n{BODY}",
    "merged row above": ",,Metals,,\n" + CLEAN,
    "totals": CLEAN + "Mean,,1522.5,0.29,1.9\nSD,,723,0.19,4.7\n",
    "footnotes": CLEAN + "\n* measured twice\nExported:,2024\n",
    "repeated header": CLEAN.replace("A3", HEADER + "\nA3"),
    "comment mark": "# " + CLEAN,
    "pandas index": "".join(
        f"{i},{s}\n" for i, s in zip(["", 0, 1, 2], CLEAN.split(), strict=True)
    ),
    "R row names": CLEAN.removeprefix("sample,"),
    "samples in columns": "Sample,A1,A2,A3\nsite,Köln,Bonn,Köln\nFe,1234.5,2345.25,987.75\n"
    "Cu,0.25,0.5,0.125\nZn,-3.5,4.25,5\n",
    "group row above": "site,Köln,Bonn,Köln\nSample,A1,A2,A3\nFe,1234.5,2345.25,987.75\n"
    "Cu,0.25,0.5,0.125\nZn,-3.5,4.25,5\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_equals_the_clean_table(form):
    ds = read(FORMS[form])
    assert_array_equal(ds["value"], VALUES)
    assert ds["feature"].values.tolist() == ["Fe", "Cu", "Zn"]
    assert ds["sample"].values.tolist() == ["A1", "A2", "A3"]
    assert ds["site"].values.tolist() == ["Köln", "Bonn", "Köln"]


def test_the_reading_is_summarised():
    ds = read("Title\n" + CLEAN.replace("0.5", "") + "Total,,1,2,3\n")
    assert (ds.attrs["source"], ds.attrs["label_columns"], ds.attrs["missing_cells"]) == (
        "t.csv",
        "site",
        1,
    )
    assert ds.attrs["ignored"] == "line 1; the totals from line 6, column 1"


def test_units_reach_the_dataset():
    assert read(f"{HEADER}\n,,ppm,ppm,ppm\n{BODY}")["value"].attrs["units"] == "ppm"
    assert read(FORMS["units row"])["feature_units"].values.tolist() == ["mg/kg", "ppm", "%"]
    with pytest.warns(UserWarning, match="different units"):
        read("id,Units,Fe\na,ppm,1\nb,%,2\n")


@pytest.mark.parametrize(
    "mark",
    ["", "NA", "n.d.", "N.D.", "#N/A", "nan", "-", "#DIV/0!", "#ZAHL!", "#¡VALOR!", "n.n.", "-999"],
)
def test_missing_marks(mark, either_parser):
    rows = [f"s{i},{i}.5,{mark if i in (1, 8) else 2},1" for i in range(10)]
    ds = read("\n".join(["id,Na,Nd,K", *rows]), missing=-999)
    assert ds["feature"].values.tolist() == ["Na", "Nd", "K"]
    assert np.argwhere(np.isnan(ds["value"].values)).tolist() == [[1, 1], [8, 1]]


@pytest.mark.parametrize(
    ("text", "features", "labels"),
    [
        (
            "ID,Class,Batch No,a,b\n7,1,3,0.1,5\n9,2,3,0.2,6\n",
            ["a", "b"],
            {"ID", "Class", "Batch No"},
        ),
        (
            "id,NO,NO2,Lipid,Refractive index\nx,5,1,2,1.3\ny,3,2,3,1.4\nz,4,2,3,1.5\n",
            ["NO", "NO2", "Lipid", "Refractive index"],
            {"id"},
        ),
        ("oil,400,410,420\n3.5,0.3,0.1,0.2\n3.6,0.4,0.1,0.3\n", [400, 410, 420], {"oil"}),
        ("400.5,410,420,fat\n0.3,0.1,0.2,3\n0.4,0.1,0.3,4\n", [400.5, 410, 420], {"fat"}),
        ("y,400 nm,410 nm\n3,0.3,0.1\n4,0.4,0.1\n", [400, 410], {"y"}),
        ("name;400,5;401,5\na;0,3;0,1\nb;0,4;0,1\n", [400.5, 401.5], set()),
        ("name,91,43,57\na,0.3,0.1,1\nb,0.4,0.1,2\n", [91, 43, 57], set()),
        ("400,410,420,430\n0.3,0.1,0.2,0.1\n0.4,0.1,0.3,0.5\n", [400, 410, 420, 430], set()),
        ("0.3,0.1,0.2\n0.4,0.1,0.3\n", [0, 1, 2], set()),
        ("s1,0.3,0.1,0.2\ns2,0.4,0.1,0.3\n", [0, 1, 2], set()),
        ("Fe,Fe,Cu\n1,2,3\n4,5,6\n", ["Fe", "Fe (2)", "Cu"], set()),
        ("Fe\n1,5\n2,25\n", ["Fe"], set()),
        ("id,Fe\na,1.5\nb,2.5\n", ["Fe"], {"id"}),
        ("ID,AS,SE\na,1,2\nb,3,1\n", ["AS", "SE"], {"ID"}),
        ("id,NO,NO2\na,1,2\nb,3,1\nc,7,1\n", ["NO", "NO2"], {"id"}),
        ("Time (min),a,b\n0.5,1,2\n1.5,3,1\n", ["a", "b"], {"Time (min)"}),
        ("id,Fe,Fe LOD\na,5,0.1\nb,3,0.1\n", ["Fe"], {"id", "Fe LOD"}),
        ("id      Fe ppm   Cu\nsoil 1  1.5      2\nsoil 2  3  1\n", ["Fe ppm", "Cu"], {"id"}),
        ("Na,Nd\n1,2\n3,1\n", ["Na", "Nd"], set()),
        ("id,K,S,U,Se,CV\na,1,2,3,4,5\nb,2,3,4,5,6\n", ["K", "S", "U", "Se", "CV"], {"id"}),
    ],
)
def test_columns_take_their_roles(text, features, labels):
    ds = read(text)
    assert ds["feature"].values.tolist() == features
    assert set(ds.coords) - {"sample", "feature"} == labels
    assert ds.sizes["sample"] >= 2


def test_labels_and_features_override():
    assert read(CLEAN, labels="zn")["Zn"].values.tolist() == [-3.5, 4.25, 5]
    assert read(CLEAN, features=["Zn", "Fe"])["value"].values[0].tolist() == [-3.5, 1234.5]
    assert read("id,400,410\n1,2,3\n4,5,6\n", features=["id", 410])["feature"].values.tolist() == [
        "id",
        "410",
    ]


@pytest.mark.parametrize(
    "names", [["007", "008"], ["1.1", "1.10"], ["0_1", "1_0"], ["1E5", "2E3"], ["NA", "EU"]]
)
def test_names_keep_their_spelling(names):
    assert read(f"sample,a,b\n{names[0]},1,2\n{names[1]},4,3\n")["sample"].values.tolist() == names


def test_repeated_names_become_a_label():
    ds = read("Sample,a,b\nx,1,2\nx,3,4\ny,5,6\n")
    assert ds["name"].values.tolist() == ["x", "x", "y"]
    assert ds.get_index("sample").is_unique


@pytest.mark.parametrize(
    "dates",
    [
        "2024-01-13 2024-02-01",
        "13/01/2024 01/02/2024",
        "1/13/2024 2/1/2024",
        "13.01.2024 01.02.2024",
    ],
)
def test_dates(dates):
    ds = read("Date,a,b\n{},1,2\n{},4,3\n".format(*dates.split()))
    assert_array_equal(ds["Date"], np.array(["2024-01-13", "2024-02-01"], "M8[ns]"))


def test_a_date_with_two_readings_stays_text():
    assert read("Date,a\n01/02/2024,1\n03/04/2024,2\n")["Date"].values.tolist() == [
        "01/02/2024",
        "03/04/2024",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Wavelength (nm),oak,ash\n400,1,4\n402,2,6\n404,3,5\n",
        "Wavelength,oak,ash\nnm,-,-\n400,1,4\n402,2,6\n404,3,5\n",
        ",nm,oak,ash\n0,400,1,4\n1,402,2,6\n2,404,3,5\n",
        "oak,ash,Wavelength (nm)\n1,4,400\n2,6,402\n3,5,404\n",
        "nm,oak,nm,ash\n400,1,400,4\n402,2,402,6\n404,3,404,5\n",
        "oak,,ash,\nWavelength (nm),Abs,Wavelength (nm),Abs\n"
        "400,1,400,4\n402,2,402,6\n404,3,404,5\n",
        "name,400,402,404\nWavenumber,25000,24876,24752\noak,1,2,3\nash,4,6,5\n",
    ],
)
def test_spectra(text):
    ds = read(text)
    assert_array_equal(ds["value"], [[1, 2, 3], [4, 6, 5]])
    assert ds["feature"].values.tolist() == [400, 402, 404]
    assert ds["sample"].values.tolist() == ["oak", "ash"]


@pytest.mark.parametrize(
    "text",
    [
        "Metabolite,a,b\nalanine,1,4\nserine,2,6\n",
        ",Sample 1,Sample 2\nalanine,1,4\nserine,2,6\n",
        "Sample,a,b\nLabel,0,1\nalanine,1,4\nserine,2,6\n",
        "Sample,a,b\nSiO2,1,4\nMgO,2,6\n",
    ],
)
def test_samples_in_columns_are_recognised(text):
    assert_array_equal(read(text)["value"], [[1, 2], [4, 6]])


def test_text_beside_samples_in_columns_describes_the_features():
    ds = read("Metabolite,Pathway,Unit,a,b\nGroup,,,x,y\nala,amino,mM,1,4\nurea,waste,µM,2,6\n")
    assert_array_equal(ds["value"], [[1, 2], [4, 6]])
    assert ds["Pathway"].sel(feature="urea") == "waste"
    assert ds["feature_units"].values.tolist() == ["mM", "µM"]


@pytest.mark.parametrize("header", ["New Dataset,oil\ncm-1,%T", "Wavenumber,oil\ncm-1,%T"])
def test_an_axis_takes_the_unit_under_its_header(header):
    ds = read(header + "".join(f"\n{4000 - k},{k % 7}.5" for k in range(30)))
    assert_array_equal(ds["value"].sel(sample="oil"), np.arange(30) % 7 + 0.5)
    assert ds["feature"].attrs["units"] == "cm-1"


def test_a_gap_in_the_axis_does_not_turn_the_table():
    assert read("nm,a,b\n400,1,2\nNA,2,3\n402,3,1\n403,1,1\n")["sample"].values.tolist() == [
        "a",
        "b",
    ]


def test_a_column_scanned_in_even_steps_is_no_quiet_feature():
    text = "Angle,oak,ash\n" + "".join(f"{10 + k / 50},{k % 7},{k % 5}\n" for k in range(60))
    with pytest.raises(ValueError, match=r'samples="columns".*labels="Angle"'):
        read(text)
    assert read(text, samples="columns")["value"].sel(sample="ash", feature=10.08) == 4
    assert read(text, labels="Angle")["value"].shape == (60, 2)


def test_the_rest_of_a_spectrum_is_no_label():
    ds = read("id,fat,400,410,420\na,3,1,2,5\nb,4,4,3,1\n", features=[410])
    assert set(ds.coords) == {"sample", "feature", "id", "fat"}
    assert ds.attrs["ignored"] == 'columns "400", "420"'


@pytest.mark.parametrize(
    "header",
    [
        "id,Fe,Fe,Cu,Cu\n,ppb,RSD,ppb,RSD",
        ",Fe,,Cu,\nid,Conc. [ ppb ],Conc. RSD,Conc. [ ppb ],Conc. RSD",
    ],
)
def test_analytes_above_their_units_and_errors(header):
    ds = read(header + "\na,10,5,20,2\nb,12,10,40,1\n")
    assert ds["feature"].values.tolist() == ["Fe (ppb)", "Cu (ppb)"]
    assert_allclose(ds["value_sd"], [[0.5, 0.4], [1.2, 0.4]])


def test_a_second_table_in_percent_is_relative():
    ds = read("id,Fe,Cu\na,100,20\nb,200,30\n", sd=b"id,Fe,Cu\na,5%,1\nb,1%,2\n")
    assert_allclose(ds["value_sd"], [[5, 1], [2, 2]])


def test_a_class_called_average_is_kept():
    ds = read("grade,Fe\n" + "good,1\ngood,2\naverage,3\n" * 2)
    assert ds["value"].values.ravel().tolist() == [1, 2, 3] * 2


def test_a_spectrum_between_its_settings():
    points = "".join(f"{400.5 + k},{k % 7}\n" for k in range(30))
    before = "TITLE,oil\nYUNITS,ABSORBANCE\nFIRSTX,400.5\nNPOINTS,30\nXYDATA\n"
    ds = read(f"{before}{points}\n[Comments]\nSample name,oil\nResolution,4\n")
    assert_array_equal(ds["value"], [np.arange(30) % 7])
    assert_array_equal(ds["feature"], 400.5 + np.arange(30))


def test_a_word_late_in_a_long_file_changes_no_other_cell():
    rows = ["1,234;5"] * 600_000
    ds = read("\n".join(["a;b", "0,5;1", *rows, "n.d.;<2", ""]))
    assert_array_equal(np.unique(ds["value"][1:-1]), [1.234, 5])
    assert_array_equal(ds["value"][-1], [np.nan, 1])


def test_samples_in_columns_on_request():
    ds = read("x,a,b\np,1,4\nq,2,6\n", samples="columns")
    assert ds["value"].sel(sample="b", feature="p") == 4
    assert_array_equal(read("1,4\n5,6\n3,2\n", samples="columns")["value"], [[1, 5, 3], [4, 6, 2]])


@pytest.mark.parametrize(
    ("value", "error", "figures"),
    [
        *[
            ("Fe", name, (0.5, 2))
            for name in (
                "Fe Error",
                "Fe_sd",
                "sig_Fe",
                "FE ERR",
                "Fe.sd",
                "FeSD",
                "sd(Fe)",
                "u(Fe)",
                "Fe (SD)",
                "Fe ±",
                "Fe +/-",
                "±",
                "Error",
                "Fe Std Dev",
                "Fe uncertainty",
                "Fe 1σ",
                "Fe S.D.",
                "Fe Stabw",
                "Fe écart-type",
            )
        ],
        *[
            ("Fe", name, (1, 4))
            for name in (
                "Fe 2SE",
                "Fe_2sd",
                "Fe ±2σ",
                "Fe Error (2s)",
                "Fe Error2s",
                "Fe_2SE_int",
                "Fe 2s",
                "U(Fe) k=2",
            )
        ],
        *[
            ("Fe", name, (5, 10))
            for name in ("Fe %RSD", "Fe RSD (%)", "Fe CV", "Fe Error (%)", "Fe err%")
        ],
        ("Fe", "Fe 95% CI", (0.98, 3.92)),
        ("Fe", "Fe error", ("5%", "10 %")),
        ("Fe (%)", "Fe error", ("0.5%", "2%")),
        ("Fe", "±", ("±0.5", "+/- 2")),
        ("Fe（ppm）", "Fe SD", (0.5, 2)),
        ("Fe (ppm)", "Fe Error (ppm)", (0.5, 2)),
        ("Fe (%)", "Fe Error (%)", (0.5, 2)),
        ("Fe_ppm", "Fe_ppm_2SE", (1, 4)),
        ("Fe_mean", "Fe_sd", (0.5, 2)),
        ("Fe Concentration", "Fe Error1s", (0.5, 2)),
        ("PC 2", "PC 2_sd", (0.5, 2)),
        ("2", "2_sd", (0.5, 2)),
    ],
)
def test_paired_columns(value, error, figures):
    ds = read(f"id,depth,{value},{error}\na,1.5,10,{figures[0]}\nb,2.5,20,{figures[1]}\n")
    assert_array_equal(ds["value"], [[10], [20]])
    assert_allclose(ds["value_sd"], [[0.5], [2]])
    assert ds["depth"].values.tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    "text",
    [
        "id,Co,CO,CO sd,Co sd\na,1,2,0.2,0.1\nb,3,4,0.4,0.3\n",
        "id,Co,±,CO,±\na,1,0.1,2,0.2\nb,3,0.3,4,0.4\n",
        ",Co,,CO,\nid,mean,sd,mean,sd\na,1,0.1,2,0.2\nb,3,0.3,4,0.4\n",
        "Analyte,a,a sd,b,b sd\nCo,1,0.1,3,0.3\nCO,2,0.2,4,0.4\n",
        "Analyte,a,b\nCo,1,3\nCo sd,0.1,0.3\nCO,2,4\nCO sd,0.2,0.4\n",
        "id;Co;CO\na;1,0 ± 0,1;2+/-0,2\nb;3,0(3);4 ± 10%\n",
    ],
)
def test_layouts_of_errors(text):
    ds = read(text)
    assert ds["feature"].values.tolist() == ["Co", "CO"]
    assert_array_equal(ds["value"], [[1, 2], [3, 4]])
    assert_allclose(ds["value_sd"], [[0.1, 0.2], [0.3, 0.4]])


@pytest.mark.parametrize(
    ("cell", "value", "sd"),
    [
        ("1.23(4)", 1.23, 0.04),
        ("1.234(56)", 1.234, 0.056),
        ("123(4)", 123, 4),
        ("12.3(1.5)", 12.3, 1.5),
        ("1.23(4)e-3", 1.23e-3, 4e-5),
        ("(1.2 ± 0.1)e3", 1200, 100),
        ("-1.5+-0.5", -1.5, 0.5),
    ],
)
def test_errors_inside_the_cell(cell, value, sd, either_parser):
    ds = read("id,Fe\n" + "".join(f"s{i},{cell}\n" for i in range(9)), coverage=2)
    assert_allclose([ds["value"][-1, 0], ds["value_sd"][-1, 0]], [value, sd / 2])


def test_the_stated_multiple_is_the_default_and_is_recorded():
    text = "id,Sigma Value,Fe,Fe Error\na,2,10,1\nb,2,20,4\n"
    assert read(text)["value_sd"].values.ravel().tolist() == [0.5, 2]
    assert read(text).attrs["coverage"] == 2
    assert read(text, coverage=1)["value_sd"].values.ravel().tolist() == [1, 4]


def test_detection_limits():
    ds = read("id,Fe,Fe 2SE\na,<0.06,\nb,< LOD,12\nc,<LOD,\nd,5,1\n")
    assert_allclose(ds["value"].values.ravel(), [0.03, 6, np.nan, 5])
    assert_allclose(ds["value_sd"].values.ravel(), [0.05, 10, np.nan, 0.5])
    assert ds["below_limit"].values.ravel().tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "id,Fe,Cu\nLOD,0.2,0.4\na,<LOD,1\nb,2,<LOD\n",
        "id,Fe,Cu\na,<LOD,1\nb,2,<LOD\nDetection limit (ppm),0.2,0.4\n",
        "Analyte,LOD,a,b\nFe,0.2,<LOD,2\nCu,0.4,1,<LOD\n",
    ],
)
def test_a_row_of_limits_is_no_sample(text):
    assert_array_equal(read(text)["value"], [[0.1, 1], [2, 0.2]])


@pytest.mark.parametrize("gap", ["", "NA", "-"])
def test_samples_with_no_values_are_kept(gap):
    ds = read(f"id,Fe,Cu\na,{gap},{gap}\nb,1,2\nc,3,1\nd,{gap},{gap}\n")
    assert ds["sample"].values.tolist() == list("abcd")
    assert read("Fe,Cu\nNA,NA\n1,2\n3,1\n").sizes["sample"] == 3


def test_a_last_row_of_marked_numbers_is_a_missing_sample(either_parser):
    ds = read("Fe,Cu\n" + "1,2\n3,1\n" * 5 + "-999,-999\n", missing=-999)
    assert np.isnan(ds["value"]).sum("feature").values.tolist() == [0] * 10 + [2]


def test_a_limit_without_other_errors_leaves_the_other_cells_whole():
    ds = read("id;Fe;Cu\na;<0,06;1\nb;2;<LOD\n")
    assert_array_equal(ds["value"], [[0.03, 1], [2, np.nan]])
    assert "value_sd" not in ds


@pytest.mark.parametrize(
    "sd",
    [
        "SAMPLE;zn;CU;fe\nA3;9;8;7\nA9;0;0;0\nA1;3;2;1\nA2;6;5;4\n",
        "sample,Fe_2SD,Cu_sd,Zn_sd\nA1,2,2,3\nA2,8,5,6\nA3,14,8,9\n",
        "Fe,Cu,Zn\n1,2,3\n4,5,6\n7,8,9\n",
        "Code,Fe,Cu,Zn\nA3,7,8,9\nA1,1,2,3\nA2,4,5,6\n",
        "Element,A2,A1,A3\nFe,4,1,7\nZn,6,3,9\nCu,5,2,8\n",
        ",Fe,Cu,Zn\nA2,4,5,6\nA1,1,2,3\nA3,7,8,9\n",
    ],
)
def test_a_second_table_is_matched_by_name(sd):
    assert_array_equal(read(CLEAN, sd=sd.encode())["value_sd"], np.arange(1, 10).reshape(3, 3))


def test_numbered_samples_are_matched_by_their_numbers():
    ds = read(",a,b\n1,5,6\n2,7,8\n3,9,9\n", sd=b",a,b\n3,3,3\n1,1,1\n2,2,2\n")
    assert ds["value_sd"].values[:, 0].tolist() == [1, 2, 3]


def test_repeated_names_are_matched_with_the_other_labels():
    ds = read("name,rep,a\nx,1,5\nx,2,6\ny,1,7\n", sd=b"name,rep,a\ny,1,3\nx,2,2\nx,1,1\n")
    assert ds["value_sd"].values.ravel().tolist() == [1, 2, 3]


def test_one_row_of_errors_serves_every_sample():
    assert_array_equal(read(CLEAN, sd=b"Zn,Cu,Fe\n3,2,1\n")["value_sd"], [[1, 2, 3]] * 3)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        (",,\n,,\n", {}, "empty"),
        (HEADER, {}, "no numbers"),
        (CLEAN[:-9], {}, "Line 4 has 3 cells.*cut short"),
        (CLEAN.replace("0.5", "0,5"), {}, "Line 3 has 6 cells"),
        (CLEAN.replace(".", ","), {}, "Line [12] has"),
        (CLEAN.replace("0.5,", ""), {}, "Line 3 has 4 cells"),
        (CLEAN.replace("Bonn", '"Bonn'), {}, "quote.*line 3"),
        (CLEAN.replace("0.5", "O.5"), {}, r'"O.5" in "Cu" \(line 3, column 4\).*missing='),
        (CLEAN.replace("0.5", ">100"), {}, '">100" in "Cu"'),
        (CLEAN.replace("0.5", "inf"), {}, '"inf" in "Cu"'),
        (CLEAN.replace("0.5", "10³"), {}, '"10³" in "Cu"'),
        (CLEAN.replace("2345.25,0.5,4.25", "lost,lost,lost"), {}, "lost.*missing="),
        (CLEAN.replace(",Cu,", ",,"), {}, "no header"),
        ("id,a,b\nx,1.5 mg,1\ny,2.5 mg,2\n", {}, '"1.5 mg" in "a"'),
        ("id\ta\tb\nx\t1,234\t5\ny\t2,345\t6\n", {}, "decimal="),
        ("id;a\nx;1.234\ny;987\n", {}, "decimal="),
        ("id,a\nx,1 ± 0.1\ny,2\nz,3 ± 0.1\n", {}, "has no uncertainty"),
        ("id,a,a sd,a %RSD\nx,1,2,3\n", {}, "both errors"),
        ("id,a (%),a sd (ppm)\nx,1,2\n", {}, "different units"),
        ("id,a,a sd\nx,1,-2\n", {}, "negative"),
        ("wine,91,43,57\nx,0.3,0.1,1\ny,0.4,0.1,2\n", {}, "header_line="),
        (
            "x,S1,S2,S3\nlactate,1000,1200,900\nurea,1,2,1.5\nurate,50,40,45\n",
            {},
            'samples="columns"',
        ),
        (CLEAN + "\n" + CLEAN.replace("Fe,Cu,Zn", "Ni,Co,Pb"), {}, "header_line=6|Ni"),
        (CLEAN, {"labels": "Quarry"}, '"Quarry".*"site"'),
        (CLEAN + "\n" + CLEAN, {}, "Line 6 begins a second table"),
        ("Exported,2024,12,31\nid,a,b,c\nx,1,2,3\ny,2,3,1\n", {}, "header_line=2"),
        ("ppm,a,b\n1,0.1,0.2\n2,0.2,0.4\n", {}, 'samples="rows"'),
        ("id,Fe,Hg\na,1,tr\nb,2,tr\nc,3,0.2\n", {}, '"tr" in "Hg"'),
        ("id,Fe,Hg\na,1,5 U\nb,2,7 J\n", {}, '"5 U" in "Hg"'),
        ("id,Fe,Hg\na,1,1.5×10^-3\nb,2,2.5D-01\n", {}, 'in "Hg"'),
        ("id;Fe;Hg\na;1;1.5 ± 0.1 a\nb;2;2.5 ± 0.1 b\n", {}, 'in "Hg"'),
        ("id,Fe,Cu\na,1,NA\nb,NA,2\nc,lost,lost\nd,1,2\ne,3,1\nf,1,1\n", {}, "lost.*missing="),
        ("id,Fe,,id,Fe\na,1,,c,3\nb,2,,d,5\n", {}, "Column 4.*second table"),
        ("id,Analyte,Result\na,Fe,1\na,Cu,2\nb,Fe,3\n", {}, 'Pivot.*features="Result"'),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text"),
        (CLEAN, {"coverage": 2}, "no uncertainties"),
        (b"%PDF-1.7 1,2,3", {}, "PDF"),
        (bytes(range(256)) * 9, {}, "binary"),
        ('{"a": [1, 2, 3]}', {}, "JSON"),
        ("<!DOCTYPE html><p>1,2,3", {}, "HTML"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(text, options, cause):
    with pytest.raises(ValueError, match=f'Cannot read "t.csv".*({cause})'):
        read(text, **options)


@pytest.mark.parametrize(
    ("sd", "cause"),
    [
        ("sample,Fe,Cu\nA1,1,1\nA2,1,1\nA3,1,1\n", 'no uncertainties for "Zn"'),
        ("sample,Fe,Cu,Zn\nA1,1,1,1\nA2,1,1,1\nB3,1,1,1\n", 'no row.*"A3"'),
        ("sample,Fe,Cu,Zn\nA1,1,1,1\n", 'no row.*"A2"'),
        ("Fe,Cu,Zn\n1,1,1\n2,2,2\n", "2 rows"),
        (CLEAN, "values themselves"),
    ],
)
def test_a_second_table_that_does_not_fit(sd, cause):
    with pytest.raises(ValueError, match=cause):
        read(CLEAN, sd=sd.encode())


def test_the_keyword_in_each_message_settles_it():
    assert read("id\ta\nx\t1,234\n", decimal=".")["value"].item() == 1234
    assert read("id\ta\nx\t1,234\n", decimal=",")["value"].item() == 1.234
    assert read("ppm,a,b\n1,3,2\n2,5,4\n", samples="columns")["feature"].values.tolist() == [1, 2]
    assert read("wine,91,43\nx,0.3,0.1\n", header_line=1).sizes["sample"] == 1
    assert read("wine,91,43\nx,0.3,0.1\n", header_line=0).sizes["sample"] == 2
    lost = CLEAN.replace("2345.25,0.5,4.25", "lost,lost,lost")
    assert read(lost, missing="lost").attrs["missing_cells"] == 3
    assert read("id,a\nЛ,1\n".encode("cp1251"), encoding="cp1251")["sample"].item() == "Л"


def test_a_misspelt_option_lists_the_choices():
    with pytest.raises(ValueError, match='"rows" or "columns"'):
        read(CLEAN, samples="column")


def test_paths_open_files_and_uploads_agree(tmp_path):
    path = tmp_path / "soil.csv"
    path.write_text(CLEAN, encoding="utf-8")
    upload = {"name": "soil.csv", "content": memoryview(path.read_bytes())}
    with path.open("rb") as binary:
        for given in (path, str(path), binary, io.StringIO(CLEAN), upload):
            assert_array_equal(wb.read(given)["value"], VALUES)
    with pytest.raises(FileNotFoundError, match="absent"):
        wb.read(tmp_path / "absent.csv")


def test_the_origin_reads_the_same_data_again(tmp_path, monkeypatch):
    from workbench.data.layout import record_of

    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(CLEAN, encoding="utf-8")
    ds = wb.read(tmp_path / "a.csv", labels="Zn")
    origin = record_of(ds).origin
    assert origin["arguments"] == {"path": "a.csv", "labels": ["Zn"]}
    assert wb.read(**origin["arguments"]).equals(ds)
    uploaded = record_of(read(CLEAN, labels="Zn")).origin
    assert uploaded == {**origin, "call": None, "arguments": {"path": "t.csv"}}


def test_size_limits_come_before_the_memory(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1_000_000_001)
    with pytest.raises(ValueError, match="limit is 1,000 MB"):
        wb.read(tmp_path / "huge.csv")
    with pytest.raises(ValueError, match="limit is 100,000,000"):
        read("1," * 20_000 + "1\n" + "1,2\n" * 10_000)


@pytest.mark.parametrize(
    "name",
    [
        ' "a,b"',
        "a 1",
        "s9",
        "NA",
        "Åsa 1",
        "x1 ",
        "007",
        "1.50",
        "'=a1",
        "n" * 39 + "1",
        "n" * 60 + "1",
        "",
    ],
)
@pytest.mark.parametrize("missing", [(), "LOST1"])
@pytest.mark.parametrize("label_last", [False, True])
def test_labels_far_down_a_long_table_read_as_at_its_top(monkeypatch, name, missing, label_last):
    rows = [(f"s{i}x", f"v{i}", "AB"[i % 2]) for i in range(20)]
    rows += [(name, "lost1", "C"), ("t1", name, name or "NA"), ("t2", "v", "")]
    line = "{0},{3},2.5,{2},{1}\n" if label_last else "{0},{1},{2},{3},2.5\n"
    text = line.format("sample", "vial", "site", "Fe").replace("2.5", "Cu")
    text += "".join(line.format(*row, i / 8) for i, row in enumerate(rows))
    careful = wb.read(text.encode(), missing=missing)
    monkeypatch.setattr(delimited, "CAREFUL_CHARACTERS", 100)
    quick = wb.read(text.encode(), missing=missing)
    assert quick.identical(careful)
    assert [v.dtype for v in quick.coords.values()] == [v.dtype for v in careful.coords.values()]


@pytest.mark.parametrize("separator", [",", " ", "   "])
def test_a_long_table_in_stretches_keeps_barcodes_and_values(monkeypatch, separator):
    monkeypatch.setattr(delimited, "CAREFUL_CHARACTERS", 100)
    monkeypatch.setattr(delimited, "_LINES", 7)
    names = [str(10**17 + i) for i in range(40)]
    rows = [f"{name},{i / 8},{'<4' if i == 30 else i % 3}" for i, name in enumerate(names)]
    ds = read("\n".join(["sample,Fe,Cu", *rows]).replace(",", separator))
    assert ds["sample"].values.tolist() == names
    assert_array_equal(ds["value"], [[i / 8, 2 if i == 30 else i % 3] for i in range(40)])


def test_a_first_decimal_far_down_is_not_taken_for_thousands(either_parser):
    assert read("a;b\n" + "1;2\n2;1\n" * 10 + "1,234;5\n")["value"][-1, 0] == 1.234
