"""Cross-validated classification from ICA proportions, beside PCA and PLS."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from workbench.data.checks import one_of, quoted, whole_number
from workbench.data.history.record import Entry
from workbench.data.history.step import complete_table
from workbench.data.repeats import repeat
from workbench.data.table import Table
from workbench.kernels.ica import sources
from workbench.kernels.principal import centred, principal_axes
from workbench.steps.decomposition.ica import METHODS, check_rank, check_size, checked_seed
from workbench.steps.validation.replay import follow
from workbench.steps.validation.specimens import group_codes, specimens
from workbench.steps.validation.unfitted import unfitted

CLASSIFIERS = ("ICA + LDA", "PCA + LDA", "PLS-DA")
DEFAULT_MOST = 10


def compare_classifiers(
    ds: xr.Dataset,
    groups: str,
    n_components: int | None = None,
    *,
    folds: int = 5,
    together: str | None = None,
    method: str = "jade",
    seed: int = 0,
) -> xr.Dataset:
    """Cross-validate a discriminant on ICA proportions against LDA on PCA scores and PLS-DA.

    Each decomposition is refitted inside each fold, and so are the steps on the dataset's record,
    such as ``scale`` and ``mlpca``: no held-out sample helps to classify itself.

    Parameters
    ----------
    ds
        Any dataset that ``ica`` takes.
    groups
        The name of the label that holds each sample's class.
    n_components
        Try 1 up to this many components; by default 10, or as many as the folds allow.
    folds
        The number of stratified folds, or the size of the smallest class if that is less.
    together
        A label whose equal values must share a fold, as replicates of one specimen must. By
        default the one given to ``errors_from_replicates``, or else samples that had one name.
    method, seed
        As for ``ica``; the seed also fixes the folds.

    Returns
    -------
    xarray.Dataset
        ``accuracy`` and ``balanced_accuracy`` (classifier, n_components), ``chance`` (the share of
        the largest class), and each sample's ``fold`` and ``predicted`` class.
    """
    one_of("method", method, METHODS)
    most = DEFAULT_MOST if n_components is None else whole_number("n_components", n_components)
    table = complete_table(ds, "compare_classifiers")
    check_size(table, most, method)
    codes, classes = group_codes(table, groups)
    units = specimens(table, codes, together)
    fold = _deal(codes, classes, units, whole_number("folds", folds, least=2), checked_seed(seed))
    task = partial(_held_out_classes, *unfitted(table, "compare_classifiers"), codes, most, method)
    held_out = [fold == number for number in np.unique(fold)]
    answers = repeat(task, held_out, seed=seed, label="Cross-validating")
    possible = min(answer.shape[1] for answer in answers)
    check_rank(table, n_components or 1, possible)
    guesses = np.empty((len(CLASSIFIERS), possible, len(codes)), int)
    for rows, answer in zip(held_out, answers, strict=True):
        guesses[..., rows] = answer[:, :possible]
    sizes, right, dims = np.bincount(codes), guesses == codes, ("classifier", "n_components")
    return xr.Dataset(
        {
            "accuracy": (dims, right.mean(axis=2)),
            "balanced_accuracy": (dims, right @ (1 / sizes[codes]) / len(sizes)),
            "chance": sizes.max() / len(codes),
            "predicted": ((*dims, "sample"), np.array(classes.tolist())[guesses]),
            "fold": ("sample", fold + 1),
        },
        {
            "classifier": list(CLASSIFIERS),
            "n_components": np.arange(1, possible + 1),
            "sample": table.labels.variables["sample"],
        },
    )


def _deal(
    codes: np.ndarray, classes: np.ndarray, units: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    """Return each sample's fold."""
    sizes = pd.Series(units).groupby(codes).nunique().to_numpy()
    if sizes.min() < 2:
        raise ValueError(
            f"The class {quoted(classes[sizes < 2])} has only one independent sample, which cannot "
            "be both learnt from and held out. Leave it out, or merge it with another."
        )
    parts = min(folds, int(sizes.min()))
    if len(np.unique(units)) == len(codes):
        splits = StratifiedKFold(parts, shuffle=True, random_state=seed).split(codes, codes)
    else:
        dealer = StratifiedGroupKFold(parts, shuffle=True, random_state=seed)
        splits = dealer.split(codes, codes, units)
    fold = np.empty(len(codes), int)
    for number, (_, rows) in enumerate(splits):
        fold[rows] = number
    return fold


def _held_out_classes(
    table: Table,
    chain: list[Entry],
    codes: np.ndarray,
    most: int,
    method: str,
    held_out: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the classes (classifier, count, held-out sample), for as many counts as possible."""
    training, testing = (table.take(np.flatnonzero(rows)) for rows in (~held_out, held_out))
    for entry in chain:
        training = follow(entry, training, afresh=True)
        testing = follow(training.record.entries[-1], testing)
    columns = np.isfinite(training.values).any(axis=0)
    rows = np.isfinite(training.values[:, columns]).all(axis=1)
    known, labels = training.values[rows][:, columns], codes[~held_out][rows]
    deviations, mean, rounding = centred(known)
    new = np.nan_to_num(testing.values[:, columns] - mean)  # an undetermined sample is a guess
    space = sources.signal_space(known, most)
    singular, axes = principal_axes(deviations, most, noise=rounding)
    present = np.unique(labels)
    most = min(len(space.singular), len(singular), len(known) - len(present))
    guesses = np.empty((len(CLASSIFIERS), most, len(new)), int)
    if not most:
        return guesses
    deviations, new = deviations / singular[0], new / singular[0]
    members = labels[:, None] == present
    pls = PLSRegression(most, scale=False, max_iter=5000).fit(deviations, members)
    for count in range(1, most + 1):
        signals = sources.unmix(space, count, method=method, seed=int(rng.integers(2**32))).sources
        for row, projection in enumerate((signals, axes[:, :count])):
            discriminant = LinearDiscriminantAnalysis().fit(deviations @ projection, labels)
            guesses[row, count - 1] = discriminant.predict(new @ projection)
        fitted = new @ pls.x_rotations_[:, :count] @ pls.y_loadings_[:, :count].T
        guesses[2, count - 1] = present[np.argmax(fitted + members.mean(axis=0), axis=1)]
    return guesses
