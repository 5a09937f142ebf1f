"""CDF-5: classic NetCDF with 64-bit sizes and more types, which scipy and h5netcdf do not read."""

import io
import math
from typing import Any

import numpy as np
import xarray as xr

from workbench.io.source import check_cells

_TYPES = dict(
    enumerate(["i1", "S1", ">i2", ">i4", ">f4", ">f8", "u1", ">u2", ">u4", ">i8", ">u8"], 1)
)


def undecoded(data: bytes) -> xr.Dataset:
    """Return the variables as they are stored, before fill values and scales are applied."""
    head = _Header(data)
    records = head.number()
    dims = [(head.name(), head.number()) for _ in head.entries()]
    attrs, stored = head.attributes(), []
    for _ in head.entries():
        name, own = head.name(), [dims[head.number()] for _ in range(head.number())]
        about, kind = head.attributes(), np.dtype(_TYPES[head.number(4)])
        stored.append((name, own, about, kind, head.number(), head.number()))
    # Variables along the dimension of length 0 take turns, one record of each at a time.
    record_sizes = [size for _, own, _, _, size, _ in stored if own and own[0][1] == 0]
    variables = {}
    for name, own, about, kind, _, start in stored:
        shape = [length or records for _, length in own]
        check_cells(math.prod(shape))
        strides = [kind.itemsize * math.prod(shape[k + 1 :]) for k in range(len(shape))]
        if own and own[0][1] == 0 and len(record_sizes) > 1:
            strides[0] = sum(record_sizes)
        values = np.ndarray(shape, kind, data, start, strides).astype(kind.newbyteorder("="))
        variables[name] = xr.Variable([dim for dim, _ in own], values, about)
    return xr.Dataset(variables, attrs=attrs)


class _Header:
    """Reads its parts in turn."""

    def __init__(self, data: bytes) -> None:
        self._stream = io.BytesIO(data)
        self._take(4)

    def _take(self, size: int) -> bytes:
        if len(taken := self._stream.read(size + -size % 4)) < size:
            raise EOFError("the header ends early")
        return taken[:size]

    def number(self, size: int = 8) -> int:
        return int.from_bytes(self._take(size))

    def name(self) -> str:
        return self._take(self.number()).decode()

    def entries(self) -> range:
        self.number(4)  # the tag of the list
        return range(self.number())

    def attributes(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for _ in self.entries():
            name, kind = self.name(), np.dtype(_TYPES[self.number(4)])
            raw = self._take(self.number() * kind.itemsize)
            is_text = kind.kind == "S"
            found[name] = raw.decode() if is_text else np.frombuffer(raw, kind).squeeze()[()]
        return found
