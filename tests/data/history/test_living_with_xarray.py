from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from tables import STRUCTURES, assert_close, measured

import workbench as wb

STAGES = {
    "raw": lambda ds: ds,
    "normalised": wb.normalize,
    "smoothed": lambda ds: wb.snv(wb.savgol(ds, 5)),
    "estimated": lambda ds: wb.normalize(wb.mlpca(ds, 3)),
}
SELECTIONS = {
    "sel": lambda ds: ds.sel(sample=["s5", "s1", "s7", "s2"], feature=slice(420, 500)),
    "isel": lambda ds: ds.isel(sample=slice(1, None, 2), feature=[9, 0, 4]),
    "sortby": lambda ds: ds.sortby("batch").sortby("feature", ascending=False),
    "drop_sel": lambda ds: ds.drop_sel(sample="s0", feature=[400, 450]),
    "transpose": lambda ds: ds.transpose(*list(ds.dims)[::-1]),
    "where": lambda ds: ds.where(ds["batch"] == 1, drop=True),
}
CORRUPTIONS = {
    "times": lambda ds: ds * 2,
    "plus": lambda ds: ds + 1,
    "minus mean": lambda ds: ds - ds.mean("sample"),
    "without attributes": lambda ds: (ds + 1).drop_attrs(),
    "ufunc": np.log,
    "assign value": lambda ds: ds.assign(value=ds["value"] * 1000),
    "assign sd": lambda ds: ds.assign(value_sd=ds["value_sd"] * 2),
    "one cell": lambda ds: ds.assign(value=ds["value"].where(ds["value"] < ds["value"].max(), 0)),
    "groupby": lambda ds: ds.groupby("batch").mean().rename(batch="sample"),
    "coarsen": lambda ds: ds.coarsen(feature=3).mean(),
    "rolling": lambda ds: ds.rolling(feature=3, min_periods=1).mean(),
    "interp": lambda ds: ds.interp(feature=[405.0, 415, 425]),
}
# xarray is changing these defaults, so joins are tried both ways.
JOINS = {
    "broadcasting": partial(
        xr.concat, dim="sample", data_vars="all", coords="different", compat="equals"
    ),
    "minimal": partial(
        xr.concat, dim="sample", data_vars="minimal", coords="minimal", compat="override"
    ),
}
joins = pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)


@pytest.fixture(autouse=True, params=["small", "large"])
def size(request, monkeypatch):
    """Large tables are shared, and their seal is worked out late."""
    if request.param == "large":
        monkeypatch.setattr("workbench.data.sharing.SHARED_CELLS", 0)


@pytest.mark.parametrize("structure", ["by cell", "shared", "by sample"])
@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_selections_keep_the_uncertainty(structure, stage):
    ds = stage(measured(structure))
    dense = wb.covariance(ds)
    for select in SELECTIONS.values():
        part = select(ds)
        features = part["feature"].values
        expected = dense.sel(
            sample=part["sample"].values, feature=features, feature_=features
        ).values
        view = wb.pca(part)
        axes = view["projection"].values
        assert_close(view["scores_cov"], axes.T @ expected @ axes)
        assert_close(wb.replay(view)["scores"], view["scores"])


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corruption_is_noticed_and_can_be_declared_away(corrupt):
    spoilt = corrupt(measured())
    with pytest.raises(ValueError, match=r"changed outside the workbench.*wb.with_errors"):
        wb.pca(spoilt)
    assert (wb.center(wb.with_errors(spoilt, sd=0.5))["value_sd"] == 0.5).all()


def test_a_change_in_place_is_noticed():
    ds = wb.normalize(measured()).copy(deep=True)
    ds["value"][3, 4] += 1e-12
    with pytest.raises(ValueError, match="changed outside"):
        wb.pca(ds)


def test_averaging_away_the_samples_names_the_step_to_use():
    with pytest.raises(ValueError, match="errors_from_replicates"):
        wb.pca(measured().groupby("batch").mean())


def test_arithmetic_is_free_where_there_is_no_uncertainty_to_spoil():
    raw = measured("none")
    view = wb.pca(wb.center(raw) * 2)
    assert_close(view["scores"], 2 * wb.pca(raw)["scores"])
    with pytest.raises(ValueError, match="changed with xarray after center"):
        wb.project(view, raw)


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_masked_cells_become_missing(stage):
    ds = stage(measured())
    kept = ds["value"] < ds["value"].quantile(0.95).item()
    centred = wb.center(ds.where(kept))
    assert_close(centred["value_sd"], ds["value_sd"].where(kept))
    assert_close(wb.replay(centred)["value"], centred["value"])


@joins
@pytest.mark.parametrize("structure", STRUCTURES)
def test_rejoined_halves_are_the_whole_and_no_larger(join, structure):
    for ds in (measured(structure), wb.pca(wb.normalize(measured(structure)))):
        rejoined = join([ds.isel(sample=slice(5)), ds.isel(sample=slice(5, None))])
        assert rejoined.nbytes <= ds.nbytes
        xr.testing.assert_allclose(wb.pca(rejoined), wb.pca(ds))
    assert (
        rejoined["loadings"].dims
        == ds.where(ds["batch"] == 1)["loadings"].dims
        == ("feature", "component")
    )


