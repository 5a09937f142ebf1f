"""Large tables are shared, not copied, and sharing lets no change go unnoticed."""

import pickle

import numpy as np
import pytest
import xarray as xr

import workbench as wb
from workbench.data import sharing
from workbench.data.history import seal
from workbench.data.layout import record_of


@pytest.fixture(autouse=True)
def small_tables_count_as_large(monkeypatch):
    monkeypatch.setattr(sharing, "SHARED_CELLS", 100)


def numbers(rows=30):
    return np.random.default_rng(0).lognormal(size=(rows, 8))


def source(result):
    return record_of(result).source()


def test_a_view_and_its_record_hold_the_tables_own_memory():
    ds = wb.dataset(numbers(), sd=0.1 * numbers())
    view = wb.distances(wb.pca(ds))
    for name in ("value", "value_sd"):
        assert np.shares_memory(view[name].values, ds[name].values)
        assert np.shares_memory(source(view)[name].values, ds[name].values)


def test_shared_cells_cannot_be_changed_but_a_copy_can():
    ds = wb.dataset(numbers())
    view = wb.pca(ds)
    with pytest.raises(ValueError, match=r"\.copy\(\)"):
        ds["value"][0, 0] = 5
    with pytest.raises(ValueError, match="WRITEABLE"):
        ds["value"].values.flags.writeable = True
    edited = ds.copy(deep=True)
    edited["value"][0, 0] = 50
    again = wb.pca(edited)
    edited["value"][0, 0] = 60
    assert again["value"][0, 0] == source(again)["value"][0, 0] == 50
    np.testing.assert_array_equal(source(view)["value"], numbers())


def test_a_small_table_stays_editable_and_alone():
    small = wb.dataset(numbers()).isel(sample=slice(5))
    view = wb.pca(small)
    kept = source(view)
    view["value"][0, 0] = 50
    assert small["value"][0, 0] == kept["value"][0, 0] == numbers()[0, 0]


def test_a_read_only_view_of_the_users_array_is_not_trusted():
    theirs = numbers()
    locked = np.broadcast_to(theirs, theirs.shape)
    results = [wb.dataset(locked), wb.pca(xr.Dataset({"value": (("sample", "feature"), locked)}))]
    theirs[:] = 0
    for ds in (*results, source(results[1])):
        np.testing.assert_array_equal(ds["value"], numbers())


@pytest.mark.parametrize("name", ["value", "value_sd"])
def test_other_cells_under_an_untouched_seal_are_noticed(name):
    ds, other = (wb.dataset(numbers() * k, sd=0.1 * k * numbers()) for k in (1, 2))
    for cells in (other[name].variable, ds[name].variable[::-1], ds[name].variable * 2):
        with pytest.raises(ValueError, match="changed outside the workbench"):
            wb.pca(ds.assign({name: cells}))


def test_swapped_names_are_noticed_in_untouched_cells():
    scaled = wb.scale(wb.dataset(numbers()))
    with pytest.raises(ValueError, match="both selected and renamed"):
        wb.pca(scaled.assign_coords(sample=np.arange(30)[::-1]))


def test_steps_on_untouched_cells_work_out_no_seal(monkeypatch):
    monkeypatch.delattr(seal, "_places")
    view = wb.pca(wb.scale(wb.dataset(numbers(), sd=0.1).assign_coords(day=("sample", range(30)))))
    assert "_seal" in repr(view) + view._repr_html_()


@pytest.mark.parametrize("rows", [5, 30])
def test_a_saved_view_holds_its_table_once(tmp_path, rows):
    values = np.tile(numbers(rows), 400) if rows > 5 else numbers(rows)
    view = wb.pca(wb.dataset(values, sd=0.1 * values))
    wb.save(view, tmp_path / "view.nc")
    assert (tmp_path / "view.nc").read_bytes().count(values[1, :8].tobytes()) == values.shape[1] / 8
    for back in (wb.load(tmp_path / "view.nc"), pickle.loads(pickle.dumps(view))):
        assert back.identical(view) and wb.replay(back)["scores"].equals(view["scores"])
    back = wb.load(tmp_path / "view.nc")
    assert np.shares_memory(back["value"].values, source(back)["value"].values) == (rows > 5)


def test_gaps_are_found_although_a_part_had_none():
    values = numbers(60)
    values[-1, 0] = np.nan
    cells = wb.dataset(values)["value"].values
    assert not sharing.has_gaps(cells[:50]) and not sharing.has_gaps(cells[:50])
    assert sharing.has_gaps(cells) and sharing.has_gaps(cells[10:])
