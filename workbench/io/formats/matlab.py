"""MATLAB files: plain arrays, structs and PLS_Toolbox DataSet objects."""

import io
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.labels import numbered
from workbench.io.contents import Contents
from workbench.io.options import ReadOptions
from workbench.io.source import Source, Unreadable, check_cells, listed, parsing
from workbench.io.table import vocabulary
from workbench.io.table.axes import monotonic, whole_if_possible

_MOST_LABEL_COLUMNS = 20  # a wider matrix with a row for each sample is data in its own right


def read(source: Source, options: ReadOptions) -> Contents | xr.Dataset:
    """Return a matrix's contents, or a cube."""
    with parsing("a MATLAB file"):
        load = _load_hdf5 if source.data.startswith(b"MATLAB 7.3") else _load
        file, sd = Variables(dict(_flattened(load(source.data)))), options.sd_part
    name = file.choose(options.variable, sd)
    if file.array(name).ndim == 2:
        return file.contents(name, sd, options).choose_columns(options)
    return file.cube(name, sd, options)


class Variables:
    """The arrays of a file, with struct fields named ``s.field``."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = variables
        self.arrays = {n: a for n, v in self.variables.items() if (a := _numbers(v)) is not None}

    def array(self, name: str) -> Array:
        """The numbers of a variable or a DataSet."""
        if name not in self.arrays:
            raise Unreadable(f'It has no numeric variable "{name}". It has {self._tables()}.')
        return self.arrays[name]

    def choose(self, name: str | None, besides: str | None) -> str:
        """The variable asked for, else the one matrix that dwarfs the others."""
        if name is not None:
            return name
        matrices = {n: a for n, a in self.arrays.items() if sorted(a.shape)[-2] > 1}
        sizes = {n: a.size for n, a in matrices.items() if n != besides}
        if not sizes:
            raise Unreadable(
                f"It holds no numeric matrix (variables: {listed(self.variables) or 'none'}). "
                "Save a MATLAB table with writetable, or as a matrix."
            )
        large = sorted(
            (n for n in sizes if sizes[n] * 3 > max(sizes.values())), key=lambda n: -sizes[n]
        )
        if len(large) > 1:
            raise Unreadable(
                f"It holds several arrays: {self._tables()}. Choose one, as in "
                f'variable="{large[0]}", and name its uncertainties, if any, with sd="...".'
            )
        return large[0]

    def contents(self, name: str, sd: str | None, options: ReadOptions) -> Contents:
        """A matrix, with the axis and the labels that the file's other variables supply."""
        values = self.array(name)
        others = {k: v for k, v in self.variables.items() if k not in (name, sd)}
        vectors = {k: vector for k, v in others.items() if (vector := _as_vector(v)) is not None}
        axes = {k: v for k, v in vectors.items() if v.dtype.kind in "fi" and monotonic(v)}
        named = [len(v) for k, v in axes.items() if _names_axis(k)]
        turn = options.samples == "columns" or (
            options.samples == "auto" and len(values) in named and values.shape[1] not in named
        )
        contents = Contents(values.T if turn else values)
        count, width = contents.values.shape
        if sd is not None:
            errors = self.array(sd)
            if errors.shape == values.shape:
                errors = errors.T if turn else errors
            elif errors.size == 1 or (errors.size == width != count and 1 in errors.shape):
                errors = np.broadcast_to(errors.ravel(), (count, width))
            else:
                raise Unreadable(f'"{sd}" is {_size(errors)}, but "{name}" is {_size(values)}.')
            contents.state_errors(errors, options.coverage)
        if _is_dataset(self.variables[name]):
            _label_from_dataset(contents, self.variables[name], turn)
        fitting = [
            k for k, v in vectors.items() if len(v) == width and (k in axes or v.dtype.kind == "U")
        ]
        if count == width:  # only a name can tell which way a vector runs
            fitting = [k for k in fitting if _names_axis(k)]
        fitting.sort(key=lambda k: not _names_axis(k))
        if contents.features is None and fitting and len(set(vectors[fitting[0]])) == width:
            contents.features = vectors[fitting[0]]
            contents.name_axis(fitting[0] if vectors[fitting[0]].dtype.kind != "U" else "")
        for key, vector in vectors.items():
            if len(vector) == count and vector is not contents.features:
                contents.labels[key] = vector
            elif key in fitting and vector is not contents.features:
                contents.feature_labels[key] = vector
        used = [*contents.labels, *fitting]
        lists = [k for k, v in vectors.items() if v.dtype.kind == "U" and k not in used]
        widths = [len(_label_columns(key, v, count, width)) for key, v in others.items()]
        for key, variable in others.items():
            columns = _label_columns(key, variable, count, width)
            titles = [k for k in lists if len(vectors[k]) == len(columns)]
            if len(titles) == 1 and not _is_dataset(variable) and widths.count(len(columns)) == 1:
                columns = dict(
                    zip(numbered(vectors[titles[0]].tolist()), columns.values(), strict=True)
                )
                used.append(titles[0])
            contents.labels |= columns
            used += [key] if columns else []
        unused = [key for key in others if key not in used]
        contents.notes += [f"variables {listed(unused)}"] if unused else []
        return contents

    def cube(self, name: str, sd: str | None, options: ReadOptions) -> xr.Dataset:
        """An array of three modes or more, with the axes that a DataSet gives it."""
        values, variable = self.array(name), self.variables[name]
        dims = ["sample", *(f"mode_{k + 1}" for k in range(1, values.ndim))]
        cube = xr.Dataset({"value": (dims, values)})
        if sd is not None:
            if (errors := self.array(sd)).shape != values.shape:
                raise Unreadable(f'"{sd}" is {_size(errors)}, but "{name}" is {_size(values)}.')
            cube["value_sd"] = dims, errors / (options.coverage or 1)
        for mode, dim in enumerate(dims if _is_dataset(variable) else []):
            if axes := _dataset_field(variable, "axisscale", mode) or _dataset_field(
                variable, "label", mode
            ):
                cube.coords[dim] = axes[0][1]
        return cube

    def _tables(self) -> str:
        found = [f'"{n}" ({_size(a)})' for n, a in self.arrays.items() if a.size > 1]
        return ", ".join(found[:20]) or "none"


