"""Generated tables are read right; damaged ones are read right or refused, never misread."""

import csv
import io
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import workbench as wb
from workbench.io.formats import delimited
from workbench.io.table import cells

NAMES = ["Fe", "Cu", "pH", "1,3-D", "δ13C", 'pipe 5"', "Na", "total N", "oleic; cis", "Zn (ppm)"]


@st.composite
def saved_tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, p = draw(st.integers(2, 14)), draw(st.integers(2, 7))
    values = rng.normal(3, 4, (n, p)) * 10.0 ** draw(st.integers(-9, 9))
    values[2:][rng.random((n - 2, p)) < draw(st.sampled_from([0, 0.2]))] = np.nan
    features = draw(
        st.sampled_from([list(rng.permutation(NAMES)[:p]), list(400 + 2 * np.arange(p))])
    )
    separator, decimal = draw(st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]))
    gap = draw(st.sampled_from(["", "NA", "n.d."]))
    rows = [["sample", *features]]
    for i, row in enumerate(values.tolist()):
        rows.append([f"s {i}", *(gap if v != v else repr(v).replace(".", decimal) for v in row)])
    text = io.StringIO()
    text.write(draw(st.sampled_from(["", "Run 12 of 30\n\n", f"Date:{separator}2024-01-02\n"])))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    return text.getvalue(), values, features


def read(data, careful):
    with mock.patch.object(delimited, "CAREFUL_CHARACTERS", careful):
        return wb.read(data, name="t.csv")


def read_or_refuse(text, careful):
    """The dataset, or None after an error that names the file."""
    try:
        return read(text.encode(), careful)
    except ValueError as error:
        assert str(error).startswith('Cannot read "t.csv". ')
        return None


PARSERS = st.sampled_from([1, 10**6])


@settings(max_examples=150)
@given(saved_tables(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), PARSERS)
def test_generated_tables_are_read_exactly(table, encoding, careful):
    text, values, features = table
    ds = read(text.encode(encoding), careful)
    assert_allclose(ds["value"], values, rtol=1e-12)
    assert ds["feature"].values.tolist() == features


def test_damage_to_one_line_never_changes_another():
    was_read = []

    @settings(max_examples=200)
    @given(saved_tables(), st.data(), PARSERS)
    def damage(table, data, careful):
        text, values, features = table
        lines = text.split("\r\n")
        hit = data.draw(st.integers(1, len(values)))
        line, at = lines[hit], data.draw(st.integers(0, len(lines[hit])))
        junk = data.draw(st.sampled_from(["", *'",;\t\n\x00x<± ']))
        lines[hit] = line[:at] + junk + line[at + data.draw(st.sampled_from([0, 1, 999])) :]
        ds = read_or_refuse("\r\n".join(lines), careful)
        if lines[hit] == line:
            assert_allclose(ds["value"], values, rtol=1e-12)
            return
        was_read.append(ds is not None)
        if ds is not None:
            assert ds["feature"].values.tolist() == features
            names = ds["name" if "name" in ds.coords else "sample"].values.tolist()
            for i in set(range(len(values))) - {hit - 1}:
                assert_allclose(ds["value"][names.index(f"s {i}")], values[i], rtol=1e-12)

    damage()
    # Damage to a name or a digit leaves a table. A lost cell or a stray letter must not.
    assert 0.2 < np.mean(was_read) < 0.8


NUMBERS = ["1", "25", "0.5", "400"]
JUNK = st.lists(
    st.sampled_from([*',,;\t\n\n\n" .-<(', *NUMBERS, "a", "sd", "id", "nm", "NA", "±"]), max_size=40
).map("".join)


@settings(max_examples=200)
@given(JUNK, PARSERS)
def test_any_text_gives_a_dataset_or_our_error(text, careful):
    ds = read_or_refuse(text, careful)
    assert ds is None or (ds["value"].size and any(number in text for number in NUMBERS))


def test_a_table_under_any_title_is_read_rightly_or_refused():
    was_read = []

    @settings(max_examples=200)
    @given(JUNK, PARSERS)
    def under(title, careful):
        rows = [f"s{i},{i}.25,{9 - i}.5,-{i}.75\n" for i in range(8)]
        ds = read_or_refuse(f"{title}\n\nsample,Fe,Cu,Zn\n{''.join(rows)}", careful)
        was_read.append(ds is not None)
        if ds is not None:
            assert ds["feature"].values.tolist() == ["Fe", "Cu", "Zn"]
            assert_array_equal(ds["value"], [[i + 0.25, 9.5 - i, -i - 0.75] for i in range(8)])

    under()
    assert np.mean(was_read) > 0.8  # an open quote, or numbers in the title, may be refused


PIECES = [*"0159.,-+eE <≤±%()#'aLÅ\u0308³", "NA", "LOD", "n.d.", "#DIV/0!", "lost1", "1e999"]


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), min_size=1, max_size=6),
    st.sampled_from(".,"),
)
def test_judging_cells_by_their_shape_changes_nothing(texts, decimal):
    words, *found = cells.parse_all(np.array(texts, object), decimal, ["LOST1"])
    assert words.tolist() == [cells.tidy(text) for text in texts]
    assert_array_equal(np.transpose(found), [cells.parse(w, decimal, ["lost1"]) for w in words])
