"""Held-out checks of calibrations and class models. Shared by the tests and a benchmark."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import workbench as wb
from workbench.data.history import registry
from workbench.extending import Diagonal, Transform, run

METALS = ["Cr", "Ni", "Co"]
STATED = ("by cell", "by sample", "skewed")  # the noises whose sd the model is told
NOISES = ("unknown", *STATED, "reference", "wide", "no signal")


@dataclass(frozen=True)
class BestFeatures(Transform):
    """Keep the ten features that follow a label best, and set the others to 0."""

    call = "best_features"
    by: str

    def fit(self, table):
        label = table.label(self.by).values
        aim = label if label.dtype.kind == "f" else label == min(label)
        strength = np.abs((aim - aim.mean()) @ table.values)
        return {"kept": 1.0 * (strength >= np.sort(strength)[-10])}

    def transform(self, table, state):
        return table.values * state["kept"], [Diagonal(state["kept"][None])]


LISTING = {"best_features": registry._STEPS.pop("best_features")}  # or every menu would offer it


def best_features(ds, by):
    """Needs ``LISTING`` in the registry."""
    return run(BestFeatures(by), ds)


def shuffled(seed, specimens=30, replicates=3, features=200):
    """Replicates of specimens whose target ``y`` and class ``kind`` were drawn at random."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(specimens, features)).repeat(replicates, 0)
    labels = {
        "samples": [f"p{i}" for i in range(specimens)],
        "y": rng.normal(size=specimens),
        "kind": rng.permutation(np.resize(["ill", "well"], specimens)),
    }
    labels = {name: np.repeat(each, replicates) for name, each in labels.items()}
    return wb.dataset(values + 0.1 * rng.normal(size=values.shape), **labels)


def mixtures(seed, noise, samples=40, new=200):
    """Return a calibration set and new samples: three components, of which ``y`` is the first."""
    rng, count = np.random.default_rng(seed), samples + new
    features = 600 if noise == "wide" else 30
    amounts = rng.uniform(0.5, 2, (count, 3))
    amounts = rng.lognormal(0, 0.7, (count, 3)) if noise == "skewed" else amounts
    signal = amounts @ rng.uniform(0, 1, (3, features))
    sd = {
        "by cell": 0.03 * rng.lognormal(0, 1, signal.shape),
        "by sample": 0.05 * rng.lognormal(0, 0.8, (count, 1)),
        "skewed": 0.05 * signal,
        "wide": 0.5,
    }.get(noise, 0.05) + 0 * signal
    y_sd = rng.lognormal(-2.5, 0.5, count) * (noise == "reference")
    y = rng.normal(size=count) if noise == "no signal" else rng.normal(amounts[:, 0], y_sd)
    stated = {"sd": sd} if noise in STATED else {}
    ds = wb.dataset(rng.normal(signal, sd), y=y, y_sd=y_sd, **stated)
    return ds.isel(sample=slice(samples)), ds.isel(sample=slice(samples, None))


def covered(predictions, known):
    """Return whether each interval (sample, target) holds the known value."""
    known = np.reshape(np.asarray(known), predictions["predicted"].shape)
    low, high = predictions["predicted_low"].values, predictions["predicted_high"].values
    return (low <= known) & (known <= high)


def simulated_coverage(method, noise, sets, samples=40, n_components="auto"):
    """Return the share of new samples that the intervals cover, and that are flagged as unlike."""
    shares = []
    for seed in range(sets):
        old, new = mixtures(seed, noise, samples)
        model = method(old, "y", n_components, y_sd="y_sd" if noise == "reference" else None)
        found = wb.predict(model, new)
        shares.append([covered(found, new["y"]).mean(), found["unlike"].mean()])
    return np.mean(shares, axis=0)


def outside(fit, ds, groups, folds=5, seed=0):
    """Yield the predictions for each fold of ``groups``, by a model that was made without it."""
    codes = pd.factorize(np.asarray(groups))[0]
    fold = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % folds
    for number in range(folds):
        yield wb.predict(fit(ds.isel(sample=fold != number)), ds.isel(sample=fold == number))


def members_accepted(ds, by, prepare, folds=5, seed=0):
    """Return the share of held-out samples that SIMCA's model of their own class accepts."""
    parts = outside(lambda old: wb.simca(prepare(old), by), ds, ds["sample"], folds, seed)
    return np.concatenate([p["accepted"].sel(category=p[by]).values for p in parts]).mean()


def metals(folder, *, sd=False):
    """The metal ions, in mM."""
    files = [folder / f"reference/metals_uvvis{end}.csv" for end in ("", "_sd")]
    ds = wb.read(files[0], sd=files[1] if sd else None)
    return ds.assign_coords({name: 1000 * ds[name] for name in METALS})


def corn(folder):
    return wb.read(folder / "reference/corn_nir_3instruments.csv")
