"""Cross-validated classification from ICA proportions, beside PCA and PLS."""

from functools import partial

import numpy as np
import xarray as xr

from workbench.data.checks import one_of, whole_number
from workbench.data.history.chain import Chain, Fold
from workbench.data.history.runner import complete
from workbench.data.history.step import Diagnostic, LinearView
from workbench.data.layout import to_table
from workbench.data.table import Table
from workbench.kernels.ica import sources
from workbench.kernels.principal import centred, principal_axes
from workbench.steps.decomposition.ica import METHODS, check_rank, check_size, checked_seed
from workbench.steps.supervised.class_models import PLSDA
from workbench.steps.supervised.targets import Reference, refuse_concentration
from workbench.steps.validation.specimens import class_codes, deal_folds

CLASSIFIERS = ("ICA + LDA", "PCA + LDA", "PLS-DA")
DEFAULT_MOST = 10
# Unweighted, so that all three classifiers see the same values.
PLS = PLSDA(by="", n_components="auto", weighted=False, folds=10, together=None, seed=0)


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

    See Also
    --------
    plsda : The same PLS-DA, as a model that can predict.
    cross_validate, oriented_ica

    Examples
    --------
    >>> import workbench as wb
    >>> wine = wb.scale(wb.examples.load("wine"))
    >>> found = wb.compare_classifiers(wine, "cultivar", 3)
    >>> bool(found["accuracy"].max() > 0.9)
    True
    """
    one_of("method", method, METHODS)
    most = DEFAULT_MOST if n_components is None else whole_number("n_components", n_components)
    whole = to_table(ds)
    table = complete(whole, "compare_classifiers")
    check_size(table, most, method)
    if isinstance(groups, str):
        refuse_concentration(table, groups)
    codes, classes = class_codes(table, groups)
    chain, rows = (
        Chain.of(whole).without(Diagnostic | LinearView),
        whole.samples.get_indexer(table.samples),
    )
    count = min(whole_number("folds", folds, least=2), max(2, np.bincount(codes).min()))
    held_out, fold = deal_folds(
        chain, whole, count, by=together, classes=groups, seed=checked_seed(seed)
    )
    known = np.full(len(fold), -1)
    known[rows] = codes
    answers = chain.cross_validate(
        held_out, partial(_held_out_classes, known, most, method), seed=seed
    )
    possible = min(answer.shape[1] for _, answer in answers)
    check_rank(table, n_components or 1, possible)
    guesses = np.empty((len(CLASSIFIERS), possible, len(fold)), int)
    for places, answer in answers:
        guesses[..., places] = answer[:, :possible]
    guesses = guesses[..., rows]
    sizes, right, dims = np.bincount(codes), guesses == codes, ("classifier", "n_components")
    return xr.Dataset(
        {
            "accuracy": (dims, right.mean(axis=2)),
            "balanced_accuracy": (dims, right @ (1 / sizes[codes]) / len(sizes)),
            "chance": sizes.max() / len(codes),
            "predicted": ((*dims, "sample"), np.array(classes.tolist())[guesses]),
            "fold": ("sample", fold[rows]),
        },
        {
            "classifier": list(CLASSIFIERS),
            "n_components": np.arange(1, possible + 1),
            "sample": table.labels.variables["sample"],
        },
    )


def _held_out_classes(
    codes: np.ndarray, most: int, method: str, fold: Fold, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a fold's rows, and their classes (classifier, count, row) for each possible count."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import

    training, testing = fold.fitted, fold.held_out
    columns = np.isfinite(training.values).any(axis=0)
    rows = np.isfinite(training.values[:, columns]).all(axis=1)
    known, labels = training.values[rows][:, columns], codes[fold.fitted_rows][rows]
    deviations, mean, rounding = centred(known)
    new = np.nan_to_num(testing.values[:, columns] - mean)  # an undetermined sample is a guess
    space = sources.signal_space(known, most)
    singular, axes = principal_axes(deviations, most, noise=rounding)
    present = np.unique(labels)
    most = min(len(space.singular), len(singular), len(known) - len(present))
    guesses = np.empty((len(CLASSIFIERS), most, len(new)), int)
    if not most:
        return fold.held_out_rows, guesses
    members = 1.0 * (labels[:, None] == present)
    kept = np.flatnonzero(rows), np.flatnonzero(columns)
    model = PLS.learn(training.take(*kept), Reference(members, present, 0 * members), most, None)
    choices = PLS.answers(model.models[0], Table(new + mean, None, testing.labels))["choice"]
    guesses[2] = present[choices.take(range(most), axis=0, mode="clip")]
    deviations, new = deviations / singular[0], new / singular[0]
    for count in range(1, most + 1):
        signals = sources.unmix(space, count, method=method, seed=int(rng.integers(2**32))).sources
        for row, projection in enumerate((signals, axes[:, :count])):
            discriminant = LinearDiscriminantAnalysis().fit(deviations @ projection, labels)
            guesses[row, count - 1] = discriminant.predict(new @ projection)
    return fold.held_out_rows, guesses
