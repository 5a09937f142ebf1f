"""A second table with a row for each feature: its name, and whatever else is known of it."""

import re

import numpy as np
import pandas as pd

from workbench.data.labels import free_name, numbered
from workbench.io.contents import Contents
from workbench.io.table import vocabulary
from workbench.io.table.cells import EMPTY, WORD
from workbench.io.table.grid import CellGrid
from workbench.io.table.label_columns import label_values

_NAMING = re.compile(
    r"(?i)(metabolite|compound|analyte|feature|variable|peak|lipid|gene|protein|full|long)?"
    r" ?(name|label)?|annotation|identity|description"
)
_CODING = re.compile(r"(?i)(.* )?(id|code|key)")


def describe_features(contents: Contents, sheet: CellGrid) -> bool:
    """Label the features from a sheet that lists most of them, and say whether it does."""
    if contents.features is None or contents.features.dtype.kind not in "UO":
        return False
    codes = contents.features.tolist()
    is_code = pd.Index(sheet.words).isin(codes)[sheet.code] & (sheet.kind == WORD)
    if not is_code.size or is_code.sum(axis=0).max() <= max(len(codes) / 2, 1):
        return False
    key = int(is_code.sum(axis=0).argmax())
    rows = np.flatnonzero(is_code[:, key])
    listing = pd.Index(sheet.take(rows).column(key))
    filled = (sheet.kind[: rows[0]] != EMPTY).sum(axis=1)
    if not listing.is_unique or filled.max(initial=0) < 2:
        return False
    headers = sheet.row(int(filled.argmax()))
    if contents.named and contents.names("sample").isin(headers).any():
        return False  # more measurements, with the samples in columns
    places = listing.get_indexer(codes)
    columns = [j for j, header in enumerate(headers) if header and j != key]
    described = {
        name: pd.Series(label_values(sheet.take(rows), j)).reindex(places).to_numpy()
        for name, j in zip(numbered([headers[j] for j in columns]), columns, strict=True)
    }
    naming = [
        name
        for name, label in described.items()
        if label.dtype == object and _NAMING.fullmatch(vocabulary.plain(name))
    ]
    coded = all(re.search(r"\d", code) for code in listing)  # "Fe" is a name already
    if naming and (coded or _CODING.fullmatch(vocabulary.plain(headers[key]))):
        names = described.pop(min(naming, key=lambda name: name.casefold() == "description"))
        names = np.where(pd.isna(names), codes, names)
        contents.feature_names = np.array(numbered(names.tolist()))
    for name, label in described.items():
        contents.feature_labels[free_name(name, contents.feature_labels)] = label
    return True
