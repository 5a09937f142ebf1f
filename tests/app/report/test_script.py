import numpy as np
import pandas as pd
import pytest
import xarray as xr
from tables import measured

import workbench as wb
from workbench.app.report.script import script


def from_example():
    oil = wb.examples.load("olive_oil").drop_sel(sample=[3, 5])
    return wb.pca(wb.scale(oil, "pareto").isel(feature=slice(1, 6)), 3)


def from_file():
    air = wb.read(wb.examples.path("st_louis"), sd=wb.examples.path("st_louis", sd=True))
    return wb.pca(wb.normalize(wb.mlpca(air.isel(sample=slice(60)), 3)), weighted=True)


def from_memory():
    ds = wb.with_errors(measured(samples=30), sd=np.random.default_rng(0).uniform(1, 2, (30, 15)))
    ds = wb.center(ds.sortby("batch"))
    return wb.scale(ds.where(ds["value"] < 2))


def renumbered_example():
    oil = wb.examples.load("olive_oil").isel(sample=slice(300, None))
    return wb.pca(oil.assign_coords(sample=range(272)))


def relabelled():
    wine = wb.examples.load("wine").assign_coords(cultivar=("sample", np.arange(178) // 90))
    return wb.oriented_ica(wb.scale(wine), 2, "cultivar", permutations=3)


def labelled_later():
    ds = wb.center(measured()).assign_coords(pot=("sample", list("aabbccddeeff")))
    return wb.bootstrap(wb.pca(wb.errors_from_replicates(ds, "pot", average=True)), draws=20)


def some_components_and_samples():
    view = wb.distances(wb.pca(measured(), 3).sel(component=[2, 3]))
    return view.where(view["batch"] == 1)


def labelled_last():
    view = wb.pca(wb.examples.load("olive_oil").assign_coords(run=("sample", np.arange(572) / 2)))
    days = pd.date_range("2024-01-01", periods=572, tz="Europe/Rome")
    return view.assign(depth=("sample", np.arange(572.0), {"units": "m"})).assign_coords(
        region=("sample", np.where(np.arange(572) % 90, "usual", 'an "odd" one')),
        level=("sample", pd.Categorical(["low", "high", None, "low"] * 143, ["low", "high"])),
        note=("sample", np.array(["a", None] * 286, dtype=object)),
        day=("sample", days),
        feature=list("abcdefgh"),
    )


def averaged():
    ds = measured().assign_coords(pot=("sample", list("aabbccddeeff")))
    return wb.pca(
        wb.errors_from_replicates(wb.center(ds), "pot", average=True).isel(sample=[0, 2, 3, 5])
    )


def projected():
    return wb.project(wb.pca(measured()), measured(seed=5))


@pytest.mark.parametrize(
    "make",
    [
        from_example,
        from_file,
        from_memory,
        renumbered_example,
        projected,
        measured,
        relabelled,
        labelled_later,
        labelled_last,
        averaged,
        some_components_and_samples,
    ],
)
def test_the_script_gives_the_same_dataset(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, names = make(), {}
    printed = script(result, inputs="by path")
    for name, ds in printed.files.items():
        wb.save(ds, name)
    exec(printed.code, names)
    xr.testing.assert_allclose(names["view"], result, rtol=1e-12)
    for name in [name for name, label in result.variables.items() if label.dims == ("sample",)]:
        assert names["view"][name].variable.identical(result[name].variable)


def test_the_script_reads_as_a_person_would_write_it():
    assert script(from_example()).code.splitlines()[2:] == [
        'data = wb.examples.load("olive_oil").drop_isel(sample=[3, 5])',
        'view = wb.scale(data, method="pareto")',
        "view = view.isel(feature=slice(1, 6))",
        "view = wb.pca(view, n_components=3)",
    ]


def test_labels_as_read_are_not_spelt_out_and_cells_never_are():
    wine = wb.scale(wb.examples.load("wine"))
    assert "coords" not in script(wb.oriented_ica(wine, 2, "cultivar", permutations=3)).code
    ds = measured("none", 4, 3)
    assert 'sd=settings["array0"]' in script(wb.with_errors(ds, sd=ds["value"] / 10)).code


def test_file_names_avoid_those_taken_and_leave_the_users_text_alone():
    text = 'wb.load("source.nc")'
    view = wb.pca(measured()).assign_coords(note=("sample", [text] * 12))
    printed = script(view, taken=lambda name, _: name == "source.nc")
    assert list(printed.files) == ["source-2.nc"] and text not in printed.code
    assert (printed.files["source-2.nc"]["note"] == text).all()


def test_classes_that_were_named_later_keep_their_names():
    ds = wb.examples.load("wine").assign_coords(kind=("sample", ["dry", "sweet"] * 89))
    names = {}
    printed = script(wb.rank_features(wb.scale(ds), "kind"), inputs="by path")
    exec(printed.code.split("labels = ")[0], names)
    assert set(names["view"]["highest_in"].values) == {"dry", "sweet"}


def test_a_file_that_was_read_twice_keeps_the_options_of_each_reading():
    path = wb.examples.path("st_louis")
    first, _ = wb.read(path, features=["Cu", "Zn"]), wb.read(path, features=["Pb", "Ni"])
    names = {}
    exec(script(first, inputs="by path").code, names)
    assert list(names["view"]["feature"].values) == ["Cu", "Zn"]