@joins
@pytest.mark.parametrize("structure", ["none", "by cell", "by sample"])
def test_joined_raw_datasets_are_a_new_source(join, structure):
    first, second = measured(structure, seed=1), measured(structure, seed=2)
    view = wb.pca(join([first, second]))
    assert list(view["sample"].values) == list(range(24)) and view["name"][13] == "s1"
    assert_close(wb.replay(view)["scores"], view["scores"])
    if structure != "none":
        assert_close(wb.covariance(view)[12:], wb.covariance(second))


def test_joined_raw_datasets_keep_their_own_covariances_or_are_refused():
    first, second = measured("shared", seed=1), measured("shared", seed=2)
    joined = JOINS["broadcasting"]([first, second])
    assert_close(wb.covariance(joined), np.vstack([wb.covariance(first), wb.covariance(second)]))
    with pytest.raises(ValueError, match="different error covariances"):
        wb.pca(JOINS["minimal"]([first, second]))


@joins
@pytest.mark.parametrize("structure", ["none", "by cell"])
@pytest.mark.parametrize("step", [wb.scale, wb.pca, partial(wb.mlpca, rank=2)])
def test_joined_results_of_different_fits_are_refused(join, structure, step):
    ds = measured(structure)
    with pytest.raises(ValueError, match=r"different fits.*wb.project"):
        wb.pca(join([step(ds.isel(sample=slice(5))), step(ds.isel(sample=slice(5, None)))]))


def test_renaming_is_fine_unless_it_hides_a_selection():
    ds = wb.normalize(measured())
    view = wb.pca(ds.assign_coords(sample=range(12), feature=ds["feature"] / 1000))
    xr.testing.assert_allclose(wb.replay(view), view)
    with pytest.raises(ValueError, match="both selected and renamed"):
        wb.pca(ds.isel(sample=[4, 5, 6]).assign_coords(sample=["s0", "s1", "s2"]))


def test_sample_stays_unique_and_flat():
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["site", "run"])
    ds = wb.dataset(pd.DataFrame(np.eye(4), index), scores=[1, 2, 3, 4])
    assert list(ds["sample"].values) == [0, 1, 2, 3] and ds["site"].sel(sample=2) == "b"
    assert list(wb.pca(ds)["scores_label"].values) == [1, 2, 3, 4]
    assert wb.center(measured().isel(sample=[0, 0, 1])).indexes["sample"].is_unique


def test_a_label_added_under_a_result_name_is_kept():
    view = wb.pca(measured().assign_coords(offset=("sample", np.arange(12))))
    assert view["offset"].dims == ("feature",) and view["offset_label"].dims == ("sample",)


def test_a_step_keeps_labels_and_drops_stale_results():
    ds = measured().assign(weight=("sample", np.arange(12.0))).assign_attrs(lab="North")
    later = wb.normalize(wb.pca(ds))
    assert {"batch", "weight"} <= set(later.variables) and later.attrs["lab"] == "North"
    assert not {"scores", "scores_cov", "loadings", "explained", "component"} & set(later.variables)


def test_a_dataset_from_another_program_is_a_source():
    ds = measured()
    foreign = xr.Dataset({name: (ds[name].dims, ds[name].values) for name in ("value", "value_sd")})
    for source in (foreign, ds.drop_attrs()):
        assert_close(wb.pca(source)["scores_cov"], wb.pca(ds)["scores_cov"])


def test_the_repr_stays_short():
    assert len(repr(wb.pca(STAGES["estimated"](measured()))).splitlines()) < 32


def test_dropping_the_correlated_part_is_noticed():
    with pytest.raises(ValueError, match="correlated part of the errors was dropped"):
        wb.pca(wb.normalize(measured()).reset_coords(drop=True))


@pytest.mark.parametrize("shift", [0, 1000])
def test_joining_features_invents_no_correlations(shift):
    def joined(structure):
        ds = measured(structure)
        other = wb.dataset(2 * ds["value"], cov=wb.covariance(ds)[0].values).assign_coords(
            feature=ds["feature"] + shift
        )
        return JOINS["minimal"]([ds, other], dim="feature")

    assert wb.covariance(joined("by cell"))[0, 0, 15] == 0
    with pytest.raises(ValueError, match="Features were added"):
        wb.pca(joined("shared"))
    assert (wb.with_errors(joined("shared"), sd=2)["value_sd"] == 2).all()


@pytest.mark.parametrize("cut", [{}, {"sample": [7, 1, 3, 4]}, {"feature": slice(3, 9)}])
def test_values_and_sd_can_be_taken_out_alone(cut):
    ds, both = measured(), ["value", "value_sd"]
    for part in (ds[both].isel(cut), ds.isel(cut)[both]):
        assert_close(wb.pca(part)["scores_cov"], wb.pca(ds.isel(cut))["scores_cov"])
        with pytest.raises(ValueError, match="taken out of their dataset, and then changed"):
            wb.pca(part + 1)
    with pytest.raises(ValueError, match="correlated part of the errors was dropped"):
        wb.pca(wb.normalize(ds)[both].isel(cut))
    with pytest.raises(ValueError, match="after scale"):
        wb.project(wb.pca(wb.scale(ds)[both]), ds)
