import numpy as np
import pytest
from tables import assert_close, measured

import workbench as wb

RAW = wb.dataset([[0, 100], [4, -9], [25, np.nan]], features=["Fe", "Cu"])
NAN = np.nan


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ({"sd": [1, 2]}, [[1, 2], [1, 2], [1, NAN]]),
        ({"proportional": 0.1}, [[0, 10], [0.4, 0.9], [2.5, NAN]]),
        ({"constant": 3, "proportional": {"Cu": 0, "Fe": 1}}, [[3, 3], [5, 3], [634**0.5, NAN]]),
        ({"counting": True}, [[1, 10], [2, 1], [5, NAN]]),
        ({"counting": 4}, [[4, 20], [4, 4], [10, NAN]]),
        ({"detection_limit": 6, "proportional": 0.04}, [[5, 5], [5, 5], [10**0.5, NAN]]),
        ({"cov": [[4, 1], [1, 9]]}, [[2, 3], [2, 3], [2, NAN]]),
    ],
)
def test_noise_models(model, expected):
    assert_close(wb.with_errors(RAW, **model)["value_sd"], expected)


def test_some_features_or_only_the_zeros():
    ds = wb.with_errors(RAW, proportional=0.1)
    some = wb.with_errors(ds, constant=7, features="Cu")
    assert_close(some["value_sd"], [[0, 7], [0.4, 7], [2.5, NAN]])
    zeros = wb.with_errors(ds, constant=7, only_zeros=True)
    assert_close(zeros["value_sd"], [[7, 10], [0.4, 0.9], [2.5, NAN]])


def test_replaces_correlated_errors_and_drops_the_old_view():
    result = wb.with_errors(wb.pca(wb.normalize(measured("shared"))), sd=2)
    assert_close(wb.covariance(result)[0], 4 * np.eye(15))
    assert "scores_cov" not in result


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Give one of"),
        ({"sd": 1, "constant": 1}, "Give one of"),
        ({"proportional": -0.1}, "proportional is negative"),
        ({"constant": [1, NAN]}, 'constant is not a number for 2 cells of "Cu"'),
        ({"constant": 1, "features": ["Zn"]}, 'no feature "Zn"'),
        ({"constant": 1, "features": ["Fe"]}, "all features first"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        wb.with_errors(RAW, **arguments)


def test_a_cell_read_as_below_its_limit_does_not_pass_for_precise():
    ds = wb.read(b"name,a,b\nx,<0.6,1\ny,2,3\nz,3,4\n")
    for given in (ds, wb.with_errors(ds, constant=1).where(ds["value"] < 4)):
        sd = wb.with_errors(given, proportional=0.05)["value_sd"]
        np.testing.assert_allclose(sd[:2], [[0.5, 0.05], [0.1, 0.15]])


def test_a_feature_named_twice_leaves_the_others_alone():
    ds = wb.dataset(np.ones((3, 2)), sd=0.5, features=["a", "b"])
    sd = wb.with_errors(ds, constant=2, features=["a", "a"])["value_sd"]
    np.testing.assert_array_equal(sd, [[2, 0.5]] * 3)
