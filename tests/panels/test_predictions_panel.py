import numpy as np
import pytest
import traitlets

import workbench as wb

MIXTURES, WINE = wb.examples.load("glucose"), wb.examples.load("wine")
OLD, NEW = MIXTURES.isel(sample=slice(17)), MIXTURES.isel(sample=slice(17, None))


@pytest.fixture(scope="module")
def model():
    return wb.pls(OLD.assign_coords(twice=2 * OLD["glucose"].variable), ["glucose", "twice"], 5)


@pytest.fixture(scope="module")
def classes():
    names = np.array(["<b>a</b>", "b", "c"])[WINE["cultivar"].values]
    return wb.simca(wb.scale(WINE.assign_coords(kind=("sample", names))), "kind", 4, folds=3)


def merits(driver):
    return driver.root.locator(".wb-toolbar strong").inner_text()


def test_points_are_held_out_predictions_and_can_be_selected(show, model):
    driver = show(wb.panels.predictions(model, NEW))
    assert f"RMSECV {model['rmsecv'][0]:.3g} g/L" in merits(driver)
    assert driver.scatter().get_attribute("data-intervals") == "21"
    driver.click([model["measured"][7, 0], model["predicted_cv"][7, 0]])
    assert driver.get("selection") == [7]
    new = wb.predict(model, NEW)
    driver.click([NEW["glucose"][3], new["predicted"][3, 0] - NEW["glucose"][3]], which=1)
    assert driver.get("selection") == [20]
    driver.choose("Target", "twice")
    assert f"RMSECV {model['rmsecv'][1]:.3g}" in merits(driver)


def test_the_slider_shows_other_models_by_keyboard(show, model):
    driver = show(wb.panels.predictions(model))
    driver.root.get_by_label("Components", exact=True).press("Home")
    driver.settle()
    assert f"RMSECV {model['rmsecv_curve'][0, 0]:.3g} g/L" in merits(driver)
    assert driver.scatter().get_attribute("data-intervals") == "0"
    driver.click([model["measured"][0, 0], model["predicted_cv_curve"][0, 0, 0]])
    assert driver.get("selection") == [0]
    for name in ("By sample", "T² and Q", "VIP", "Profiles"):
        driver.press(name)
    assert (driver.get("second"), driver.get("detail")) == ("distances", "profiles")


def test_the_slider_says_where_the_new_samples_went(show, model):
    driver = show(wb.panels.predictions(model, NEW, n_components=2))
    assert "Set the components to 5 to see the new samples" in merits(driver)
    driver.set(n_components=5)
    assert "new samples" not in merits(driver)


def test_a_tooltip_has_room_for_the_users_labels(show):
    batches = WINE.assign_coords(batch=("sample", [f"lot {row % 2}" for row in range(178)]))
    model = wb.plsda(batches, "cultivar", 2)
    driver = show(wb.panels.predictions(model))
    driver.hover(model["scores_cv"][18])
    assert driver.scatter().get_by_text("lot 0").is_visible()


def test_the_confusion_matrix_selects_and_the_coomans_plot_follows_its_classes(show, classes):
    driver = show(wb.panels.predictions(classes))
    cells = driver.root.locator(".wb-confusion td").all_inner_texts()
    assert [int(cell or 0) for cell in cells] == classes["confusion"].values.ravel().tolist()
    assert driver.root.locator(".wb-confusion tbody th").first.inner_text() == "<b>a</b>"
    driver.root.get_by_role("button", name="b, predicted as none of these").press("Enter")
    rejected = (classes["kind"] == "b") & (classes["predicted_cv"] == "none of these")
    assert driver.get("selection") == np.flatnonzero(rejected).tolist()
    driver.choose("y", "c")
    driver.click(np.log10(classes["class_distance_cv"].values[150, [0, 2]]))
    assert driver.get("selection") == [150] and driver.get("classes") == [0, 2]


def test_new_samples_alone_are_shown_by_sample(show, model):
    driver = show(wb.panels.predictions(wb.predict(model, (NEW.drop_vars("glucose")))))
    assert driver.scatter().get_attribute("aria-label").startswith("Predictions.")
    assert not driver.root.get_by_label("Components", exact=True).count()


def test_the_selection_links_and_the_code_opens_the_same_view(model):
    panel, scores = wb.panels.predictions(model, target="twice"), wb.panels.scores(model)
    traitlets.link((panel, "selection"), (scores, "selection"))
    panel.selection, panel.n_components = ["std03"], 2
    assert scores.selected["sample"].values.tolist() == ["std03"]
    assert eval(panel.code("model")).settings == panel.settings
    assert panel.figure().axes[0].get_xlabel().startswith("Measured twice")


def test_a_report_holds_the_panel_and_the_steps(model, tmp_path):
    for shown in model, wb.panels.predictions(model, NEW):
        text = wb.report(shown, tmp_path / "r.html").read_text("utf-8")
        assert 'data-panel="predictions"' in text and "wb.pls(" in text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "salt"}, 'target must be one of "glucose", "twice"'),
        ({"n_components": 99}, "n_components must be one of 1, 2"),
        ({"second": "classes"}, 'second must be one of "residuals"'),
    ],
)
def test_bad_settings_are_named(model, settings, message):
    with pytest.raises(ValueError, match=message):
        wb.panels.predictions(model, **settings)


def test_a_model_cut_to_some_classes_is_refused():
    with pytest.raises(ValueError, match="classes were cut"):
        wb.panels.predictions(wb.plsda(WINE, "cultivar", 2, folds=3).isel(category=[0, 1]))
