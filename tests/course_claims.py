"""Check what a lesson's prose says, in the same run that checks its stored outputs.

A lesson's claims are in ``course/claims/``, in a file named as the notebook is::

    @claim("two components hold 55% of the variance")
    def _(result):
        assert round(100 * result.explained_variance_ratio[:2].sum().item()) == 55

A claim runs where its words stand in the notebook, after any solution in that cell. Its parameters
name the notebook's variables, as they are at that point; ``printed`` is the latest solution's text.
A claim may move a panel, as a "Try it" does, if no later cell depends on that panel.
"""

import contextlib
import functools
import inspect
import io
import re
import runpy
from collections.abc import Callable
from typing import NamedTuple

from IPython import get_ipython
from nbformat.v4 import new_code_cell, new_notebook


class Claim(NamedTuple):
    quotes: tuple[str, ...]
    test: Callable[..., None]


_found: list[Claim] = []


def claim(*quotes):
    """Mark the test of these words. They must all stand in one cell, and in no other."""
    return lambda test: _found.append(Claim(quotes, test))


def numbers(text):
    """The numbers in printed text."""
    return [float(number) for number in re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", text)]


@functools.cache
def claims_in(file):
    _found.clear()
    runpy.run_path(str(file))
    return tuple(_found)


def with_checks(notebook, file):
    """The notebook with a cell for each of its solutions, and for each claim in ``file``."""
    claims = claims_in(file) if file else ()
    places = [_cell_that_says(each.quotes, notebook) for each in claims]
    cells = []
    for cell in notebook.cells:
        calls = [f"solve({code!r})" for code in _solutions(cell)]
        calls += [f"check({str(file)!r}, {i})" for i, place in enumerate(places) if place is cell]
        start = "# NBVAL_IGNORE_OUTPUT\nimport course_claims\ncourse_claims."
        cells += [cell, *(new_code_cell(start + call) for call in calls)]
    return new_notebook(cells=cells, metadata=notebook.metadata)


def solve(code):
    """In the kernel: run a solution as a student would, and keep what it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as text:
        get_ipython().run_cell(code).raise_error()
    get_ipython().user_ns["printed"] = text.getvalue()


def check(file, number):
    """In the kernel: test one claim on the notebook's variables."""
    quotes, test = claims_in(file)[number]
    given = {name: get_ipython().user_ns[name] for name in inspect.signature(test).parameters}
    try:
        test(**given)
    except AssertionError as error:
        raise AssertionError(f"The lesson says {quotes}. {error}") from error


def _solutions(cell):
    folded = "\n".join(re.findall(r"<details>.*?</details>", _prose(cell), re.DOTALL))
    return re.findall(r"```python\n(.*?)```", folded, re.DOTALL)


def _cell_that_says(quotes, notebook):
    cells = [
        cell
        for cell in notebook.cells
        if all(_plain(quote) in _plain(_prose(cell)) for quote in quotes)
    ]
    if len(cells) != 1:
        raise LookupError(f"{len(cells)} cells of the notebook say {quotes}; one must.")
    return cells[0]


def _prose(cell):
    return cell.source if cell.cell_type == "markdown" else ""


def _plain(text):
    return " ".join(re.sub(r"[*`]", "", text).split())
