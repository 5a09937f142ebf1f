import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from view_support import foreign_view, random_view

import workbench as wb
from workbench.views.transparency import MAPPINGS, QUALITIES, TRANSFORMS

SCORES = np.random.default_rng(0).normal(size=(5, 2))
VARIANCES = np.array([1.0, 4, 9, 16, 100])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"transform": "log"}, [0, 0, np.log(9 / 4) / np.log(4), 1, 1]),
        ({"transform": "identity"}, [0, 0, 5 / 12, 1, 1]),
        ({"transform": "square"}, [0, 0, 65 / 240, 1, 1]),
        ({"transform": "sqrt"}, [0, 0, 0.5, 1, 1]),
        ({"transform": "rank"}, [0, 0, 0.5, 1, 1]),
        ({"transform": "sqrt", "mapping": "linear"}, np.array([0, 1, 2, 3, 9]) / 9),
        ({"mapping": "step"}, [0, 0, 0, 0, 1]),
        (
            {"transform": "sqrt", "mapping": "sigmoid"},
            1 / (1 + np.exp([8.0, 4, 0, -4, -28])),
        ),
    ],
)
def test_closed_forms(options, expected):
    tau = wb.transparency(foreign_view(SCORES, VARIANCES**0.5), cutoffs=(4, 16), **options)
    np.testing.assert_allclose(tau, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("quality", "expected"),
    [("eigenvalue", 6), ("trace", 7), ("volume", np.pi * 6**0.5), ("diagonal", 5)],
)
def test_quality_measures(quality, expected):
    view = foreign_view(SCORES[:2], [[[5, 2], [2, 2]], np.zeros((2, 2))])
    tau = wb.transparency(view, quality=quality, transform="identity", cutoffs=(0, 10))
    np.testing.assert_allclose(tau, [expected / 10, 0])


@pytest.mark.parametrize("mapping", MAPPINGS)
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("sd", [0, 1e-3, 1e3])
def test_equal_uncertainties_fade_nothing(sd, transform, mapping):
    view = foreign_view(SCORES, sd * (1 + 1e-13 * np.arange(5)))
    assert not wb.transparency(view, transform=transform, mapping=mapping).any()


@pytest.mark.parametrize("quality", QUALITIES)
def test_tiny_errors_fade_nothing(quality):
    view = foreign_view(SCORES, np.geomspace(1e-8, 1e-2, 5))
    assert not wb.transparency(view, quality=quality).any()


@given(
    st.integers(0, 1000),
    st.sampled_from(QUALITIES),
    st.sampled_from(TRANSFORMS),
    st.sampled_from([1e-9, 1e9]),
    st.sampled_from([1, 1e6]),
)
def test_never_empty_and_free_of_units_and_order(seed, quality, transform, unit, noise):
    view = random_view(seed=seed)
    view["scores_cov"] *= noise
    tau = wb.transparency(view, quality=quality, transform=transform)
    assert ((tau >= 0) & (tau <= 1)).all() and (tau == 0).mean() >= 0.2
    changed = view.assign(scores=(view.scores + 1e3) * unit, scores_cov=view.scores_cov * unit**2)
    changed = changed.isel(sample=slice(None, None, -1)).transpose(..., "sample")
    again = wb.transparency(changed, quality=quality, transform=transform)
    np.testing.assert_allclose(again[::-1], tau, atol=1e-6)


def test_only_the_axes_on_show_count():
    cov = np.tile(1e-6 * np.eye(3), (20, 1, 1))
    cov[0, 2, 2] = 100
    view = foreign_view(random_view(20).scores, cov)
    assert not wb.transparency(view).any()
    assert wb.transparency(view, components=[1, 3]).values.tolist() == [1] + [0] * 19


def test_selected_components_keep_their_own_covariances():
    view = wb.pca(wb.simulate.triangle(errors="cell"), n_components=3)
    expected = wb.transparency(view, components=[3, 1])
    np.testing.assert_array_equal(wb.transparency(view.sel(component=[3, 1])), expected)


