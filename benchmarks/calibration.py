"""Calibrations and class models: speed, agreement with scikit-learn, error, coverage and chance.

Name the parts to run, or none for all. The metals and the corn need WORKBENCH_TEST_DATA.
"""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from timing import timed

import workbench as wb
from workbench.data import repeats
from workbench.data.history import registry

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import calibration_studies as studies

SETS = 40


def spectra(samples, features):
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=(samples, 25)) * 0.8 ** np.arange(25)
    values = amounts @ rng.normal(size=(25, features)) + 0.1 * rng.normal(size=(samples, features))
    return values, amounts[:, :8].sum(axis=1) + 0.05 * rng.normal(size=samples)


def speed():
    """Ours also tests its choice in nested folds, which the grid search does not."""
    for shape in (60, 400), (2000, 1000):
        values, y = spectra(*shape)
        ds, runs = wb.dataset(values, y=y), 5 if shape[0] < 100 else 1
        search = GridSearchCV(
            PLSRegression(scale=False),
            {"n_components": range(1, 21)},
            cv=KFold(10, shuffle=True, random_state=0),
            scoring="neg_mean_squared_error",
        )
        ours, model = timed(partial(wb.pls, ds, "y"), runs + 1)
        theirs, _ = timed(partial(search.fit, values, y), runs)
        print(
            f"{shape}: {ours:.3f} s against {theirs:.2f} s, {theirs / ours:.1f} times; RMSECV "
            f"{model['rmsecv_curve'].min():.4f} against {np.sqrt(-search.best_score_):.4f}"
        )


def agreement():
    values, y = spectra(80, 400)
    ds, worst = wb.dataset(values, y=y, z=np.roll(y, 1) + values[:, 0]), {}
    for count in 1, 5, 10, 20:
        for names in ["y"], ["y", "z"]:
            known = np.column_stack([ds[name] for name in names])
            peers = {
                wb.pls: PLSRegression(count, scale=False, tol=1e-28, max_iter=100_000),
                wb.pcr: make_pipeline(PCA(count, svd_solver="full"), LinearRegression()),
            }
            for method, peer in peers.items():
                theirs = peer.fit(values[:60], known[:60]).predict(values[60:]).reshape(20, -1)
                model = method(ds.isel(sample=slice(60)), names, count)
                ours = wb.predict(model, ds.isel(sample=slice(60, None)))["predicted"].values
                key = method.__name__, len(names)
                worst[key] = max(worst.get(key, 0), np.abs(ours - theirs).max())
    print({key: f"{gap:.1e}" for key, gap in worst.items()})


def published():
    """RMSECV as reported, and the coverage of specimens that the whole call never saw."""
    folder = Path(os.environ["WORKBENCH_TEST_DATA"])
    corn, names = studies.corn(folder), studies.METALS
    from_replicates = wb.errors_from_replicates
    cases = {
        "metals, replicates": (studies.metals(folder), names, "mixture", from_replicates),
        "metals, sd file": (studies.metals(folder, sd=True), names, "mixture", None),
        "corn": (corn, ["oil"], "name", None),
        "corn, replicates": (corn, ["oil"], "name", from_replicates),
    }
    for title, (ds, y, by, errors) in cases.items():
        for method in wb.pls, wb.pcr:

            def fit(old, method=method, y=y, by=by, errors=errors, seed=0):
                return method(errors(old, by) if errors else old, y, seed=seed)

            seconds, model = timed(partial(fit, ds), 1)
            dealings = [fit(ds, seed=seed)["rmsecv"].values for seed in range(1, 5)]
            parts = list(studies.outside(fit, ds, ds[by]))
            hits = [studies.covered(p, np.column_stack([p[name] for name in y])) for p in parts]
            print(
                f"{title}, {method.__name__}: {int(model['n_components'])} components, RMSECV "
                f"{model['rmsecv'].values.round(3)} (at most {np.max(dealings, 0).round(3)} with "
                f"other seeds), covered {np.vstack(hits).mean(0).round(3)}, "
                f"unlike {np.hstack([p['unlike'] for p in parts]).mean():.3f}, {seconds:.2f} s"
            )


def coverage():
    """200 new samples for each calibration set. MLPCR, being slower, gets a quarter of the sets."""
    for noise in studies.NOISES:
        found = {
            "pls, 15": studies.simulated_coverage(wb.pls, noise, SETS, 15),
            "pls, 40": studies.simulated_coverage(wb.pls, noise, SETS),
            "pcr, 40": studies.simulated_coverage(
                wb.pcr, noise, SETS // 4 if noise in studies.STATED else SETS
            ),
        }
        print(f"{noise:10}", *(f"{k}: {v[0]:.1%} ({v[1]:.1%} unlike)" for k, v in found.items()))


def simca():
    """The share of held-out members that their class accepts, over five dealings into 5 folds."""
    cases = [("coffee", "origin"), ("olive_oil", "region"), ("olive_oil", "area")]
    for name, by in [*cases, ("wine", "cultivar")]:
        ds = wb.examples.load(name)
        for title, prepare in ("raw", lambda ds: ds), ("scaled", wb.scale):
            shares = [studies.members_accepted(ds, by, prepare, seed=seed) for seed in range(5)]
            print(f"{name}, {by}, {title}: {np.mean(shares):.1%}")


def chance():
    """Targets and classes drawn at random for 30 specimens × 3 replicates × 200 features."""
    registry._STEPS.update(studies.LISTING)
    found = {}
    for seed in range(SETS):
        ds = studies.shuffled(seed)
        by_class, by_target = (studies.best_features(ds, name) for name in ("kind", "y"))
        oriented = wb.oriented_ica(ds, 2, "kind", permutations=1)
        figures = {
            "pls R²": wb.pls(ds, "y")["r2"],
            "pcr R²": wb.pcr(ds, "y")["r2"],
            "pls R², features selected": wb.pls(by_target, "y")["r2"],
            "plsda accuracy": wb.plsda(ds, "kind")["accuracy"],
            "plsda accuracy, features selected": wb.plsda(by_class, "kind")["accuracy"],
            "plsda accuracy, after oriented_ica": wb.plsda(oriented, "kind")["accuracy"],
            "simca accuracy, features selected": wb.simca(by_class, "kind")["accuracy"],
        }
        for name, figure in figures.items():
            found.setdefault(name, []).append(figure.item())
    for name, each in found.items():
        print(f"{name}: {np.mean(each):.3f} ± {np.std(each) / np.sqrt(SETS):.3f}")


if __name__ == "__main__":
    repeats.QUIET_SECONDS = np.inf
    for part in speed, agreement, published, coverage, simca, chance:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            print(f"\n{part.__name__}")
            part()
