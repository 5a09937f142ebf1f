"""The explorer's first view with and without errors, on every labelled table that we have."""

import warnings

import numpy as np
from real_tables import real_tables

import workbench as wb
from workbench.app.explorer.pipeline import Pipeline


def first_view(ds):
    pipeline = Pipeline(ds)
    return pipeline.follow(pipeline.first_recipe()[0]).view


def tables():
    yield from real_tables()
    rng, kind = np.random.default_rng(0), np.arange(60) % 2
    levels = np.outer(1 + kind, rng.uniform(1, 3, 10)) * rng.lognormal(0, 0.05, (60, 10))
    yield "levels", wb.dataset(levels, kind=kind), "kind"
    yield "triangle", wb.simulate.triangle(), "group"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Nearest-neighbour accuracy with no errors; with its own, or else 5% proportional ones")
    for name, ds, label in tables():
        if label is None:
            continue
        bare = wb.dataset(ds["value"].values, features=ds["feature"].values)
        stated = ds if "value_sd" in ds else wb.with_errors(bare, proportional=0.05)
        views = [first_view(each) for each in (bare, stated)]
        found = [wb.metrics.neighbour_accuracy(v["scores"].values, ds[label].values) for v in views]
        print(f"{name:13} {found[0]:.2f} {found[1]:.2f}  {views[1].attrs['steps']}", flush=True)
        if name == "gastric":
            print("  explained:", views[0]["explained"].values.round(3))
    air = wb.examples.load("st_louis")
    readme = wb.pca(wb.normalize(wb.mlpca(wb.scale(air, "error"), 7)), weighted=True)
    for name, view in ("first view", first_view(air)), ("README", readme):
        loadings = np.abs(view["loadings"]).max("component").to_series()[:8].round(2).to_dict()
        print(
            f"St Louis, {name}: {int((wb.transparency(view) > 0.98).sum())} invisible; {loadings}"
        )
