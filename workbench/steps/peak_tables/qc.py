"""Which samples are the pooled QCs."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.checks import quoted
from workbench.data.history.chain import steps_of
from workbench.data.history.step import Step
from workbench.data.table import Table
from workbench.steps.preprocessing.log import CentredLogRatio, Log

FEWEST_QCS = 3
_QC_NAME = re.compile(r"(pooled[ _-]?)?qcs?|pool(ed)?", re.IGNORECASE)


def qc_values(label: xr.DataArray) -> list[Any]:
    """Return the values of a label that seem to mark QCs."""
    values = label.to_index().dropna().unique().tolist()
    if set(values) <= {0, 1}:
        return [value for value in values if value]
    return [value for value in values if _QC_NAME.fullmatch(str(value).strip())]


def checked_qc(table: Table, qc: Any) -> list[Any]:
    """Return the label and the value that mark the QCs."""
    pair = next(iter(qc.items())) if isinstance(qc, dict) and len(qc) == 1 else qc
    if isinstance(pair, str):
        pair = [pair, *qc_values(table.label(pair))]
        if len(pair) != 2:
            values = table.label(qc).to_index().dropna().unique()
            raise ValueError(
                f'Say which value of "{qc}" marks the QCs, as in qc=("{qc}", "{values[0]}"). '
                f"Its values are {quoted(values)}."
            )
    if not isinstance(pair, list | tuple) or len(pair) != 2 or not isinstance(pair[0], str):
        raise ValueError(
            'qc is a label that is true for the QCs, or a label and its value: qc=("Class", "QC").'
        )
    name, value = pair[0], np.asarray(pair[1]).item()
    label = table.label(name).to_index()
    if (count := int(label.isin([value]).sum())) < FEWEST_QCS:
        raise ValueError(
            f'{count} samples have "{name}" = "{value}", and at least {FEWEST_QCS} QCs are needed. '
            f"Its values are {quoted(label.dropna().unique())}."
        )
    return [name, value]


def is_proportional(table: Table, qcs: Array) -> bool:
    """Say whether the values are amounts, whose errors and drift go by their size."""
    logged = any(isinstance(step, Log | CentredLogRatio) for step in steps_of(table))
    return not logged and (qcs < 0).mean() < 0.01


@dataclass(frozen=True)
class UsesQCs(Step):
    """A step whose field ``qc`` is a label and its value, or None."""

    def is_qc(self, labels: Any) -> Array:
        """Return which samples are QCs, given their labels by name."""
        name, value = self.options["qc"]
        return np.asarray(pd.Index(labels[name].to_index()).isin([value]))

    def references(self, labels: Any) -> Array | None:
        return (
            self.is_qc(labels) if self.options["qc"] and self.options["qc"][0] in labels else None
        )

    def kept_label(self, name: str, label: xr.Variable) -> xr.Variable:
        if not self.options["qc"] or name != self.options["qc"][0]:
            return super().kept_label(name, label)
        cells = np.where(self.is_qc({name: label}), np.array(self.options["qc"][1], object), None)  # type: ignore[call-overload]
        return xr.Variable("sample", cells)
