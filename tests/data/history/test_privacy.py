"""What a user drops or renames is in nothing that they hand on."""

import base64
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import workbench as wb

NAMES = [f"Smith{number:02}" for number in range(12)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (private := tmp_path / "SmithLab").mkdir()
    monkeypatch.chdir(tmp_path)
    return private


def read(folder, **first_column):
    rng = np.random.default_rng(0)
    values = (rng.uniform(1, 2, (6, 2)) @ rng.uniform(1, 2, (2, 5))).repeat(2, 0)
    table = pd.DataFrame(rng.normal(values, 0.01), columns=["Fe", "Cu", "Zn", "Pb", "Ni"])
    pd.concat([pd.DataFrame(first_column), table], axis=1).to_csv(folder / "a.csv", index=False)
    return wb.read(folder / "a.csv")


def contents(path):
    """Return all that a file holds, with archives, attachments and wide text unpacked."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
    data = Path(path).read_bytes()
    packed = re.findall(rb"x-netcdf;base64,([^\"]+)", data)
    return b"".join([data, *map(base64.b64decode, packed)]).replace(b"\0", b"")


def download(name):
    def write(view, path):
        app = wb.explore(view)
        try:
            assert not app.error
            app._downloads._file.value = name
            Path(path).write_bytes(app._downloads._download()["bytes"])
        finally:
            app.close()

    return write


WRITERS = {
    "r.html": wb.report,
    "bare.html": lambda view, path: wb.report(view, path, profiles=False),
    "r.nc": wb.save,
    "r.xlsx": wb.export,
    "r.csv": wb.export,
    "explorer.zip": download("analysis.zip"),
    "explorer.html": download("report.html"),
}
writers = pytest.mark.parametrize("path", WRITERS)


def assert_private(view, path):
    WRITERS[path](view, path)
    assert b"Smith" not in contents(path)


def with_patients(folder):
    return read(folder).assign_coords(patient=("sample", np.repeat(NAMES[:6], 2)))


@writers
def test_a_label_that_a_step_used_can_be_dropped(folder, path):
    view = wb.mlpca(wb.errors_from_replicates(with_patients(folder), "patient"), 2)
    assert_private(view.drop_vars("patient"), path)
    ds = read(folder).assign_coords(diagnosis=("sample", ["Smithitis", "well"] * 6))
    assert_private(wb.oriented_ica(ds, 2, "diagnosis", permutations=3).drop_vars("diagnosis"), path)


@writers
@pytest.mark.parametrize("by", ["patient", ["patient", "ward"]])
def test_names_that_averaging_gave_to_the_samples(folder, path, by):
    ds = with_patients(folder).assign_coords(ward=("sample", [7] * 12))
    view = wb.pca(wb.errors_from_replicates(ds, by, average=True)).drop_vars(["patient", "ward"])
    with pytest.raises(ValueError, match=r'"sample" holds it too.*assign_coords'):
        WRITERS[path](view, path)
    assert_private(view.assign_coords(sample=range(6)), path)


@writers
@pytest.mark.parametrize("early", [False, True])
def test_names_that_reading_put_in_two_places(folder, path, early):
    def renamed(ds):
        return ds.assign_coords(sample=range(12))

    ds = read(folder, Name=NAMES)
    view = wb.pca(renamed(ds)) if early else renamed(wb.pca(ds))
    with pytest.raises(ValueError, match=r'drop_vars\("Name"\)'):
        WRITERS[path](view, path)
    assert_private(view.drop_vars("Name"), path)
    WRITERS[path](view.rename(Name="id"), path)


ANALYSES = {
    "cluster": wb.cluster,
    "rank_features": lambda ds: wb.rank_features(ds, "diagnosis"),
    "mcr": lambda ds: wb.mcr(ds, 2, robust=True, starts=1),
    "pls": lambda ds: wb.pls(ds, "dose", 1),
    "plsda": lambda ds: wb.plsda(ds, "diagnosis", 1),
    "simca": lambda ds: wb.simca(ds, "diagnosis", 1),
    "mlpca": lambda ds: wb.pca(wb.mlpca(ds, 2, robust=True)),
}


def patients(illness):
    rng = np.random.default_rng(0)
    values = rng.normal(rng.uniform(1, 2, (12, 2)) @ rng.uniform(1, 2, (2, 5)), 0.01)
    values[0, 0] += 5  # a robust fit names this cell
    labels = {"diagnosis": [illness, "well"] * 6, "dose": values[:, 1], "doctor": NAMES}
    return wb.dataset(pd.DataFrame(values, NAMES), sd=0.01, **labels)


@pytest.mark.parametrize("call", ANALYSES)
def test_the_tables_of_each_kind_of_result_use_the_new_names(folder, call):
    result = ANALYSES[call](patients("ill"))
    assert_private(result.drop_vars("doctor").assign_coords(sample=range(12)), "r.html")


@pytest.mark.parametrize("call", ["rank_features", "plsda", "simca"])
def test_a_result_that_holds_the_old_classes_is_refused(folder, call):
    result = ANALYSES[call](patients("Smithitis"))
    recoded = result.assign_coords(diagnosis=("sample", ["a", "well"] * 6))
    for changed in (recoded, result.drop_vars("diagnosis")):
        for path in ("bare.html", "r.nc", "r.xlsx"):
            with pytest.raises(ValueError, match='"diagnosis" was dropped'):
                WRITERS[path](changed, path)
    wb.save(result.isel(sample=[5, 2, 1]), "r.nc")


@pytest.mark.parametrize("call", ["plsda", "simca"])
def test_a_later_step_does_not_hide_the_old_classes(folder, call):
    result = ANALYSES[call](patients("Smithitis"))
    later = wb.center(result.assign_coords(diagnosis=("sample", ["a", "well"] * 6)))
    with pytest.raises(ValueError, match="the record holds its old values"):
        wb.save(later, "r.nc")
    wb.save(later.assign_coords(diagnosis=result["diagnosis"].variable), "r.nc")


def test_repeated_names_and_dropped_samples(folder):
    view = wb.pca(read(folder, Name=np.repeat(NAMES[:6], 2)))
    with pytest.raises(ValueError, match='"name" holds it too'):
        wb.save(view.drop_vars("Name"), "r.nc")
    view = wb.pca(read(folder, Name=["Smith", *"abcdefghijk"]))
    assert_private(view.drop_sel(sample="Smith"), "r.nc")
    assert_private(wb.pca(view.drop_sel(sample="Smith")), "r.html")


def test_what_is_shared_still_works(folder):
    view = wb.mlpca(wb.errors_from_replicates(with_patients(folder), "patient"), 2)
    wb.save(view.drop_vars("patient").assign_coords(sample=list("abcdefghijkl")), "r.nc")
    np.testing.assert_allclose(wb.replay(wb.load("r.nc"))["scores"], view["scores"])
    fold = wb.cross_validate(wb.load("r.nc"))["fold"].values
    assert (fold[::2] == fold[1::2]).all()


def test_code_copied_on_this_computer_reads_the_file_where_it_is(folder):
    app = wb.explore(read(folder))
    exec(app.code(), names := {})
    assert "SmithLab" in app.code()
    xr.testing.assert_allclose(names["view"]["scores"], app.result["scores"])
    app.close()


def test_a_file_of_the_first_format_gives_up_its_names_too(folder):
    shutil.unpack_archive(Path(__file__).parents[2] / "io" / "saved" / "0.1.0.zip", folder)
    view = wb.load(folder / "oriented_ica.nc").drop_vars("kind").assign_coords(sample=range(16))
    wb.save(view, "r.nc")
    assert not re.search(b"oak|\xc3\x85 1", contents("r.nc"))
    np.testing.assert_allclose(wb.replay(wb.load("r.nc"))["scores"], view["scores"], atol=1e-6)
