import numpy as np
import pytest
from sklearn.decomposition import PCA
from tables import assert_close, measured

import workbench as wb

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(30, 8)) * np.arange(8, 0, -1)
SD = np.exp(RNG.normal(size=(30, 8)))
both_ways = pytest.mark.parametrize("weighted", [False, True])


def view_of(values=VALUES, sd=SD, count=2, **options):
    return wb.pca(wb.dataset(values, sd=sd), count, **options)


@pytest.mark.parametrize("shape", [(40, 6), (6, 40), (9, 1), (2, 5)])
def test_agrees_with_scikit_learn(shape):
    values = np.random.default_rng(1).normal(size=shape)
    count = min(3, shape[0] - 1, shape[1])
    view, peer = view_of(values, None, count), PCA(count).fit(values)
    assert_close(view["scores"], peer.transform(values))
    assert_close(view["explained"], peer.explained_variance_ratio_)
    assert_close(view["scores"], (values - view["offset"].values) @ view["projection"].values)
    assert "scores_cov" not in view


def test_weighted_axes_are_those_of_the_weighted_covariance():
    spread = np.median(((VALUES - VALUES.mean(0)) ** 2).sum(1))
    weights = 1 / ((SD**2).sum(1) + spread)
    variances, axes = np.linalg.eigh(np.cov(VALUES.T, aweights=weights))
    view = view_of(weighted=True)
    assert_close(np.abs(view["loadings"]), np.abs(axes[:, :-3:-1]))
    assert_close(view["explained"], variances[:-3:-1] / variances.sum())
    assert_close(view["offset"], np.average(VALUES, 0, weights))


def test_weighting_without_errors_is_plain():
    assert_close(view_of(sd=None, weighted=True)["scores"], view_of()["scores"])


@both_ways
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(weighted, unit):
    scaled, plain = view_of(VALUES * unit, SD * unit, weighted=weighted), view_of(weighted=weighted)
    assert_close(scaled["scores"] / unit, plain["scores"])
    assert_close(scaled["scores_cov"] / unit**2, plain["scores_cov"])


@both_ways
def test_an_offset_or_an_order_does_not_matter(weighted):
    plain = view_of(weighted=weighted)["scores"].values
    assert_close(view_of(VALUES + 1e8, weighted=weighted)["scores"], plain, 1e-7)
    assert_close(
        view_of(VALUES[::-1, ::-1], SD[::-1, ::-1], weighted=weighted)["scores"], plain[::-1]
    )


@pytest.mark.parametrize("dtype", [np.int16, np.uint8, np.float32])
def test_narrow_types_give_the_same_answer(dtype):
    counts = np.abs(VALUES * 8).round()
    assert view_of(counts.astype(dtype)).equals(view_of(counts))


@pytest.mark.parametrize("constant", [0.1, 1e15])
@pytest.mark.parametrize("prepare", [wb.center, wb.scale])
def test_a_constant_column_changes_nothing(constant, prepare):
    padded = np.column_stack([VALUES, np.full(30, constant)])
    assert_close(*(wb.pca(prepare(wb.dataset(values)))["scores"] for values in (padded, VALUES)))


@pytest.mark.parametrize("offset", [0, 1e8])
def test_more_components_than_the_rank_states_the_largest(offset):
    twins = VALUES[:, [0, 1, 1, 2]] @ np.triu(np.ones((4, 4))) + offset
    assert np.isfinite(view_of(twins, None, 3)["scores"]).all()
    for count in (4, 50):
        with pytest.raises(ValueError, match="largest possible is 3"):
            view_of(twins, None, count)


def test_a_faint_component_keeps_its_digits():
    left, right = (np.linalg.qr(m - m.mean(0)).Q for m in (VALUES[:, :3], VALUES.T[:, :3]))
    view = view_of(left * [1, 1e-5, 1e-10] @ right.T, None, 3)
    np.testing.assert_allclose(np.linalg.norm(view["scores"], axis=0), [1, 1e-5, 1e-10], rtol=1e-4)


def test_explained_variance_is_a_share_of_the_total():
    view = wb.pca(measured(features=12))
    total = view["value"].var("sample").sum()
    assert_close(view["explained"], view["scores"].var("sample") / total)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: view_of(np.where(VALUES[4, 2] == VALUES, np.nan, VALUES)),
            r'"2" .sample "4".*wb.impute',
        ),
        (lambda: view_of(count=0), "n_components must be a whole number"),
        (lambda: view_of(count=2.5), "n_components must be a whole number"),
        (lambda: view_of(weighted="no"), "one of False, True"),
        (lambda: view_of(np.ones((4, 3)), None), "do not differ"),
        (lambda: view_of(np.full((4, 3), np.nan), None), "Every cell is missing"),
        (lambda: wb.pca(VALUES), r"wb.dataset"),
        (lambda: wb.pca(measured().isel(sample=[])), "no samples"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
