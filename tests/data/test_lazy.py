"""Images that Dask holds: fitted on a sample, and then mapped block by block."""

import contextlib

import dask
import numpy as np
import pytest
import xarray as xr

import workbench as wb
from workbench.app.cli import main
from workbench.data import lazy
from workbench.io.formats.vendor import envi


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(lazy, "MOST_LOADED_CELLS", 3000)
    monkeypatch.setattr(lazy, "BLOCK_CELLS", 1500)


def scene():
    """Two materials and a trace, with a masked first block and a masked pixel."""
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=(24, 20))
    amounts = rng.uniform(0.9, 1.1, (24, 20, 3)) * np.array([[3, 1, 1], [1, 3, 1]])[kind]
    values = rng.normal(amounts @ rng.uniform(1, 2, (3, 15)), 0.01)
    values[:5] = values[9, 9] = np.nan
    coords = {"x": np.arange(20) * 0.5, "band": np.arange(400.0, 415), "kind": (("y", "x"), kind)}
    coords["amount"] = ("y", "x"), amounts[..., 0]
    return xr.DataArray(values, coords, ("y", "x", "band"), attrs={"units": "counts"})


def chunked(cube, **chunks):
    return cube.copy(data=cube.chunk(chunks).data)  # the labels stay in memory


@contextlib.contextmanager
def computing_nothing():
    def refuse(*_, **__):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=refuse):
        yield


CHAINS = {
    "pca": lambda ds: wb.pca(wb.snv(wb.savgol(ds, 5))),
    "mlpca": lambda ds: wb.pca(wb.normalize(wb.mlpca(ds, 3, robust=True))),
    "noise model": lambda ds: wb.mlpca(wb.with_errors(ds, proportional=0.002), 3),
    "part": lambda ds: wb.pca(wb.scale(ds).isel(feature=slice(9)), 3).isel(component=[0, 2]),
    "mcr": lambda ds: wb.mcr(ds, 3, starts=1),
    "pls": lambda ds: wb.pls(ds, "amount", 3),
    "plsda": lambda ds: wb.plsda(ds, "kind", 2),
    "simca": lambda ds: wb.simca(ds, "kind", 2),
    "cluster": lambda ds: wb.cluster(wb.pca(ds), 2),
    "bootstrap": lambda ds: wb.bootstrap(wb.pca(ds), draws=20),
}


@pytest.mark.parametrize("sd", [None, 0.01])
@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_blocks_give_what_the_whole_image_gives(chain, sd):
    whole = wb.unfold(scene(), sd=sd)
    model = chain(whole.isel(sample=slice(100, None, 5)))
    through = wb.predict if "predicted" in model else wb.project
    with computing_nothing():
        placed = through(model, wb.unfold(chunked(scene(), y=7, band=4), sd=sd))
        maps = wb.refold(placed["predicted" if "predicted" in model else "scores"])
    expected, placed = through(model, whole), placed.compute()
    assert len(maps.chunks[0]) == 5
    assert set(placed.variables) == {name for name in expected.variables if name[0] != "_"}
    for name, variable in placed.variables.items():
        assert (name in placed.coords) == (name in expected.coords)
        xr.testing.assert_allclose(variable, expected.variables[name], rtol=1e-6, atol=1e-9)
    xr.testing.assert_allclose(maps.compute(), wb.refold(expected[maps.name]), rtol=1e-6)


def test_a_large_image_is_fitted_on_a_sample_and_says_so(tmp_path):
    with computing_nothing():
        image = wb.unfold(chunked(scene(), y=7))
    with pytest.warns(UserWarning, match="a random 200 of its 480 samples.*wb.project"):
        model = wb.pca(image)
    same = wb.pca(wb.unfold(scene()).sel(sample=model["sample"]))
    xr.testing.assert_allclose(model["scores"], same["scores"])
    assert wb.refold(model["scores"]).shape == (24, 20, 2)
    wb.report(model, tmp_path / "report.html")
    assert "drawn at random from 480" in (tmp_path / "report.html").read_text("utf-8")


def test_a_small_lazy_table_is_used_whole():
    part = scene().isel(y=slice(10, 18))
    view = wb.pca(wb.unfold(part.chunk(y=3)))
    xr.testing.assert_allclose(view["scores"], wb.pca(wb.unfold(part))["scores"])


