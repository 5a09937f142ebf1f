from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import STRUCTURES, assert_close, measured, spectra

import workbench as wb
from workbench.data.layout import to_table
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import PerSample, Shared

EXACT = {
    "length": wb.normalize,
    "area": partial(wb.normalize, norm="area"),
    "center": wb.center,
    "auto": wb.scale,
    "pareto": partial(wb.scale, method="pareto"),
    "range": partial(wb.scale, method="range"),
    "snv": wb.snv,
    "msc": wb.msc,
    "smooth": partial(wb.savgol, window=5),
    "derivative": partial(wb.savgol, window=5, derivative=1),
    "detrend": partial(wb.baseline, method="polynomial"),
    "log": partial(wb.log, base=10, shift=20),
    "clr": partial(wb.clr, shift=20),
    "select": lambda ds: ds.isel(feature=slice(1, None)),
}
CHAINS = [
    *([name] for name in EXACT if name != "select"),
    ["smooth", "snv", "center"],
    ["smooth", "log", "derivative", "length"],
    ["length", "select", "smooth", "auto", "clr"],
    ["msc", "area", "detrend", "derivative", "pareto"],
]


def through(chain, ds):
    return reduce(lambda stage, name: EXACT[name](stage), chain, ds)


def finite_differences(result, raw, variable="value"):
    """Return each sample's Jacobian through the fitted steps."""
    count, width = raw["value"].shape
    nudges = 1e-5 * np.stack([np.eye(width), -np.eye(width)])
    nudged = (raw["value"].values[:, None, None, :] + nudges).reshape(-1, width)
    moved = wb.project(result, wb.dataset(nudged, sd=1, features=raw["feature"]))[variable].values
    moved = moved.reshape(count, 2, width, -1)
    return ((moved[:, 0] - moved[:, 1]) / 2e-5).mT


@pytest.mark.parametrize("chain", CHAINS, ids="→".join)
@pytest.mark.parametrize("structure", ["equal", "by cell", "shared", "by sample"])
def test_covariances_agree_with_finite_differences(chain, structure):
    raw = measured(structure)
    view, before = wb.pca(through(chain, raw)), wb.covariance(raw).values
    jacobian = finite_differences(view, raw)
    expected = jacobian @ before @ jacobian.mT
    assert_close(wb.covariance(view), expected, 1e-7)
    assert_close(view["value_sd"] ** 2, np.diagonal(expected, axis1=1, axis2=2), 1e-7)
    jacobian = finite_differences(view, raw, "scores")
    assert_close(view["scores_cov"], jacobian @ before @ jacobian.mT, 1e-7)


def test_long_spectra_take_the_sparse_route_to_the_same_sd():
    result = through(["smooth", "log", "derivative"], measured(samples=3, features=150))
    assert_close(result["value_sd"] ** 2, np.diagonal(wb.covariance(result), axis1=1, axis2=2))


def test_errors_across_samples_stay_coupled():
    raw = measured("coupled", 4, 6)
    result = through(["length", "smooth"], raw)
    jacobian = finite_differences(result, raw)
    before = to_table(raw).errors.joint().reshape(4, 6, 4, 6)
    expected = np.einsum("iab,ibjc,jdc->iajd", jacobian, before, jacobian)
    assert_close(to_table(result).errors.joint().reshape(4, 6, 4, 6), expected, 1e-7)


@pytest.mark.parametrize(
    ("steps", "tolerance"),
    [
        (partial(through, ["smooth", "snv", "center"]), 0.08),
        (partial(through, ["log", "derivative", "msc", "pareto"]), 0.08),
        (partial(wb.normalize, norm="pqn"), 0.25),
        (lambda ds: wb.snv(wb.baseline(ds, "asls")), 0.25),
    ],
)
@pytest.mark.parametrize("structure", ["by cell", "shared"])
def test_chains_agree_with_monte_carlo(steps, tolerance, structure):
    raw = measured(structure, features=60)
    result, cov = steps(raw), wb.covariance(raw)[0].values
    draws = np.random.default_rng(0).multivariate_normal(raw["value"][0], cov, 2000)
    spread = wb.project(result, wb.dataset(draws, cov=cov, features=raw["feature"]))["value"].std(
        "sample"
    )
    ratios = (result["value_sd"][0] / spread).values
    assert np.quantile(np.abs(np.log(ratios)), 0.9) < tolerance


@pytest.mark.parametrize("structure", ["by cell", "shared", "by sample"])
def test_draws_have_the_stated_covariance(structure):
    errors = to_table(wb.normalize(measured(structure, 2, 4))).errors
    rng = np.random.default_rng(0)
    draws = np.array([errors.draw(rng)[1] for _ in range(1500)])
    assert_close(np.cov(draws.T), errors.dense()[1], 0.12)


def test_offset_and_gain_errors_are_drawn_without_a_dense_covariance(monkeypatch):
    rng = np.random.default_rng(0)
    cells = Errors.from_sd(rng.uniform(0.5, 2, (2, 4)))
    core = np.tile([[2.0, 1.0], [1.0, 1.0]], (2, 1, 1))
    errors = replace(cells, basis=rng.normal(size=(2, 4, 2)), core=core)
    expected = errors.dense()[1]
    monkeypatch.delattr(Errors, "dense")
    assert_close(np.cov(np.array([errors.draw(rng)[1] for _ in range(3000)]).T), expected, 0.08)


@pytest.mark.parametrize("dependence", [0, 1 - 1e-7])
def test_an_estimates_sd_keeps_its_digits_when_the_scores_are_nearly_dependent(dependence):
    basis = np.column_stack([np.ones(40), np.linspace(-1, 1, 40)])
    roots = np.array([[[1, 0], [dependence, 1 - dependence]]])
    errors = Errors((1, 40), (Shared(basis), PerSample(roots)))
    np.testing.assert_allclose(errors.sd, np.linalg.norm(basis @ roots, axis=2), rtol=1e-8)


@given(
    structure=st.sampled_from(STRUCTURES),
    chain=st.lists(st.sampled_from([n for n in EXACT if n not in ("msc", "area")]), max_size=4),
    samples=st.integers(3, 9),
    features=st.integers(10, 14),
    empty_row=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_chain_keeps_its_promises(
    tmp_path_factory, structure, chain, samples, features, empty_row, seed
):
    raw = measured(structure, samples + empty_row, features, seed)
    raw = raw.where(raw["sample"] != "s1") if empty_row else raw
    untouched = raw.copy(deep=True)
    view = wb.pca(through(chain, raw), 1, weighted=True)
    assert raw.identical(untouched)
    assert view["scores"].isnull().sum() == empty_row
    path = tmp_path_factory.mktemp("chain") / "view.nc"
    wb.save(view, path)
    assert wb.load(path).identical(view)
    assert_close(wb.replay(wb.load(path))["scores"], view["scores"])
    if structure != "none":
        dense = wb.covariance(view).dropna("sample", how="all").values
        assert_close(dense, dense.mT, 1e-14)
        assert np.linalg.eigvalsh(dense).min() > -1e-10 * dense.max()


def test_empty_features_are_passed_over_and_come_back():
    values = spectra()
    gapped = np.insert(values, 3, np.nan, axis=1)
    view, clean = (wb.pca(wb.normalize(wb.dataset(x, sd=0.1))) for x in (gapped, values))
    assert_close(view["scores_cov"], clean["scores_cov"])
    assert view["loadings"][3].isnull().all() and view["value_sd"][:, 3].isnull().all()
    assert_close(
        wb.project(view, wb.dataset(np.nan_to_num(gapped), sd=0.1))["scores"], clean["scores"]
    )