def _load(data: bytes) -> dict[str, Any]:
    from scipy.io.matlab import MatlabOpaque, loadmat, varmats_from_mat, whosmat

    files = (
        [file for _, file in varmats_from_mat(io.BytesIO(data))] if data[:6] == b"MATLAB" else []
    )
    found = {}
    for file in files or [io.BytesIO(data)]:  # one variable at a time, except in version 4
        with suppress(TypeError):  # a string, table or datetime has no shape to tell
            for _, shape, kind in whosmat(file):  # a compressed array can unpack to any size
                check_cells(0 if kind == "sparse" else math.prod(shape))
        for name, variable in loadmat(file).items():
            if isinstance(variable, MatlabOpaque):  # only MATLAB can unpack it
                name = variable[0][0].decode() if name == "None" else name
                variable = np.empty((0, 0))
            found[name] = variable
    return {name: variable for name, variable in found.items() if not name.startswith("__")}


def _load_hdf5(data: bytes) -> dict[str, Any]:
    """Version 7.3 is HDF5, with every array transposed. Only numeric arrays are taken."""
    import h5py

    found = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu" and name[0] != "#":
            special = {"MATLAB_object_decode", "MATLAB_empty"} & set(item.attrs)
            if not special and item.attrs.get("MATLAB_class") != b"char":
                check_cells(item.size)
                found[name.replace("/", ".")] = np.atleast_2d(item[()].T)

    with h5py.File(io.BytesIO(data)) as file:
        file.visititems(visit)
    return found


def _flattened(variables: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, variable in variables.items():
        if not isinstance(variable, np.ndarray):
            continue
        if variable.dtype.names and variable.size == 1 and not _is_dataset(variable):
            fields = variable.ravel()[0]
            yield from _flattened({f"{name}.{key}": fields[key] for key in variable.dtype.names})
        else:
            yield name, variable


def _numbers(variable: Any) -> Array | None:
    if _is_dataset(variable):
        variable = variable.ravel()[0]["data"]
    if variable.dtype.kind not in "fiub" or not variable.size:
        return None
    return np.asarray(variable, float)


def _label_columns(name: str, variable: Any, count: int, width: int) -> dict[str, Array]:
    """A narrow matrix with a row for each sample, such as concentrations, gives labels."""
    array = _numbers(variable)
    if array is None or array.ndim != 2 or len(array) != count:
        return {}
    if not 1 < array.shape[1] <= min(_MOST_LABEL_COLUMNS, width - 1):
        return {}
    titles = _dataset_field(variable, "label", 1) if _is_dataset(variable) else []
    names = titles[0][1].tolist() if titles else [f"{name}_{j + 1}" for j in range(array.shape[1])]
    return dict(zip(names, array.T, strict=True))


def _names_axis(name: str) -> bool:
    return bool(vocabulary.AXIS.search(vocabulary.plain(name)))


def _size(array: Array) -> str:
    return " × ".join(map(str, array.shape))


def _is_dataset(variable: Any) -> bool:
    """Whether a variable has the fields of a DataSet."""
    return {"data", "axisscale", "label"} <= set(variable.dtype.names or ())


def _as_vector(variable: Array) -> Array | None:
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


def _dataset_field(dataset: Any, field: str, mode: int) -> list[tuple[str, Array]]:
    """A DataSet keeps (values, name) for each mode and set in a cell array."""
    if field not in dataset.dtype.names:
        return []
    cells = np.atleast_3d(dataset.ravel()[0][field])
    found = []
    for k in range(cells.shape[2] if cells.dtype == object and len(cells) > mode else 0):
        if (vector := _as_vector(cells[mode, 0, k])) is not None:
            name = cells[mode, 1, k] if cells.shape[1] > 1 else np.array([])
            title = "".join(name.ravel()).strip() if name.dtype.kind == "U" else ""
            found.append((title or (field if k == 0 else f"{field} {k + 1}"), vector))
    return found


def _label_from_dataset(contents: Contents, dataset: Any, turned: bool) -> None:
    """Take a DataSet's own names, axes, classes and exclusions."""
    rows, columns = (1, 0) if turned else (0, 1)
    count, width = contents.values.shape
    names = _dataset_field(dataset, "label", rows)
    if names:
        contents.samples, contents.named = names[0][1], True
    contents.labels |= dict([*names[1:], *_dataset_field(dataset, "axisscale", rows)])
    for k, (name, classes) in enumerate(_dataset_field(dataset, "class", rows)):
        contents.labels[name] = _class_names(dataset, rows, k, classes)
    described = [
        *_dataset_field(dataset, "axisscale", columns),
        *_dataset_field(dataset, "label", columns),
    ]
    if described and len(set(described[0][1])) == width:
        name, contents.features = described.pop(0)
        contents.name_axis("" if name in ("axisscale", "label") else name)
    contents.feature_labels |= {f"feature {name}": vector for name, vector in described}
    for mode, size, labels in (
        (rows, count, contents.labels),
        (columns, width, contents.feature_labels),
    ):
        for _, included in _dataset_field(dataset, "include", mode)[:1]:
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
