import joblib
import numpy as np
import pytest
import xarray as xr

import workbench as wb

METHODS = {"raw": lambda data: data, "$doubled$": lambda data: 2 * data[["value_sd"]]}


def describe_errors(view, data):
    sd = view["value_sd"].values
    return {"share": (sd > 0.2).mean(), "spread": np.log10(sd).std()}


def small_grid():
    grid = {"alphas": (0.2, 0.5, 0.8), "sigma_logs": (0.1, 0.4), "repeats": 2}
    return wb.simulate.triangle_grid(METHODS, describe_errors, errors="cell", **grid)


def test_each_result_lies_at_its_own_alpha_sigma_and_method():
    grid = small_grid()
    assert abs(grid["share"].sel(view="raw") - grid["alpha"]).max() < 0.03
    assert abs(grid["spread"] - grid["sigma_log"]).max() < 0.02
    assert (grid["share"].diff("view") > 0).all()
    assert abs(grid["spread"].diff("view")).max() < 1e-12
    assert (grid["spread"].diff("repeat") != 0).all()


def test_workers_do_not_change_the_answer():
    with joblib.parallel_config("threading", n_jobs=2):
        shared = small_grid()
    xr.testing.assert_identical(shared, small_grid())


def test_the_maps_show_the_medians_on_one_scale():
    grid = small_grid()
    first, second = (axes.images[0] for axes in wb.plot.grid_maps(grid).axes[:2])
    np.testing.assert_allclose(first.get_array(), grid["share"].sel(view="raw").median("repeat"))
    assert first.get_clim() == second.get_clim()
    assert second.axes.get_title("left") == r"\$doubled\$"


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="at least one entry"):
        wb.simulate.triangle_grid({}, describe_errors)
    with pytest.raises(ValueError, match="triangle_grid"):
        wb.plot.grid_maps(wb.simulate.line())
