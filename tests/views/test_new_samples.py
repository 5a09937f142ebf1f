import numpy as np
import pytest
import xarray as xr
from tables import assert_close, measured

import workbench as wb


def test_new_samples_stand_beside_the_fitted_ones():
    view, new = wb.pca(wb.scale(measured())), measured(samples=4, seed=1).drop_vars("batch")
    placed = wb.project(view, new)
    for both in wb.with_new(view, new), wb.with_new(view, placed):
        assert_close(both["scores"], np.r_[view["scores"], placed["scores"]])
        assert_close(both["scores_cov"][12:], placed["scores_cov"])
        assert both["set"].values.tolist() == ["fitted"] * 12 + ["new"] * 4
        assert both["batch"][12:].isnull().all()
    panel = wb.panels.scores(both, color="set", selection=["s0", "new: s0"])
    assert panel.selected["set"].values.tolist() == ["fitted", "new"] and panel.figure().axes


def test_a_plain_join_names_the_way_and_another_fit_is_refused():
    view, new = wb.pca(measured()), measured(seed=1).assign_coords(sample=list("abcdefghijkl"))
    with pytest.raises(ValueError, match=r"wb\.with_new\(result, new\)"):
        wb.plot.scores(xr.concat([view, wb.project(view, new)], "sample"))
    with pytest.raises(ValueError, match="another fit"):
        wb.with_new(view, wb.pca(new))
