import numpy as np
import pytest
from calibration_studies import shuffled
from tables import assert_close

import workbench as wb


@pytest.fixture(scope="module")
def model():
    return wb.pls(wb.examples.load("glucose"), "glucose")


def points(figure):
    return np.sort(figure.axes[0].collections[-1].get_offsets().data, axis=0)


def test_the_figures_show_the_held_out_numbers(model):
    measured, held_out = model["measured"].values, model["predicted_cv"].values
    figure = wb.plot.predicted(model)
    assert_close(points(figure), np.sort(np.c_[measured, held_out], axis=0))
    bars = np.array(figure.axes[0].collections[0].get_segments())[..., 1]
    assert_close(bars, np.c_[model["predicted_cv_low"], model["predicted_cv_high"]])
    assert figure.axes[0].get_ylabel() == "Predicted glucose (g/L)"
    residuals = points(wb.plot.prediction_residuals(model))[:, 1]
    assert_close(residuals, np.sort((held_out - measured)[:, 0]))
    curve = wb.plot.validation_curve(model).axes[0].lines[0].get_ydata()
    assert_close(curve, model["rmsecv_curve"][:, 0])
    for axes, name in zip(wb.plot.coefficients(model).axes, ("coefficients", "vip"), strict=True):
        assert_close(axes.lines[1].get_ydata(), model[name].values.ravel())


def test_plsda_of_noise_is_shown_held_out():
    model = wb.plsda(shuffled(0), "kind", 2)
    figure = wb.plot.scores(model)
    assert figure.axes[0].get_xlabel() == "LV 1, held out"
    assert_close(points(figure), np.sort(model["scores_cv"].values, axis=0))
    assert_close(wb.panels.scores(model).data["view"]["scores"], model["scores_cv"])
    assert_close(wb.flip(model, 1)["scores_cv"], model["scores_cv"] * [-1, 1])
    numbers = [int(text.get_text()) for text in wb.plot.confusion(model).axes[0].texts]
    assert numbers == model["confusion"].values.ravel().tolist()


def test_the_coomans_plot_shows_new_samples_too():
    wine = wb.examples.load("wine")
    model, new = wb.simca(wine.isel(sample=slice(130)), "cultivar", 2), wine.isel(sample=[170, 171])
    distances = np.r_[model["class_distance_cv"], wb.predict(model, new)["class_distance"]]
    assert_close(points(wb.plot.coomans(model, new)), np.sort(np.log10(distances), axis=0))


def test_a_figure_of_the_wrong_result_says_what_it_needs(model):
    for plot, message in (wb.plot.coomans, "simca"), (wb.plot.confusion, "plsda"):
        with pytest.raises(ValueError, match=message):
            plot(model)
    with pytest.raises(ValueError, match=r"wb\.pls"):
        wb.plot.predicted(wb.pca(model))
