import numpy as np
import pytest
from numpy.testing import assert_array_equal

import workbench as wb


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
        (jcamp("(1,2,,<a>)", form="PEAK ASSIGNMENTS=(XYMA)"), "assignments"),
        (jcamp("100 1 2 3 3 3\n105 2 1 0 -1"), "promises 10 points"),
        (jcamp("100 1 2 3 3\n105 2 1 0 -1 -12"), "promises 10 points"),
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


def test_jcamp_after_several_comments():
    assert_array_equal(wb.read(f"$$ one\r\n$$ two\r\n{jcamp(PLAIN)}".encode())["value"], [Y])


@pytest.mark.parametrize(
    ("records", "first"),
    [
        ("", 2.0),
        ("##.SHIFT REFERENCE=INTERNAL, TMS, 0, 0\n", 2.0),
        ("##.SHIFT REFERENCE=(INTERNAL, CDCl3, 6, 7.26)\n", 7.16),
        ("##$OFFSET=12.5\n", 12.5),
    ],
)
def test_an_nmr_axis_is_in_ppm(records, first):
    text = jcamp(PLAIN).replace("##XUNITS=1/CM", f"##.OBSERVE FREQUENCY=50\n{records}##XUNITS=HZ")
    axis = wb.read(text.encode())["feature"]
    assert axis.units == "ppm" and axis.values == pytest.approx(first + np.arange(10) / 50)


def test_lists_of_peaks_are_added_up_and_never_interpolated():
    def peaks(text):
        return f"##TITLE=ms\n##XUNITS=M/Z\n##PEAK TABLE=(XY..XY)\n{text}\n##END=\n".encode()

    assert_array_equal(
        wb.read([peaks("50,1 52,2"), peaks("51,3 52,4")])["value"], [[1, 0, 2], [0, 3, 4]]
    )
    exact = [peaks("50.1,1 50.2,5 52.1,2"), peaks("51.1,3 52.2,4")]
    with pytest.raises(ValueError, match="axis=1"):
        wb.read(exact)
    assert_array_equal(wb.read(exact, axis=1)["value"], [[6, 0, 2], [0, 3, 4]])


def test_a_two_dimensional_spectrum_has_a_sample_for_each_page():
    page = "##PAGE=F1={0}\n##FIRST={0},9,0\n##DATA TABLE=(F2++(Y..Y)), PROFILE\n{1}\n"
    ds = wb.read(
        "##TITLE=cosy\n##NTUPLES=nD NMR SPECTRUM\n##SYMBOL=F1,F2,Y\n##VAR_DIM=2,10,10\n"
        "##UNITS=PPM,PPM,A\n##FIRST=7.5,9,0\n##LAST=7,0,0\n##FACTOR=1,1,0.5\n"
        f"{page.format(7.5, PLAIN)}{page.format(7, '9AS0')}##END NTUPLES=nD\n##END=\n".encode()
    )
    assert_array_equal(ds["value"], [Y, [0.5] * 10])
    assert ds["F1"].values.tolist() == [7.5, 7]


def test_the_public_test_files(test_data):
    refused = {"ISAS_CDX.DX": "assignments", "xyinc2.jdx": "promises", "compound.jdx": "block=0"}
    read = {}
    for path in (test_data / "vendor/jcamp").glob("*/*"):
        if path.name in refused:
            with pytest.raises(ValueError, match=refused[path.name]):
                wb.read(path)
        else:
            read[path.stem] = wb.read(path)
    assert len(read) == 58
    for name in ("o02", "o03", "o04", "o05"):  # one spectrum in every compression
        assert_array_equal(read[name]["value"], read["o01"]["value"])
    assert read["ISAS_MS3"]["retention time"].values.tolist() == [272, 301, 333]
    assert read["ISAS_MS3"]["value"].idxmax("feature").values.tolist() == [94, 128, 108]
