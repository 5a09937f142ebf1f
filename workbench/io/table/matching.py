"""Laying a second table of uncertainties over the values, by name and not by position."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from workbench.io.contents import Contents
from workbench.io.source import Unreadable, listed
from workbench.io.table import vocabulary
from workbench.io.table.grid import Array, spelled
from workbench.io.table.pairs import is_relative


def attach_errors(
    values: Contents, errors: Contents, coverage: float | None, sheet: str = ""
) -> None:
    """Give ``values`` the standard uncertainties in ``errors``; a sheet's name may say "2SD"."""
    if values.sd is not None:
        raise Unreadable("The table of values has uncertainties of its own. Leave out sd=.")
    columns, multiples, relative = _match_features(values, errors)
    if stated := vocabulary.error_name(sheet, alone=True):
        multiples = np.full(len(columns), stated.multiple) if stated.multiple else multiples
        relative |= stated.relative
    if errors.in_percent is not None and values.in_percent is not None:
        bare = np.array(["%" not in str(name) for name in values.names("feature")])
        relative |= errors.in_percent[columns] & ~values.in_percent & bare
    rows = _match_samples(values, errors)
    multiples = np.full(len(columns), coverage) if coverage else multiples
    sd = errors.values[np.ix_(rows, columns)] / multiples
    if errors.below is not None:
        sd[errors.below[np.ix_(rows, columns)]] = np.nan
    sd[:, relative] *= np.abs(values.values[:, relative]) / 100
    if np.array_equal(sd * multiples, values.values, equal_nan=True):
        raise Unreadable("It holds the values themselves, not their uncertainties.")
    values.sd, values.multiples = sd, set(multiples.tolist())


def _key(name: Any) -> str:
    return " ".join(spelled(name).split())


def _positions(wanted: list[str], offered: list[str]) -> Array:
    """Where each wanted name is offered, or -1. Repeats pair off in order; case matters last."""
    found = np.full(len(wanted), -1)
    for fold in (str, str.casefold):
        keys = [pd.Series(list(map(fold, names)), dtype=object) for names in (wanted, offered)]
        ours, theirs = (pd.MultiIndex.from_arrays([k, k.groupby(k).cumcount()]) for k in keys)
        found = np.where(found < 0, theirs.get_indexer(ours), found)
        if (found >= 0).all():
            break
    return found


def _match_features(values: Contents, errors: Contents) -> tuple[Array, Array, Array]:
    """Return each feature's column, multiple of the sd, and whether it is a percentage."""
    count = values.values.shape[1]
    multiples, relative = np.ones(count), np.zeros(count, bool)
    if values.features is None or errors.features is None:
        if errors.values.shape[1] != count:
            raise Unreadable(
                f"It has {errors.values.shape[1]} columns of numbers and the values have {count}, "
                "and there are no headers to match them by."
            )
        return np.arange(count), multiples, relative
    wanted, offered = ([_key(name) for name in c.features.tolist()] for c in (values, errors))  # type: ignore[union-attr]
    columns = _positions(wanted, offered)
    if (columns < 0).any():  # the headers may read "Fe_sd" or "Fe %RSD"
        readings = {
            vocabulary.stem(reading.base).casefold(): (j, reading)
            for j, name in enumerate(offered)
            for reading in vocabulary.error_names(name)
        }
        for k in np.flatnonzero(columns < 0):
            if found := readings.get(vocabulary.stem(wanted[k]).casefold()):
                columns[k], multiples[k] = found[0], found[1].multiple or 1
                relative[k] = is_relative(found[1], wanted[k], offered[found[0]])
    if (columns < 0).any():
        absent = listed(wanted[k] for k in np.flatnonzero(columns < 0))
        raise Unreadable(
            f"It has no uncertainties for {absent} (its columns are {listed(offered)}). Add them, "
            "or set those columns aside with labels=."
        )
    return columns, multiples, relative


def _match_samples(values: Contents, errors: Contents) -> Array:
    """Match by the sample names, then by the other labels that both tables have."""
    count, offered_count = len(values.values), len(errors.values)
    theirs = {name.casefold(): label for name, label in errors.labels.items()}
    shared = [
        (v, theirs[name.casefold()])
        for name, v in values.labels.items()
        if name.casefold() in theirs
    ]
    numbered = values.samples is not None and errors.samples is not None
    if (values.named and errors.named) or (
        numbered and values.names("sample").isin(errors.names("sample")).all() and not shared
    ):
        names = np.asarray(values.samples), np.asarray(errors.samples)
        shared = [names] if all(pd.Index(n).is_unique for n in names) else [names, *shared]
    if not shared:  # the names may stand under another header
        pairs = product(_naming_columns(values), _naming_columns(errors))
        shared = [(a, b) for a, b in pairs if set(a.tolist()) <= set(b.tolist())][:1]
    if offered_count == 1 and count > 1:
        own = shared and errors.named and _keys([shared[0][1]])[0] in _keys([shared[0][0]])
        if not own:  # one sd for each feature
            return np.zeros(count, int)
    if not shared:
        if offered_count != count:
            raise Unreadable(
                f"It has {offered_count} rows and the values have {count}, and they share no "
                "column of sample names to match them by."
            )
        return np.arange(count)
    wanted = _keys([ours for ours, _ in shared])
    rows = _positions(wanted, _keys([other for _, other in shared]))
    if (rows < 0).any():
        absent = [wanted[i] for i in np.flatnonzero(rows < 0)]
        raise Unreadable(
            f"It has no row for {len(absent)} of the samples: {listed(absent, 4)}. Samples are "
            "matched by name, so write them alike in both tables."
        )
    return rows


def _naming_columns(contents: Contents) -> list[Array]:
    columns = [contents.samples, *contents.labels.values()]
    return [c for c in columns if c is not None and c.dtype.kind in "UO" and pd.Index(c).is_unique]


def _keys(labels: list[Array]) -> list[str]:
    return [", ".join(map(_key, row)) for row in zip(*(a.tolist() for a in labels), strict=True)]
