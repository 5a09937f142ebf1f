import datetime

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from tables import STRUCTURES, assert_close, measured

import workbench as wb

DAYS = pd.to_datetime(["2024-03-30 12:00", "2024-03-31 12:00", None])
LABELS = {
    "Reading No": [7, 8, 9],
    "Rb/Sr": [0.5, np.nan, 2],
    "Rb_Sr": [True, False, True],
    " µg/m³ ": ["ä", "", "样品"],
    "missing": ["a", None, np.nan],
    "mixed": [1, "two", datetime.date(2024, 1, 3)],
    "grade": pd.Categorical(["high", None, "low"], ["low", "unused", "high"], ordered=True),
    "dose": pd.Categorical([10, 5, 10]),
    "band": pd.cut([1, 5, 9], [0, 4.5, 10]),
    "day": DAYS,
    "local": DAYS.tz_localize("Europe/Berlin"),
    "offset zone": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=-5))),
    "week": pd.period_range("2020", periods=3, freq="W"),
    "bytes": np.array([b"ab", b"c", b""]),
    "age": DAYS - DAYS[0],
    "count": pd.array([1, None, 3], "Int64"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.nc"


def reloaded(ds, path):
    wb.save(ds, path)
    return wb.load(path)


@pytest.mark.parametrize("name", LABELS)
def test_labels_come_back_exactly(name, path):
    view = wb.pca(wb.dataset(np.eye(3), sd=0.1, **{name: LABELS[name]}))
    loaded = reloaded(view, path)
    assert loaded.identical(view) and loaded[name].dtype == view[name].dtype
    assert list(map(str, loaded[name].values)) == list(map(str, view[name].values))
    assert wb.replay(loaded).equals(view)


@pytest.mark.parametrize(
    "samples",
    [DAYS[:2], DAYS[:2].tz_localize("Asia/Tokyo"), ["a/b", 3], pd.Categorical(["b", "a"])],
)
def test_any_sample_index_comes_back_and_still_selects(samples, path):
    ds = wb.center(wb.dataset(np.eye(2), sd=1, samples=samples))
    loaded = reloaded(ds, path)
    pd.testing.assert_index_equal(loaded.indexes["sample"], ds.indexes["sample"])
    assert wb.replay(wb.center(loaded.isel(sample=[1]))).sizes["sample"] == 1


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_record_replays_after_saving(structure, path):
    estimate = wb.mlpca(measured(structure, 10, 8), 3).isel(sample=slice(1, None))
    view = wb.pca(wb.normalize(estimate).sel(feature=slice(410, 460)))
    loaded = reloaded(view, path)
    assert loaded.identical(view)
    assert loaded.attrs["steps"] == "mlpca → select → normalize → select → pca"
    assert_close(wb.replay(loaded)["scores"], view["scores"], 1e-12)


def test_any_dataset_and_attributes_come_back(path):
    attrs = {"ok": True, "settings": {"a": [1, None]}, "axis": np.arange(3.0), "_FillValue": 1}
    cube = xr.Dataset(
        {"a b": (("x/y", "z"), np.eye(2, dtype="f4"), attrs), "s": ((), "text")}, attrs=attrs
    )
    assert reloaded(cube, path).identical(cube)
    assert reloaded(cube.stack(cell=["x/y", "z"]), path).identical(cube.stack(cell=["x/y", "z"]))


def test_other_programs_can_read_the_file(path):
    ds = wb.dataset(np.eye(2), sd=0.5, day=DAYS[:2])
    wb.save(ds, path)
    plain = xr.load_dataset(path)
    assert (plain["value_sd"] == 0.5).all() and (plain["day"].values == DAYS[:2]).all()


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file_whole(failure, path, monkeypatch):
    old = measured()
    wb.save(old, path)

    def fail_halfway(self, target, **options):
        target.write_bytes(b"half")
        raise failure

    monkeypatch.setattr(xr.Dataset, "to_netcdf", fail_halfway)
    with pytest.raises(failure):
        wb.save(measured(seed=1), path)
    assert wb.load(path).identical(old) and list(path.parent.iterdir()) == [path]


def test_objects_are_refused_not_pickled(path):
    with pytest.raises(ValueError, match="Cannot store"):
        wb.save(measured().assign_attrs(hook=print), path)


def test_a_newer_format_is_refused(path):
    wb.save(measured(), path)
    with h5py.File(path, "r+") as file:
        file.attrs["workbench_format"] = 3
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade"):
        wb.load(path)


def test_damaged_and_foreign_files_are_named(path):
    ds = measured()
    wb.save(ds, path)
    whole = path.read_bytes()
    cell = ds["value_sd"].values[0, :2].tobytes()
    for damaged in (b"", b"a,b\n1,2\n", whole[: len(whole) // 2], whole.replace(cell, bytes(16))):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"saved.nc.*damaged"):
            wb.load(path)
    xr.Dataset({"a": 1}).to_netcdf(path)
    with pytest.raises(ValueError, match=r"not written by wb.save"):
        wb.load(path)


def test_no_altered_byte_of_text_loads_as_other_text(path):
    ds = wb.dataset(np.eye(2), samples=["Åsa", "Bo"], diagnosis=["cancer", "healthy"])
    ds = ds.assign(note="fasting", dose=0.123).assign_attrs(ward="oncology")
    wb.save(ds, path)
    whole = path.read_bytes()
    with h5py.File(path) as file:
        layout = file.attrs["workbench_layout"].encode()
    # Only the bytes of the contents: damage to HDF5's own structures can hang its library.
    texts = [text.encode() for text in ("Åsa", "cancer", "healthy", "fasting", "oncology")]
    spans = [(text, 1) for text in (*texts, np.float64(0.123).tobytes())]
    for text, step in [*spans, (layout, 5)]:
        start = whole.index(text)
        for place in range(start, start + len(text), step):
            with pytest.raises(ValueError, match="damaged"):
                wb.load(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    path.write_bytes(whole.replace(b"cancer", b"cances"))
    for opener in (wb.load, wb.read):
        with pytest.raises(ValueError, match='checksum of "diagnosis"'):
            opener(path)
