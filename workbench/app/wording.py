"""Messages that were written for Python, reworded for the explorer and the command line."""

import ast
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from workbench.io.options import KEYWORDS

# The caption of each control, by the keyword or the call that it stands for.
CONTROLS = {
    "sd": "Errors in",
    "labels": "Label",
    "features": "Feature",
    "samples": "Samples in",
    "coverage": "Errors are ± k sd",
    "sheet": "Sheet",
    "variable": "Array",
    "block": "Block",
    "axis": "Shared axis",
    "header_line": "Header line",
    "separator": "Separator",
    "decimal": "Decimal mark",
    "missing": "Missing marks",
    "encoding": "Encoding",
    "n_components": "Axes",
    "rank": "Rank",
    "intercept": "Intercept",
    "robust": "Leave out gross cells",
    "gamma": "Ridge γ",
    "n_features": "Only features",
    "n_clusters": "How many",
    "only_zeros": "Only where the sd is 0",
    "weighted": "Weight by uncertainty",
    "qc": "QCs",
    "order": "Drift along",
    "batch": "Batch",
    "rsd": "QC RSD %",
}
CALLS = {
    "wb.impute": "Fill only the gaps",
    "wb.mlpca": "Estimate by MLPCA",
    "wb.with_errors": "Errors",
    "wb.errors_from_replicates": "From replicates",
    "wb.filter_features": "Drop unreliable features",
    "wb.significance": "Test significance",
    "wb.ambiguity": "Show the ambiguity",
    "wb.pca": "PCA",
    "wb.ppca": "Probabilistic PCA",
    "wb.ica": "ICA",
    "wb.simca": "SIMCA",
    "wb.scale": "Scale",
    "wb.normalize": "Normalise",
    "ds.drop_sel(sample": "Exclude selected",
    "ds.drop_sel(feature": "Features",
    "wb.read(..., sd": "Add sd file",
}
# Python that is written as prose.
PHRASES = {
    r", or pass a shift above [\d.e+-]*\d": ", or choose no logarithm",
    r'^scale\(ds, "error"\)': "Scaling by error",
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_VALUE = rf"\[(?:{_QUOTED}|[^\]])*\]|{_QUOTED}|'[^']*'|\.\.\.|-?\d+(?:\.\d+)?|True|False"
_CALL = r"\b(?:wb|ds|view|result)\.[a-z_.]*[a-z](?:\((?:[^()]|\([^()]*\))*\))?"
# A user's own text comes in quotes, and stays as it is.
_PYTHON = re.compile(rf"{_QUOTED}|(?P<call>{_CALL})|\b(?P<name>[a-z_]+)=(?P<value>{_VALUE})?")
_UNAVAILABLE = "\0"


def on_screen(message: str) -> str:
    """Name the explorer's controls in place of calls and keywords."""

    def call(text: str) -> str | None:
        found = (c for start, c in CALLS.items() if re.match(rf"{re.escape(start)}\b", text))
        return next((f"“{caption}”" for caption in found), None)

    def keyword(name: str, value: Any) -> str | None:
        if name not in CONTROLS:
            return None
        if name in ("labels", "features"):
            return f"“{CONTROLS[name]}” in the preview"
        if name == "sd":
            return "“Errors in” or “Add sd file”"
        listed = ", ".join(map(str, value)) if isinstance(value, list) else value
        shown = value is not None and not isinstance(value, bool)
        return f"“{CONTROLS[name]}”" + f" = {listed}" * shown

    for pattern, words in PHRASES.items():
        message = re.sub(pattern, words, message)
    return _reworded(message, call, keyword)


def at_the_shell(message: str) -> str:
    """Give flags that work as they are printed, on one line."""

    def keyword(name: str, value: Any) -> str | None:
        if name not in (*KEYWORDS, "rank"):
            return None
        if value is None:
            return flag(name)
        words = [str(word) for word in (value if isinstance(value, list) else [value])]
        joint = "=" if len(words) == 1 and words[0].startswith("-") else " "
        return flag(name) + joint + shlex.join(words)

    def call(text: str) -> str | None:
        return "--sd" if text.startswith("wb.read(..., sd") else None

    return _reworded(" ".join(message.split()), call, keyword)


def flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def remedies(message: str) -> dict[str, Any]:
    """Return the keywords of ``read`` that a message proposes, with their values."""
    found = {match["name"]: _value(match) for match in _PYTHON.finditer(message)}
    return {name: value for name, value in found.items() if name in KEYWORDS and value is not None}


def _value(match: re.Match[str]) -> Any:
    with suppress(ValueError, SyntaxError):
        value = ast.literal_eval(match["value"] or "None")
        return None if value in (..., "...", [...]) else value
    return match["value"].strip('[]"')


def _reworded(
    message: str, call: Callable[[str], str | None], keyword: Callable[[str, Any], str | None]
) -> str:
    """Reword the Python in a message, and drop later sentences whose advice cannot be taken."""

    def reword(match: re.Match[str]) -> str:
        if match["call"] == "wb.read":
            return "The workbench"
        if match["call"]:
            return call(match["call"]) or _UNAVAILABLE + match[0]
        if match["name"]:
            return keyword(match["name"], _value(match)) or _UNAVAILABLE + match[0]
        return match[0]

    first, *later = re.split(r"(?<=[^.]\.)(?=\s+[A-Z\0“])", _PYTHON.sub(reword, message))
    kept = [first, *(sentence for sentence in later if _UNAVAILABLE not in sentence)]
    return "".join(kept).replace(_UNAVAILABLE, "")