def test_undetermined_samples_are_invisible_and_unknown_errors_fade_nothing():
    scores = np.vstack([SCORES, [np.nan, 0]])
    assert wb.transparency(foreign_view(scores)).values.tolist() == [0, 0, 0, 0, 0, 1]
    view = foreign_view(scores, [np.nan, 0.01, 0.01, 0.01, 0.01, 0.01])
    assert wb.transparency(view).values.tolist() == [1, 0, 0, 0, 0, 1]


def test_own_quality_by_name_array_or_label():
    view = foreign_view(SCORES, sample=list("abcde"), noise=VARIANCES)
    reversed_labels = xr.DataArray(VARIANCES[::-1], {"sample": list("edcba")})
    for quality in ("noise", VARIANCES, reversed_labels):
        tau = wb.transparency(view, quality=quality, transform="sqrt", cutoffs=(4, 16))
        assert tau.values.tolist() == [0, 0, 0.5, 1, 1]
        assert tau["sample"].values.tolist() == list("abcde")


def test_a_sample_vanishes_only_when_its_error_is_the_spread_of_the_scores():
    scores = np.random.default_rng(0).normal(size=(4000, 2))
    sd = np.r_[0.18, 0.2**0.5, 0.85, 1.05, np.full(3996, 0.01)]
    tau = wb.transparency(foreign_view(scores, sd))[:4]
    np.testing.assert_allclose(tau, [0, 0.5, np.log(0.85 / 0.2) / np.log(5), 1], atol=0.02)


def test_st_louis_keeps_most_of_each_campaign_and_its_real_outliers():
    air = wb.scale(wb.examples.load("st_louis"), "error")
    view = air.pipe(wb.mlpca, rank=7, starts=2).pipe(wb.normalize).pipe(wb.pca, weighted=True)
    seen = wb.transparency(view) < 0.98
    assert seen.groupby("Date.month").mean().min() > 0.5
    assert (
        seen & (abs(view["scores"] / view["scores"].std("sample")).max("component") > 2)
    ).sum() >= 3


@pytest.mark.parametrize("seed", range(3))
def test_defaults_bring_out_the_triangle(seed):
    data = wb.simulate.triangle(seed=seed)
    view = data.pipe(wb.mlpca, rank=5).pipe(wb.pca, weighted=True)
    seen = view.isel(sample=(wb.transparency(view) < 0.5).values)
    assert seen.sizes["sample"] > 100
    assert (
        wb.metrics.fisher_ratio(seen, "group")
        > 8
        > 10 * wb.metrics.fisher_ratio(wb.pca(data), "group")
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quality": "eigen"}, '"eigenvalue", "trace"'),
        ({"transform": "ln"}, '"log", "identity"'),
        ({"mapping": "rmp"}, '"ramp", "linear"'),
        ({"cutoffs": (2, 1)}, "opaque ≤ transparent"),
        ({"components": [0, 1]}, r"from \[1, 2\]"),
        ({"quality": [1, 2]}, "each of the 5 samples"),
        ({"quality": [1, -1, 1, 1, 1]}, 'sample "b" is negative'),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        wb.transparency(foreign_view(SCORES, VARIANCES, sample=list("abcde")), **options)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [([[1, 0.5], [0, 1]], "not symmetric"), ([[1, 2], [2, 1]], "negative eigenvalue")],
)
def test_bad_covariances_are_named(matrix, message):
    with pytest.raises(ValueError, match=f'"b".*{message}'):
        wb.transparency(foreign_view(SCORES[:2], [np.eye(2), matrix], sample=["a", "b"]))


def test_data_without_scores_or_with_corrupted_errors_is_refused():
    data = wb.simulate.triangle()
    with pytest.raises(ValueError, match=r"wb\.pca"):
        wb.transparency(data)
    view = wb.pca(data)
    with pytest.raises(ValueError, match="with_errors"):
        wb.transparency(view.assign(value=view["value"] * 2))
