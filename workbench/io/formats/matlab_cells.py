"""MATLAB's containers: vectors of text, and the DataSet objects of PLS_Toolbox."""

from typing import Any

import numpy as np

from workbench.io.contents import Contents
from workbench.io.table.axes import whole_if_possible
from workbench.io.table.grid import Array


def is_dataset(variable: Any) -> bool:
    """Whether a variable has the fields of a DataSet."""
    return {"data", "axisscale", "label"} <= set(variable.dtype.names or ())


def as_vector(variable: Array) -> Array | None:
    """A row or column of numbers, a character matrix or a cell array of text, as one axis."""
    if variable.size < 2 or variable.size != max(variable.shape):
        return None
    if variable.dtype.kind in "fiub":
        return whole_if_possible(variable.ravel().astype(float))
    if variable.dtype.kind == "U":
        return np.char.strip(variable.ravel())
    if variable.dtype == object and all(map(_is_text, variable.flat)):
        return np.array(["".join(cell.ravel()).strip() for cell in variable.flat])
    return None


def _is_text(cell: Any) -> bool:
    return not cell.size or (cell.dtype.kind == "U" and cell.size == 1)


def sets_of(dataset: Any, field: str, mode: int) -> list[tuple[str, Array]]:
    """A DataSet keeps (values, name) for each mode and set in a cell array."""
    if field not in dataset.dtype.names:
        return []
    cells = np.atleast_3d(dataset.ravel()[0][field])
    found = []
    for k in range(cells.shape[2] if cells.dtype == object and len(cells) > mode else 0):
        if (vector := as_vector(cells[mode, 0, k])) is not None:
            name = cells[mode, 1, k] if cells.shape[1] > 1 else np.array([])
            title = "".join(name.ravel()).strip() if name.dtype.kind == "U" else ""
            found.append((title or (field if k == 0 else f"{field} {k + 1}"), vector))
    return found


def describe(contents: Contents, dataset: Any, turned: bool) -> None:
    """Take a DataSet's own names, axes, classes and exclusions."""
    rows, columns = (1, 0) if turned else (0, 1)
    count, width = contents.values.shape
    names = sets_of(dataset, "label", rows)
    if names:
        contents.samples, contents.named = names[0][1], True
    contents.labels |= dict([*names[1:], *sets_of(dataset, "axisscale", rows)])
    for k, (name, classes) in enumerate(sets_of(dataset, "class", rows)):
        contents.labels[name] = _class_names(dataset, rows, k, classes)
    described = [*sets_of(dataset, "axisscale", columns), *sets_of(dataset, "label", columns)]
    if described and len(set(described[0][1])) == width:
        name, contents.features = described.pop(0)
        contents.name_axis("" if name in ("axisscale", "label") else name)
    contents.feature_labels |= {f"feature {name}": vector for name, vector in described}
    for mode, size, labels in (
        (rows, count, contents.labels),
        (columns, width, contents.feature_labels),
    ):
        for _, included in sets_of(dataset, "include", mode)[:1]:
            if len(included) < size:
                name = "included" if mode == rows else "feature included"
                labels[name] = np.isin(np.arange(1, size + 1), included)


def _class_names(dataset: Any, mode: int, k: int, classes: Array) -> Array:
    if "classlookup" not in dataset.dtype.names:
        return classes
    lookups = dataset.ravel()[0]["classlookup"]
    lookup = lookups[mode, k] if lookups.ndim == 2 and lookups.shape[1] > k else np.array([])
    if lookup.dtype != object or lookup.shape[1:] != (2,):
        return classes
    names = {number.item(): "".join(name.ravel()) for number, name in lookup}
    return np.array([names.get(number, str(number)) for number in classes.tolist()])
