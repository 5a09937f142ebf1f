"""Where the data comes from, and how it is read."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import workbench as wb
from workbench.data.labels import numbered
from workbench.io.archives import of_one_kind

File = Any  # a path, or an upload's ``name`` and ``content``

COUNTED = "sample"  # in place of a label that names the samples
_ERROR_FILE = re.compile(r"(?i)(^|[\W_])(unc\w*|sds?|std\w*|err\w*|sigmas?)([\W_]|$)")


@dataclass(frozen=True, eq=False)
class Source:
    """An example, data in memory, or files with the way to read them."""

    example: str = ""
    given: Any = None
    files: tuple[File, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # of ``read``
    names: str | None = None  # the label that names the samples
    errors: Mapping[Any, Any] = field(default_factory=dict)  # the feature of each error column

    @classmethod
    def of(cls, data: Any) -> "Source":
        return cls(files=(data,)) if isinstance(data, str | os.PathLike) else cls(given=data)

    @classmethod
    def uploaded(cls, files: Sequence[File]) -> "Source":
        """Take a table with its sd file, or else the files that ``read`` takes from a folder."""
        errors = [file for file in files if _ERROR_FILE.search(Path(name_of(file)).stem)]
        if len(files) == 2 and len(errors) == 1:
            return cls(files=tuple(f for f in files if f is not errors[0])).read_with(sd=errors[0])
        return cls(files=tuple(files if len(files) == 1 else _of_a_folder(files)))

    def read_with(self, **options: Any) -> "Source":
        """Return this source with other keywords of ``read``. None takes one away."""
        merged, source = {**self.options, **options}, self
        if {"samples", "sheet", "variable", "header_line", "separator"} & set(options):
            # The columns are other ones now.
            merged |= {"labels": options.get("labels"), "features": options.get("features")}
            source = replace(self, names=None, errors={})
        return replace(source, options={k: v for k, v in merged.items() if v is not None})

    def rereads(self, other: "Source") -> bool:
        """Say whether the two differ at most in how they are read."""
        return self is other or (bool(self.files) and self.files is other.files)

    def read(self) -> Any:
        """Return the data as the reader gives it."""
        if self.example:
            return wb.examples.load(self.example)
        if not self.files:
            return self.given
        return wb.read(list(self.files) if self.files[1:] else self.files[0], **self.options)

    def with_roles(self, ds: xr.Dataset) -> xr.Dataset:
        """Use the columns that the user marked as names or as errors."""
        if self.names == COUNTED:
            ds = ds.assign_coords(sample=range(ds.sizes["sample"]))
        elif self.names in ds.coords:
            ds = ds.assign_coords(sample=numbered([str(n) for n in ds[self.names].to_index()]))
        if not self.errors:
            return ds
        kept = ds.drop_sel(feature=list(self.errors))
        sd = kept["value_sd"].values.copy() if "value_sd" in ds else np.zeros(kept["value"].shape)
        places = kept.get_index("feature").get_indexer(list(self.errors.values()))
        stated = ds["value"].sel(feature=list(self.errors)).values
        sd[:, places] = stated / (self.options.get("coverage") or 1)
        return wb.with_errors(kept, sd)

    def like(self, files: Sequence[File], labels: Sequence[str]) -> xr.Dataset:
        """Read new samples as this source was read. They need not have its ``labels``."""
        new = Source.uploaded(files)
        alike = ("samples", "separator", "decimal", "encoding", "missing", "block")
        new = new.read_with(**{key: self.options.get(key) for key in alike})
        ds = new.read()
        if isinstance(ds, xr.Dataset) and "feature" in ds.indexes:
            if present := [name for name in labels if name in ds.indexes["feature"]]:
                ds = new.read_with(labels=present).read()
            errors = {e: f for e, f in self.errors.items() if e in ds.indexes["feature"]}
            ds = replace(self, errors=errors).with_roles(ds)
        return ds


def name_of(file: File) -> str:
    return str(file["name"]) if isinstance(file, Mapping) else Path(file).name


def _of_a_folder(files: Sequence[File]) -> list[File]:
    """Let the reader choose and order uploads by their names, as it would on disk."""
    by_name = {Path(name_of(file)): file for file in files}
    if len(by_name) < len(files):
        return list(files)
    return [by_name[name] for name in of_one_kind(by_name)]
