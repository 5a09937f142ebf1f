"""What each kind of result found: a verdict in plain words, and its key table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.components import component_names
from workbench.data.history.chain import Chain
from workbench.data.labels import sample_names
from workbench.data.table import Table
from workbench.kernels.clusters.grouping import STABLE
from workbench.steps.clusters.verdict import SIGNIFICANT
from workbench.views.phrases import counted, in_words, listed
from workbench.views.ranking import feature_names, top_features
from workbench.views.resolution import has_species, is_resolution

COMPONENTS, RANKING = "Components", "Top features"
TOP_FEATURES = 10
MOST_NAMED = 3  # in a sentence or a cell
CLEAR_EFFECT = 0.5  # a sample of one group then exceeds one of the other three times in four
FAIR_MISFIT = (0.5, 1.5)  # χ² over its degrees of freedom


@dataclass(frozen=True, eq=False)
class Finding:
    """A ``table``, the ``verdict`` that follows from it, and a ``key`` to its columns."""

    title: str
    table: pd.DataFrame
    verdict: str = ""
    key: str = ""


def findings(result: xr.Dataset, table: Table) -> list[Finding]:
    """Return what a result found, the main thing first."""
    kinds = (_clusters, _calibration, _classes, _confusion, _answers, _ranking, _components)
    found = (kind(result, table) for kind in (*kinds, _outlying_cells))
    return [finding for finding in found if finding]


def _along(table: Table, dim: str, titles: dict[str, str]) -> dict[str, Any]:
    """Return those of the named results that lie along a dimension, by their titles."""
    along = {name for name, found in table.results.items() if found.dims == (dim,)}
    return {title: table.results[name].values for name, title in titles.items() if name in along}


def _clusters(result: xr.Dataset, table: Table) -> Finding | None:
    titles = {"stability": "Stability", "cluster_stability": "Stability", "overlap": "Overlap"}
    if "verdict" not in table.results or not (columns := _along(table, "category", titles)):
        return None
    names, members = result["category"].values, result.get("cluster", result.get("predicted"))
    if members is not None:
        columns = {"Samples": (members.values == names[:, None]).sum(axis=1)} | columns
    if "Overlap" in columns:  # far below the limit for "separate", its digits mean nothing
        columns["Overlap"] = columns["Overlap"].round(4)
    verdict = result["verdict"].item()
    return Finding(
        "Clusters",
        pd.DataFrame(columns, [f"Cluster {name}" for name in names]),
        f"The analysis finds {verdict[0].lower()}{verdict[1:]}",
        "Stability is how well a cluster is found again when samples are left out: 1 is best, and "
        f"below {STABLE} it is not to be trusted. Overlap is its share that may belong elsewhere.",
    )


def _ranking(result: xr.Dataset, table: Table) -> Finding | None:
    titles = {"effect": "Effect", "stability": "Stability", "highest_in": "Highest in"}
    columns = _along(table, "feature", titles | {"fold_change": "Fold change"})
    if "Effect" not in columns:
        return None
    frame = pd.DataFrame(columns, feature_names(result)).iloc[top_features(result, TOP_FEATURES)]
    by = result["effect"].attrs["by"]
    groups = {"cluster": "the clusters", "selected": "the chosen samples and the others"}
    between = groups.get(by, f"the groups of “{by}”")
    clear = frame.index[frame["Effect"] >= CLEAR_EFFECT][:MOST_NAMED].tolist()
    verdict = f"The largest difference between {between} is in {listed(clear)}."
    return Finding(
        RANKING,
        frame,
        verdict if clear else f"No feature differs much between {between}.",
        "The effect is 0 if the groups are alike, and 1 if their values do not overlap. Stability "
        "is how often a feature stays near the top in resamples: do not trust a low one. The fold "
        "change is the highest group's median over that of the other samples.",
    )


def _targets(result: xr.Dataset) -> list[str]:
    pairs = zip(result["target"].values, result["target_units"].values, strict=True)
    return [f"{name} ({units})" if units else str(name) for name, units in pairs]


def _calibration(result: xr.Dataset, table: Table) -> Finding | None:
    titles = {"rmsecv": "RMSECV", "r2": "R²", "bias": "Bias", "rmsec": "RMSEC"}
    if not {"RMSECV", "R²"} <= set(columns := _along(table, "target", titles)):
        return None
    each = (result["target"].values, result["target_units"].values, columns["RMSECV"])
    errors = [
        f"{in_words(error, 3)} {units}".strip()
        + f" for {name} "
        + (f"(R² {r2:.3f})" if r2 > 0 else "(no better than guessing the mean)")
        for name, units, error, r2 in zip(*each, columns["R²"], strict=True)
    ]
    return Finding(
        "Errors of prediction",
        pd.DataFrame(columns, _targets(result)),
        f"The typical error for a held-out sample (RMSECV) is {listed(errors, MOST_NAMED)}.",
        "RMSECV, R² and the bias are for samples that were held out of the fit. RMSEC is the error "
        "for the fitted samples, which is too hopeful.",
    )


def _classes(result: xr.Dataset, table: Table) -> Finding | None:
    titles = {"sensitivity": "Sensitivity (%)", "specificity": "Specificity (%)"}
    columns = _along(table, "category", titles)
    if not columns or not {"accuracy", "chance"} <= set(table.results):
        return None
    return Finding(
        "Classes, held out",
        100 * pd.DataFrame(columns, result["category"].values).rename_axis(columns="Class"),
        f"The model puts {float(result['accuracy']):.0%} of held-out samples in the right class; "
        f"always guessing the largest class would give {float(result['chance']):.0%}.",
        "Sensitivity is the share of a class's own samples that it accepts. Specificity is the "
        "share of the other samples that it rejects.",
    )


def _confusion(result: xr.Dataset, table: Table) -> Finding | None:
    if "confusion" not in table.results or result["confusion"].ndim != 2:
        return None
    counts = result["confusion"].transpose("category", "assigned")
    columns = [f"Predicted {name}" for name in counts["assigned"].values]
    return Finding(
        "Confusion matrix, held out",
        pd.DataFrame(
            counts.values, counts["category"].values, pd.Index(columns, name="True class")
        ),
        key="Each row counts the samples of one class, by the answer that they got while "
        "they were held out of the fit.",
    )


def _answers(result: xr.Dataset, table: Table) -> Finding | None:
    """List what a model predicts for new samples."""
    if not {"predicted", "unlike"} <= set(table.results) or "fold" in table.results:
        return None
    ends = {"predicted": "{}", "predicted_low": "{}, from", "predicted_high": "{}, to"}
    columns = _along(table, "sample", {"predicted": "Predicted"}) or {
        title.format(target): result[name].isel(target=at).values
        for at, target in enumerate(_targets(result))
        for name, title in ends.items()
    }
    unlike = result["unlike"].values == 1
    return Finding(
        "Predictions",
        pd.DataFrame(columns | {"Unlike the calibration set": unlike}, sample_names(table.labels)),
        f"Do not trust the answers for {counted(unlike.sum(), 'sample')} that the model finds "
        "unlike those it was made from."
        if unlike.any()
        else "Every sample is like those that the model was made from.",
        "From and to are the ends of the 95% interval." * ("target" in result.dims),
    )


def _components(result: xr.Dataset, table: Table) -> Finding | None:
    if "scores" not in result or set(result["scores"].dims) != {"sample", "component"}:
        return None
    columns, keys = {}, []
    for shares in _along(table, "component", {"explained": ""}).values():
        columns = {"Explained (%)": 100 * shares, "Cumulative (%)": 100 * shares.cumsum()}
        keys.append("Explained is a component's share of the variation in the data.")
    if is_resolution(result):
        columns |= _resolved(result)
        keys.append("Signal is a component's share of the sum of all the fitted values.")
    columns["Score sd"] = result["scores"].std("sample", ddof=1).values
    keys.append("Score sd is the spread of the samples along it.")
    if "scores_cov" in result:
        cov = table.score_covariances()
        columns["Median error"] = np.sqrt(np.nanmedian(np.einsum("iaa->ia", cov), axis=0))
        keys.append("Median error is the uncertainty (sd) of a typical sample's score.")
    others = set(table.results) - {"component", "explained"}
    titles = {name: name.replace("_", " ").capitalize() for name in sorted(others)}
    frame = pd.DataFrame(columns | _along(table, "component", titles), component_names(result))
    return Finding(COMPONENTS, frame, _test(table) or _fit(table), " ".join(keys))


def _resolved(result: xr.Dataset) -> dict[str, Any]:
    amounts = (result["scores"].mean("sample") * result["loadings"].sum("feature")).values
    total = float(result["value"].mean("sample").sum())  # of all components, shown or not
    columns: dict[str, Any] = {"Signal (%)": 100 * amounts / (total or 1)}
    names = np.array(feature_names(result))
    if not has_species(result):
        return columns | {"Highest at": names[result["loadings"].argmax("feature").values]}
    shares = result["share"].transpose("component", "feature").values
    return columns | {"Its share of": [_largest(names, row) for row in shares]}


def _largest(names: Array, shares: Array) -> str:
    return ", ".join(f"{names[at]} {shares[at]:.0%}" for at in np.argsort(-shares)[:MOST_NAMED])


def _test(table: Table) -> str:
    """Word a test of significance. That of clusters is in their own verdict."""
    p_value = table.results.get("p_value")
    if p_value is None or p_value.ndim or "verdict" in table.results:
        return ""
    test, p = p_value.attrs.get("long_name", "test of significance"), float(p_value)
    could = "is unlikely to" if p <= SIGNIFICANT else "could"
    return f"Chance alone {could} give this result (p = {p:.2g}; {test})."


def _fit(table: Table) -> str:
    """Say whether a weighted model fits within the measurement errors."""
    chi2, dof = (table.results.get(name) for name in ("chi2", "dof"))
    if chi2 is None or dof is None or chi2.ndim or not dof > 0 or table.errors is None:
        return ""
    ratio = float(chi2 / dof)
    measure = f"(χ² is {in_words(ratio, 2)} times its expected value)"
    if ratio > FAIR_MISFIT[1]:
        return (
            f"The model misses the data by more than their errors {measure}, so it has too few "
            "components or the stated errors are too small."
        )
    if ratio < FAIR_MISFIT[0]:
        return (
            f"The model fits more closely than the errors allow {measure}, so it has too many "
            "components or the stated errors are too large."
        )
    return f"The model fits the data about as well as their errors allow {measure}."


def _outlying_cells(result: xr.Dataset, table: Table) -> Finding | None:
    """List the cells that a robust fit left out, even if other steps came after it."""
    fit, entries = table, table.record.entries
    robust = [at for at, entry in enumerate(entries, 1) if entry.options.get("robust") is True]
    if robust and "outlier" not in table.results:
        fit = Chain(Chain.of(table).source, entries[: robust[-1]]).run()
    if "outlier" not in fit.results or fit.results["outlier"].ndim != 2:
        return None
    # What the user has dropped since is not named.
    flags = fit.result("outlier", "sample", "feature").astype(bool)
    flags = flags & fit.samples.isin(table.samples)[:, None] & fit.features.isin(table.features)
    rows = np.flatnonzero(flags.any(axis=1))
    rows = rows[np.argsort(-flags[rows].sum(axis=1), kind="stable")]
    names = np.array(feature_names(fit.labels))
    columns = {
        "Cells": flags[rows].sum(axis=1),
        "Features": [listed(names[flags[row]].tolist(), 2 * MOST_NAMED) for row in rows],
    }
    cells = f"{counted(flags.sum(), 'cell')} in {counted(len(rows), 'sample')}"
    return Finding(
        "Cells left out of the fit",
        pd.DataFrame(columns, sample_names(result, table.samples.get_indexer(fit.samples[rows]))),
        f"The fit left out {cells}, for lying far from what the other cells predict."
        if len(rows)
        else "No cell lay so far from the fit that it was left out.",
    )
