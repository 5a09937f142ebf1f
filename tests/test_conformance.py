"""Every step in the registry, and a user's own, keeps the same promises."""

import html
from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr
from tables import assert_close, measured

import workbench as wb
from workbench.app.report.script import script
from workbench.data.history import registry
from workbench.data.history.step import Diagnostic, Edit
from workbench.extending import Diagonal, LinearView, Transform, call_step


@dataclass(frozen=True)
class Power(Transform):
    """Raise the values to a power."""

    call = "power"
    exponent: float = 0.5

    def transform(self, table, state):
        raised = table.values**self.exponent
        return raised, [Diagonal(self.exponent * raised / table.values)]


@dataclass(frozen=True)
class Tallest(LinearView):
    call, prefix = "tallest", "Peak"
    n_components: int

    def fit(self, table):
        chosen = np.sort(np.argsort(-table.values.mean(axis=0))[: self.n_components])
        return {"projection": np.eye(len(table.features))[:, chosen], "offset": 0 * table.values[0]}


QUICK = {"starts": 8, "compress": 3, "gamma": 0.1}
# What a step needs beyond its defaults. A new step that needs nothing is tested unasked.
OPTIONS = {
    "with_errors": {"proportional": 0.01},
    "errors_from_replicates": {"by": "pot"},
    "convert_units": {"factor": 1000},
    "resample": {"axis": 25, "method": "bin"},
    "savgol": {"window": 5},
    "mlpca": {"rank": 3},
    "ica": {"n_components": 2},
    "oriented_ica": {"n_components": 2, "groups": "kind", "permutations": 3},
    "projection_pursuit": QUICK,
    "ridge_trace": {"gammas": [0.1, 1], "starts": 8},
    "compression_trace": {"compress": [2, 3], "starts": 8},
    "significance": {"draws": 3},
    "bootstrap": {"draws": 20},
    "cross_validate": {"folds": 3},
    "mcr": {"n_components": 3},
    "pls": {"y": "dose", "n_components": 2},
    "pcr": {"y": "dose", "n_components": 2},
    "plsda": {"by": "kind", "n_components": 2},
    "simca": {"by": "kind", "n_components": 2},
    "permutation_test": {"draws": 2},
    "cluster": {"n_clusters": 2},
    "rank_features": {"by": "kind"},
    "impute": {"rank": 3},
    "correct_drift": {"qc": ("kind", "oak"), "order": "pot"},
    "tallest": {"n_components": 2},
    "power": {"exponent": 2.0},
}
BY_HAND = {
    "select": lambda ds: ds.isel(sample=slice(2, None), feature=slice(1, None)),
    "mask": lambda ds: ds.where(ds["sample"] != "s5"),
}
LISTED = {
    call: found
    for call, found in registry.listings().items()
    if found.function or found.step.__module__ in (__name__, Edit.__module__)
}


def data():
    pot = np.arange(24) // 2
    ds = measured(samples=24)
    values = ds["value"].values[2 * pot] + 0.01 * np.random.default_rng(3).normal(size=(24, 15))
    labels = {"pot": pot, "kind": np.array(["oak", "ash"])[pot % 2], "dose": values[:, 3].round(1)}
    return wb.dataset(
        values, sd=ds["value_sd"].values, samples=ds["sample"], features=ds["feature"], **labels
    )


def through(call, ds):
    if call == "ambiguity":
        ds = wb.mcr(ds, 3)
    elif call == "permutation_test":
        ds = wb.plsda(ds, "kind", 2, folds=3)
    elif issubclass(LISTED[call].step, Diagnostic | Edit):
        ds = wb.projection_pursuit(ds, **QUICK)
    return BY_HAND[call](ds) if call in BY_HAND else call_step(call, ds, **OPTIONS.get(call, {}))


def shown(result):
    return result["scores" if "scores" in result else "value"]


@pytest.fixture(scope="module", params=LISTED)
def call(request):
    return request.param


@pytest.fixture(scope="module")
def result(call):
    return through(call, data())


def test_it_is_described(call):
    assert LISTED[call].title and (LISTED[call].help or call == "tallest")


def test_the_input_is_unchanged_and_the_labels_stay(call):
    ds = data()
    result = through(call, ds)
    assert ds.identical(data())
    assert result["kind"].variable.equals(ds["kind"].sel(sample=result["sample"].values).variable)
    assert not np.shares_memory(result["value"].values, ds["value"].values)


def test_a_missing_sample_stays_missing_and_changes_nothing(call):
    ds = data()
    gapped = shown(through(call, ds.where(ds["pot"] != 11)))
    assert gapped.sel(sample=["s22", "s23"]).isnull().all()
    without = shown(through(call, ds.isel(sample=slice(22))))
    assert_close(gapped.sel(sample=without["sample"].values), without, 1e-6)


def test_it_is_saved_and_replayed(result, tmp_path):
    wb.save(result, tmp_path / "result.nc")
    loaded = wb.load(tmp_path / "result.nc")
    assert loaded.identical(result)
    xr.testing.assert_allclose(shown(wb.replay(loaded)), shown(result))


def test_the_fitted_samples_project_onto_themselves(call, result):
    expected = shown(wb.projection_pursuit(data(), **QUICK) if call == "cross_validate" else result)
    placed = shown(wb.project(result, data())).sel(sample=expected["sample"].values)
    assert_close(placed.where(expected.notnull()), expected, 1e-5)


def test_it_is_cross_validated_with_no_sight_of_the_held_out(call, result):
    held_out = wb.cross_validate(result, folds=3, by="pot")
    assert shown(held_out).sizes == shown(result).sizes
    assert (shown(held_out).notnull() == shown(result).notnull()).all()
    if "scores" not in result:
        last = (held_out["fold"] == 3).values
        expected = wb.project(through(call, data().isel(sample=~last)), data().isel(sample=last))
        assert_close(held_out["value"][last], expected["value"])


def test_the_script_and_the_report_tell_of_it(call, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(f"{__name__}.__file__")  # as if the steps above were in a notebook
    printed = script(result)
    for name, ds in printed.files.items():
        wb.save(ds, name)
    exec(printed.code, names := {})
    xr.testing.assert_allclose(shown(names["view"]), shown(result))
    view = result if shown(result).dims == ("sample", "component") else wb.pca(result)
    text = html.unescape(wb.report(view, "r.html").read_text("utf-8"))
    assert f"<code>{call}</code>" in text and (call in BY_HAND or LISTED[call].help in text)
    assert call in repr(wb.summary(result))


def test_the_explorer_offers_a_users_steps():
    app = wb.explore(
        data(), mlpca=False, normalisation=None, transform="power", projection="tallest"
    )
    assert app.result.attrs["steps"] == "power → tallest"
    app.close()


def test_a_users_step_cannot_take_the_place_of_ours():
    with pytest.raises(ValueError, match='has "log" already'):
        type("Log", (Transform,), {"call": "log"})
