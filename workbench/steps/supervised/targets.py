"""What a model is to predict: concentrations or classes, read from the labels and checked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.data.arrays import Array
from workbench.data.checks import name_samples, quoted
from workbench.data.table import Table

FEWEST_SPECIMENS = 4  # to hold one out, choose the components with another, and fit a line
MOST_CLASSES = 100


class Reference(NamedTuple):
    """The known answers (n, m), NaN where missing. A class is a column of 0 and 1."""

    values: Array
    names: Array  # of the columns
    variances: Array  # (n, m), 0 if none were stated

    @property
    def known(self) -> Array:
        """Which samples have any answer."""
        return np.asarray(~np.isnan(self.values).all(axis=1))

    def take(self, rows: Array) -> "Reference":
        return Reference(self.values[rows], self.names, self.variances[rows])


def label_names(option: str, given: Any) -> list[str]:
    """Return an option that names one label or several as a list."""
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names)):
        raise ValueError(
            f"{option} is the name of a sample label, or a list of names. Add one with "
            'ds.assign_coords(glucose=("sample", values)), and pass "glucose".'
        )
    if len(set(names)) < len(names):
        raise ValueError(f"{option} names a label twice: {quoted(names)}.")
    return list(names)


def concentrations(table: Table, names: Sequence[str], sd_names: Sequence[str]) -> Reference:
    """Return numeric targets, with the variances that other labels state."""
    values = np.column_stack([_numbers(table, name) for name in names])
    for name, column in zip(names, values.T, strict=True):
        known = column[~np.isnan(column)]
        if len(known) < FEWEST_SPECIMENS:
            raise ValueError(
                f'"{name}" is known for {len(known)} of the samples, and a calibration needs at '
                f"least {FEWEST_SPECIMENS}."
            )
        if np.ptp(known) <= 1e-14 * np.abs(known).max():
            raise ValueError(
                f'"{name}" is constant: it is {known[0]:g} in every sample. A calibration needs '
                "samples that differ in it."
            )
    variances = np.zeros_like(values)
    for at, name in enumerate(sd_names):
        sd = _numbers(table, name)
        if (bad := ~(sd >= 0) & ~np.isnan(values[:, at])).any():
            raise ValueError(
                f'The sd "{name}" is negative or missing for {name_samples(table, bad)}.'
            )
        variances[:, at] = np.nan_to_num(sd) ** 2
    return Reference(values, np.array(names), variances)


def _numbers(table: Table, name: str) -> Array:
    if (label := table.label(name)).dtype.kind in "Mm":
        raise ValueError(f'"{name}" holds times, not numbers. Convert it, for example to hours.')
    cells = label.values.astype(object)
    cells[pd.isna(cells)] = ""
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if (text := np.isnan(numbers) & (cells != "")).any():
        way_out = (
            f'For classes, use wb.plsda(ds, "{name}") or wb.simca.'
            if np.isnan(numbers).all()
            else "Replace it by a number, or by NaN if it is unknown."
        )
        raise ValueError(
            f'"{name}" holds text, such as "{cells[text][0]}", in '
            f"{name_samples(table, text)}. A calibration needs numbers. {way_out}"
        )
    if (endless := np.isinf(numbers)).any():
        raise ValueError(f'"{name}" is infinite for {name_samples(table, endless)}.')
    return numbers


def memberships(table: Table, name: str) -> Reference:
    """Return a label's classes in order of their names. A sample may have none."""
    refuse_concentration(table, name)
    codes, names = pd.factorize(table.label(name).values, sort=True)
    if not len(names):
        raise ValueError(f'"{name}" is missing for every sample, so there are no classes to learn.')
    if len(names) == (codes >= 0).sum():
        raise ValueError(f'Every sample has its own "{name}", so that label makes no classes.')
    if len(names) > MOST_CLASSES:
        raise ValueError(f'"{name}" has {len(names):,} classes, and the limit is {MOST_CLASSES}.')
    members = np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(names)))
    listed = np.asarray(names).tolist()
    plain = np.array(listed, None if len(set(map(type, listed))) == 1 else object)
    return Reference(members, plain, np.zeros_like(members))


def refuse_concentration(table: Table, name: str) -> None:
    """Refuse as classes a label of measured numbers: over two fractions, or mostly unshared."""
    label = table.label(name).to_series().dropna()
    if label.dtype.kind not in "fiu":
        return
    levels = label.unique()
    if len(levels) > 2 and ((levels % 1).any() or len(levels) > max(10, len(label) / 2)):
        raise ValueError(
            f'"{name}" looks like a concentration, not like classes: it has {len(levels):,} values '
            f'from {levels.min():.4g} to {levels.max():.4g}. Use wb.pls(ds, "{name}"). If they are '
            f'classes, make them text: ds.assign_coords({{"{name}": ds["{name}"].astype(str)}}).'
        )
