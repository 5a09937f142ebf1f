"""Promises that every method keeps."""

import gc
import os
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import ipywidgets
import joblib
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import measured, spectra

import workbench as wb
from workbench.data import repeats


def pursued(ds):
    return wb.projection_pursuit(ds, gamma=0.2, starts=20)


REPEATED = {
    "significance": lambda ds: wb.significance(pursued(ds), draws=19),
    "oriented_ica": lambda ds: wb.oriented_ica(ds, 2, "batch", permutations=19),
    "bootstrap": lambda ds: wb.bootstrap(wb.pca(ds), draws=20),
    "rank_scan": lambda ds: wb.rank_scan(ds, 3),
    "ica_scan": lambda ds: wb.ica_scan(ds, 3, repeats=3),
    "ridge_trace": lambda ds: wb.ridge_trace(ds, gammas=[0.1, 0.3, 0.5], starts=20),
    "compression_trace": lambda ds: wb.compression_trace(ds, compress=[2, 3], starts=20),
    "compare_classifiers": lambda ds: wb.compare_classifiers(ds, "batch", 2, folds=2),
}
LONG = REPEATED | {"mlpca": lambda ds: wb.mlpca(ds, 3), "pursuit": pursued, "baseline": wb.baseline}
EVERY = LONG | {
    "distances": lambda ds: wb.distances(wb.pca(ds)),
    "factor_analysis": lambda ds: wb.factor_analysis(ds, 1),
    "ppca": wb.ppca,
    "ica": lambda ds: wb.ica(ds, 2),
    "replicates": lambda ds: wb.errors_from_replicates(ds, "batch", average=True),
    "project": lambda ds: wb.project(wb.pca(wb.scale(ds)), ds),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", EVERY.values(), ids=EVERY)
@settings(max_examples=3)
@given(
    structure=st.sampled_from(["by cell", "shared", "by sample"]),
    samples=st.integers(10, 16),
    features=st.integers(7, 18),
    empty_row=st.booleans(),
)
def test_inputs_stay_and_results_survive_saving(
    tmp_path_factory, method, structure, samples, features, empty_row
):
    ds = measured(structure, samples, features)
    ds = ds.where(ds["sample"] != "s1") if empty_row else ds
    untouched, path = ds.copy(deep=True), tmp_path_factory.mktemp("saved") / "result.nc"
    result = method(ds)
    assert ds.identical(untouched)
    wb.save(result, path)
    assert wb.load(path).identical(result)
    if "scores_cov" in result:
        cov = np.nan_to_num(result["scores_cov"].transpose(..., "component", "component_").values)
        np.testing.assert_allclose(cov, cov.mT, atol=1e-12 * cov.max())
        assert np.linalg.eigvalsh(cov).min() >= -1e-10 * cov.max()


@pytest.mark.filterwarnings("ignore::workbench.ConvergenceWarning")
@settings(max_examples=10)
@given(
    shape=st.tuples(st.integers(8, 20), st.integers(7, 12)),
    unit=st.sampled_from([1e-9, 1, 1e9]),
    gaps=st.sampled_from([0, 0.05]),
    intercept=st.sampled_from(["none", "column", "row", "both"]),
    seed=st.integers(0, 99),
)
def test_chi2_never_rises_with_the_rank(shape, unit, gaps, intercept, seed):
    rng = np.random.default_rng(seed)
    sd = 0.02 * np.exp(rng.normal(size=shape))
    values = np.where(rng.random(shape) < gaps, np.nan, rng.normal(spectra(*shape, seed), sd))
    ds = wb.dataset(values * unit, sd=sd * unit)
    chi2 = [wb.mlpca(ds, rank, intercept=intercept)["chi2"].item() for rank in (1, 2, 3, 4)]
    assert chi2 == sorted(chi2, reverse=True)


@pytest.mark.parametrize("method", LONG.values(), ids=LONG)
def test_an_interrupt_loses_nothing(method):
    def interrupt(label, done, total):
        raise KeyboardInterrupt

    ds = measured()
    untouched, expected = ds.copy(deep=True), method(ds)
    token = repeats.listener.set(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            method(ds)
    finally:
        repeats.listener.reset(token)
    assert ds.identical(untouched) and method(ds).identical(expected)


def test_a_dask_cluster_gives_the_same_answers():
    from distributed import Client, LocalCluster

    def grid():
        methods = {"PCA": wb.pca}
        judge = lambda view, ds: {"ratio": wb.metrics.fisher_ratio(view, "group")}  # noqa: E731
        return wb.simulate.triangle_grid(methods, judge, alphas=[0.3], sigma_logs=[0.5], repeats=2)

    def executed(dask_worker):
        return dask_worker.state.executed_count

    ds = measured()
    jobs = [*(lambda method=method: method(ds) for method in REPEATED.values()), grid]
    alone = [job() for job in jobs]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            for job, expected in zip(jobs, alone, strict=True):
                xr.testing.assert_allclose(job(), expected, rtol=1e-12)
        finished = client.run(executed)
        model, counts = wb.pca(wb.normalize(ds)), client.run(executed)
        placed = wb.project(model, ds.chunk(sample=4))["scores"].compute()
        assert sum(client.run(executed).values()) >= sum(counts.values()) + ds.sizes["sample"] // 4
    assert sum(finished.values()) >= len(jobs)
    xr.testing.assert_allclose(placed, model["scores"])


def test_a_hundred_closed_panels_leave_nothing_behind():
    ds = measured()
    view, trace, sources = wb.pca(ds), REPEATED["ridge_trace"](ds), wb.ica(ds, 2)
    makers = [
        lambda: wb.panels.scores(view),
        lambda: wb.panels.compare([view, sources]),
        lambda: wb.panels.ridge(trace),
        lambda: wb.panels.components(sources),
        lambda: wb.panels.errors(ds),
    ]
    widgets, threads, remains = set(ipywidgets.widget._instances), set(threading.enumerate()), []
    for make in makers * 20:
        panel = make()
        remains += [weakref.ref(panel), weakref.ref(panel.layout)]
        panel.close()
    del panel
    gc.collect()
    assert not [each for each in remains if each() is not None]
    assert set(ipywidgets.widget._instances) <= widgets and set(threading.enumerate()) <= threads


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_oversized_input_is_refused_before_the_memory_is_taken():
    command = [sys.executable, str(Path(__file__).with_name("oversized.py"))]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"}
    run = subprocess.run(command, env=one_thread, capture_output=True, encoding="utf-8", check=True)
    endings = dict(line.split("\t")[::2] for line in run.stdout.splitlines())
    assert len(endings) == 20
    assert {name: text for name, text in endings.items() if not text.startswith("ValueError")} == {}


def test_the_numerics_load_no_plotting_widget_or_scikit_learn_code():
    heavy = {"matplotlib", "ipywidgets", "anywidget", "sklearn"}
    script = (
        "import sys, workbench as wb; wb.pca(wb.mlpca(wb.examples.load('wine'), 3));"
        f"assert not {heavy} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