def test_a_dataset_of_ours_keeps_its_correlated_errors_in_blocks():
    ds = wb.with_errors(wb.unfold(scene()), cov=1e-4 * (np.eye(15) + 1))
    model = wb.pca(ds)
    placed = wb.project(model, ds.chunk(sample=100)).compute()
    xr.testing.assert_allclose(placed["scores_cov"], wb.project(model, ds)["scores_cov"])
    with pytest.raises(ValueError, match="correlated part of the errors was dropped"):
        wb.pca(placed)


def test_nothing_loads_or_exports_part_of_a_large_result_unasked(tmp_path):
    placed = wb.project(wb.pca(wb.unfold(scene())), wb.unfold(scene().chunk()))
    files = ((wb.save, "a.nc"), (wb.export, "a.csv"), (wb.report, "a.html"))
    calls = [lambda ds, f=f, name=name: f(ds, tmp_path / name) for f, name in files]
    for call in (*calls, wb.panels.scores, wb.plot.scores):
        with computing_nothing(), pytest.raises(ValueError, match="not in memory"):
            call(placed)
    placed[["scores"]].to_netcdf(tmp_path / "scores.nc", engine="h5netcdf")
    assert xr.load_dataset(tmp_path / "scores.nc")["scores"].equals(placed["scores"])


def test_a_computed_result_is_not_taken_for_raw_data_or_for_one_with_a_record():
    model = wb.pca(wb.scale(wb.unfold(scene())))
    placed = wb.project(model, wb.unfold(scene().chunk()[5:12])).compute()
    with pytest.raises(ValueError, match='been through "scale", "pca" already'):
        wb.project(model, placed)
    for call in (wb.distances, wb.bootstrap, wb.cross_validate):
        with pytest.raises(ValueError, match=r"record of steps.*projected lazily"):
            call(placed)


def test_a_small_chunked_dataset_is_saved_whole(tmp_path):
    wine = wb.examples.load("wine")
    wb.save(wine.chunk(), tmp_path / "wine.nc")
    assert wb.load(tmp_path / "wine.nc").equals(wine)
    wb.export(wine.chunk(), tmp_path / "wine.csv")
    wb.save(wb.normalize(wb.with_errors(wine, 0.1)), tmp_path / "shares.nc")
    with pytest.raises(ValueError, match=r"Use wb\.load"):
        wb.pca(xr.load_dataset(tmp_path / "shares.nc"))


def test_the_command_predicts_every_pixel_or_none(tmp_path, monkeypatch, capsys):
    wb.save(wb.pls(wb.unfold(scene()), "amount", 3), tmp_path / "model.nc")
    monkeypatch.setattr("workbench.io.reading.read", lambda *_: scene().chunk())
    assert main(["predict", str(tmp_path / "model.nc"), "a.hdr", "-o", str(tmp_path / "a.csv")])
    assert "480 samples are too many to load" in capsys.readouterr().err


def test_missing_features_are_named_before_anything_is_computed():
    model = wb.pca(wb.unfold(scene()))
    with computing_nothing(), pytest.raises(ValueError, match='lack features of the fit: "414'):
        wb.project(model, wb.unfold(chunked(scene()[..., :14])))


@pytest.mark.parametrize(("interleave", "axes"), [("bip", "012"), ("bil", "021"), ("bsq", "201")])
def test_a_large_envi_image_is_read_lazily(tmp_path, monkeypatch, interleave, axes):
    stored = np.nan_to_num(1000 * scene().values, nan=-1).astype(">i2")
    stored.transpose(*map(int, axes)).tofile(tmp_path / "scene.img")
    (tmp_path / "scene.hdr").write_text(
        f"ENVI\nsamples = 20\nlines = 24\nbands = 15\ndata type = 2\ninterleave = {interleave}\n"
        "byte order = 1\ndata ignore value = -1\nreflectance scale factor = 1000\n"
    )
    loaded = wb.read(tmp_path / "scene.hdr")
    np.testing.assert_allclose(loaded["value"], scene(), atol=1e-3)
    monkeypatch.setattr(envi, "MAX_CELLS", 1000)
    monkeypatch.setattr("workbench.io.source.MAX_BYTES", 1000)
    for name in ("scene.hdr", "scene.img"):
        cube = wb.read(tmp_path / name)
        assert cube["value"].chunks and cube["value"].equals(loaded["value"])
    (tmp_path / "scene.img").write_bytes(stored.tobytes()[:-2])
    with pytest.raises(ValueError, match="cut short"):
        wb.read(tmp_path / "scene.hdr")
