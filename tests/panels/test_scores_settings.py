"""The scores panel from Python's side."""

import ipywidgets
import numpy as np
import pandas as pd
import pytest
from view_support import foreign_view, grid_view

import workbench as wb
from workbench.panels import bundle, payload


def test_selection_holds_sample_values_and_travels_as_positions():
    panel = wb.panels.scores(grid_view(), selection=["c", "a"], components=(3, 1))
    assert panel.get_state(["selection", "components"]) == {
        "selection": [2, 0],
        "components": [2, 0],
    }
    panel.set_state({"selection": [4, 5]})
    assert panel.selection == ["e", "f"]
    assert panel.selected.identical(grid_view().sel(sample=["e", "f"]))


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_dated_samples_can_be_selected_and_the_code_reproduces_the_panel(zone):
    view = grid_view().assign_coords(sample=pd.date_range("2024-01-01", periods=11, tz=zone))
    panel = wb.panels.scores(view, quality="trace", cutoffs=(1, 2), limits=[(0, 1), (2, 3)])
    panel.selection = view["sample"][[1, 2]]
    assert view.sel(sample=panel.selection).sizes["sample"] == 2
    again = eval(panel.code("view"), {"wb": wb, "view": view})
    assert again.settings == panel.settings
    assert again.cutoffs == [1, 2] and again.limits == [[0, 1], [2, 3]]


def test_the_code_keeps_the_choice_of_no_colour():
    code = wb.panels.scores(grid_view(), color=None).code("view")
    assert eval(code, {"wb": wb, "view": grid_view()}).color is None


def test_the_loadings_figure_has_the_components_on_show():
    figure = wb.panels.scores(grid_view(), components=(3, 1)).loadings_figure()
    widths = [[bar.get_width() for bar in axes.patches] for axes in figure.axes]
    expected = np.sort(grid_view()["loadings"].sel(component=[3, 1]).T)[:, ::-1]
    np.testing.assert_allclose(widths, expected)


def test_panels_link_by_sample_whatever_their_order():
    first, second = (
        wb.panels.scores(grid_view()),
        wb.panels.scores(grid_view().sortby("mass", False)),
    )
    ipywidgets.link((first, "selection"), (second, "selection"))
    first.set_state({"selection": [0]})
    assert second.get_state("selection") == {"selection": [10]}


def test_figure_and_transparency_follow_the_settings():
    panel = wb.panels.scores(grid_view(), components=(2, 3), cutoffs=(1e-4, 1), mapping="sigmoid")
    panel.limits = [(-2, 2), (-3, 3)]
    axes = panel.figure().axes[0]
    assert (axes.get_xlabel(), axes.get_ylim()) == ("Component 2", (-3, 3))
    alpha = np.sort(panel.opacity * (1 - panel.transparency.values))
    np.testing.assert_allclose(axes.collections[0].get_facecolors()[:, 3], alpha[alpha > 0])


def test_settings_that_lose_their_meaning_are_dropped():
    panel = wb.panels.scores(grid_view(), cutoffs=(1, 2), limits=[(0, 1), (0, 1)])
    panel.quality, panel.components = "volume", [1, 2, 3]
    assert panel.cutoffs is None and panel.limits is None


def test_static_viewers_get_a_picture_and_a_stable_text():
    formats, _ = wb.panels.scores(grid_view())._repr_mimebundle_()
    assert formats["text/plain"] == "<scores panel>"
    assert formats["image/png"].startswith("iVBOR")
    assert "application/vnd.jupyter.widget-view+json" in formats


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"colour": "row"}, '"color"'),
        ({"color": "rows"}, '"row", "mass", "day"'),
        ({"mapping": "rmp"}, '"ramp"'),
        ({"quality": "row"}, '"eigenvalue"'),
        ({"selection": ["z"]}, 'no sample "z"'),
        ({"components": [1, 4]}, r"\[1, 2, 3\]"),
        ({"hidden": {"row": ["lo"]}}, '"low"'),
        ({"opacity": 2}, "between 0 and 1"),
        ({"limits": [(1, 0), (0, 1)]}, "low, high"),
        ({"rotation": 3}, "azimuth"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        wb.panels.scores(grid_view(), **settings)


def test_repeated_samples_and_huge_views_are_refused():
    with pytest.raises(ValueError, match='"a" occurs more than once'):
        wb.panels.scores(foreign_view(np.eye(2), sample=["a", "a"]))
    with pytest.raises(ValueError, match="up to 1,000,000 samples"):
        wb.panels.scores(foreign_view(np.broadcast_to(0.0, (1_000_001, 1))))
    wide = foreign_view(np.zeros((1000, 300)), np.broadcast_to(0.0, (1000, 300, 300)))
    with pytest.raises(ValueError, match="holds 400 MB"):
        wb.panels.scores(wide)


def test_single_precision_is_used_only_where_it_cannot_show():
    assert payload.compact([1.0, 2.0, np.nan]).dtype == np.float32
    assert np.ptp(payload.compact(1e8 + np.array([0.1, 0.2]))) == pytest.approx(0.1)


def test_a_module_form_that_cannot_be_linked_is_refused(tmp_path, monkeypatch):
    (tmp_path / "odd.js").write_text("export default 1;\n", encoding="utf-8")
    monkeypatch.setattr(bundle, "FOLDER", tmp_path)
    with pytest.raises(SyntaxError, match=r"odd\.js"):
        bundle.link(["odd.js"])
