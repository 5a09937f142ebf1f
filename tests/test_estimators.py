import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from tables import assert_close, measured

import workbench as wb
from workbench.estimators import JADE, MLPCA, ProjectionPursuit

DS = wb.simulate.triangle(n_samples=60, n_features=8, errors="cell")
VALUES, SD = DS["value"].values, DS["value_sd"].values


@pytest.mark.parametrize("estimator", [MLPCA, ProjectionPursuit, JADE])
def test_scikit_learn_accepts_it(estimator):
    check_estimator(estimator(), on_skip=None)


@pytest.mark.parametrize(
    ("estimator", "function"),
    [(MLPCA, wb.mlpca), (ProjectionPursuit, wb.projection_pursuit), (JADE, wb.ica)],
)
def test_it_gives_the_scores_of_its_function(estimator, function):
    ds = measured("none", 40, 15)
    values = ds["value"].values
    assert_close(estimator(2).fit(values).transform(values[:5]), function(ds, 2)["scores"][:5])


def test_sd_is_routed_through_cross_validation():
    target, model = DS["true_scores"].values[:, 0], make_pipeline(MLPCA(), LinearRegression())
    with sklearn.config_context(enable_metadata_routing=True):
        scores = make_pipeline(MLPCA()).fit_transform(VALUES, sd=SD)
        folds = sklearn.model_selection.KFold(3, shuffle=True, random_state=0)
        weighted = cross_val_score(model, VALUES, target, cv=folds, params={"sd": SD})
    assert_close(scores, wb.mlpca(DS, 2)["scores"])
    assert weighted.mean() > 0.8 > cross_val_score(model, VALUES, target, cv=folds).mean()


def test_new_samples_need_an_sd_unless_all_share_one():
    with pytest.raises(ValueError, match="Pass sd="):
        MLPCA().fit(VALUES, sd=SD).transform(VALUES)
    model = MLPCA(intercept="column").fit(VALUES, sd=SD[0])
    assert_close(model.inverse_transform(model.transform(VALUES)), model.result_["value"])


def test_a_frame_of_sd_is_matched_by_column_name():
    values, sd = (pd.DataFrame(a, np.arange(60)[::-1], list("abcdefgh")) for a in (VALUES, SD))
    model = MLPCA().set_output(transform="pandas")
    scores = model.fit_transform(values, sd=sd.iloc[:, ::-1])
    assert list(scores) == ["mlpca0", "mlpca1"]
    assert_close(scores, wb.mlpca(DS, 2)["scores"])
