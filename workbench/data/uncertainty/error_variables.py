"""Where the correlated part of the errors lives in a dataset.

Each factor is a non-index coordinate, which arithmetic, ``where`` and ``concat`` leave in shape.
Only the outer axis is called ``feature``, so selecting features needs no repair.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from workbench.data.arrays import Array
from workbench.data.uncertainty.errors import Errors
from workbench.data.uncertainty.linear_maps import Diagonal, PerSample, Root, Shared
from workbench.data.uncertainty.low_rank import SparsePlusLowRank

PREFIX = "_error"
COMMON = "_common"  # tags the names and the dimensions of that part


def to_variables(errors: Errors, tag: str = "") -> dict[Hashable, xr.Variable]:
    """Return the variables that say what ``value_sd`` cannot."""
    if errors.independent and not tag:
        return {}
    variables: dict[Hashable, xr.Variable] = {}
    axis = "feature"
    for place, factor in enumerate(errors.root):
        name, inner = f"{PREFIX}{tag}_{place}", f"_source{tag}_{place}"
        match factor:
            case Diagonal(scale):
                # The spare axis keeps this coordinate from tagging along with ``value``.
                full = np.broadcast_to(scale, (errors.shape[0], scale.shape[1]))[:, :, None]
                variables[name] = xr.Variable(("sample", axis, "_one"), full, {"kind": "diagonal"})
                continue
            case Shared(matrix) if factor.sparse:
                if isinstance(matrix, SparsePlusLowRank):
                    rank = f"_rank{tag}_{place}"
                    variables[f"{name}_left"] = xr.Variable((axis, rank), matrix.left)
                    variables[f"{name}_right"] = xr.Variable((inner, rank), matrix.right)
                    matrix = matrix.sparse
                matrix = matrix.tocsr()
                weights, columns = _bands(matrix.indptr, matrix.data, matrix.indices)
                attrs = {"kind": "sparse", "width": matrix.shape[1]}
                variables[name] = xr.Variable((axis, f"_band{tag}_{place}"), weights, attrs)
                variables[f"{name}_columns"] = xr.Variable((axis, f"_band{tag}_{place}"), columns)
            case Shared(matrix):
                variables[name] = xr.Variable((axis, inner), matrix, {"kind": "dense"})
            case PerSample(matrices):
                attrs = {"kind": "coupled" if errors.coupled else "dense"}
                variables[name] = xr.Variable(("sample", axis, inner), matrices, attrs)
        axis = inner
    if errors.basis is not None:
        terms = f"_term{tag}", f"_term{tag}_"
        variables[f"{PREFIX}{tag}_basis"] = xr.Variable(
            ("sample", "feature", terms[0]), errors.basis
        )
        attrs = {} if errors.own_term is None else {"own_term": errors.own_term}
        variables[f"{PREFIX}{tag}_core"] = xr.Variable(("sample", *terms), errors.core, attrs)
    return variables | (to_variables(errors.common, tag + COMMON) if errors.common else {})


def from_variables(variables: Mapping[Hashable, xr.Variable], sd: Array, tag: str = "") -> Errors:
    """Undo :func:`to_variables`, after any selection or transposition."""
    root: Root = ()
    axis, kind = "feature", None
    while (name := f"{PREFIX}{tag}_{len(root)}") in variables:
        variable, inner, band = (
            variables[name],
            f"_source{tag}_{len(root)}",
            f"_band{tag}_{len(root)}",
        )
        kind = variable.attrs["kind"]
        if kind == "diagonal":
            root += (Diagonal(_laid(variable, "sample", axis, "_one")[:, :, 0]),)
            continue
        if kind == "sparse":
            columns = _laid(variables[f"{name}_columns"], axis, band)
            matrix = _sparse(_laid(variable, axis, band), columns, variable.attrs["width"])
            if f"{name}_left" in variables:
                rank = f"_rank{tag}_{len(root)}"
                left = _laid(variables[f"{name}_left"], axis, rank)
                right = _laid(variables[f"{name}_right"], inner, rank)
                matrix = SparsePlusLowRank(matrix, left, right)
            root += (Shared(matrix),)
        elif "sample" in variable.dims:
            root += (PerSample(_laid(variable, "sample", axis, inner)),)
        else:
            root += (Shared(_laid(variable, axis, inner)),)
        axis = inner
    if not root:
        return Errors.from_sd(sd)
    common = (
        from_variables(variables, sd, tag + COMMON)
        if f"{PREFIX}{tag}{COMMON}_0" in variables
        else None
    )
    if f"{PREFIX}{tag}_basis" not in variables:
        return Errors(sd.shape, root, coupled=kind == "coupled" and len(sd) > 1, common=common)
    terms = f"_term{tag}", f"_term{tag}_"
    basis = variables[f"{PREFIX}{tag}_basis"].set_dims(("sample", "feature", terms[0])).values
    core = _laid(variables[f"{PREFIX}{tag}_core"], "sample", *terms)
    own_term = variables[f"{PREFIX}{tag}_core"].attrs.get("own_term")
    return Errors(sd.shape, root, basis, core, common=common, own_term=own_term)


def _laid(variable: xr.Variable, *dims: str) -> Array:
    return np.ascontiguousarray(variable.set_dims(dims).values)


def _bands(starts: Array, *entries: Array) -> list[Array]:
    """Pad the rows of a CSR matrix to one length."""
    lengths = np.diff(starts)
    filled = np.arange(max(1, lengths.max())) < lengths[:, None]
    padded = [np.zeros(filled.shape, entry.dtype) for entry in entries]
    for band, entry in zip(padded, entries, strict=True):
        band[filled] = entry
    return padded


def _sparse(weights: Array, columns: Array, width: int) -> Any:
    from scipy.sparse import csr_array  # slow to import, and only filters need it

    rows, places = np.nonzero(weights)
    entries = (weights[rows, places], (rows, columns[rows, places]))
    return csr_array(entries, shape=(len(weights), width))
