"""The list of steps, built in or a user's own, for the explorer, the report and the script."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.data.history.step import Step

REQUIRED = inspect.Parameter.empty
_STEPS: dict[str, tuple[type[Step], str | None]] = {}


@dataclass(frozen=True)
class Choice:
    """An item in one of the explorer's menus: a step, with some of its options set."""

    menu: str  # "filter", "normalisation", "transform", "scaling" or "projection"
    key: str
    title: str
    options: dict[str, Any] = field(default_factory=dict)
    place: int = 99


@dataclass(frozen=True)
class Listing:
    """What the registry knows of a step."""

    step: type[Step]
    title: str
    help: str
    options: dict[str, Any]  # each one's default, or REQUIRED

    @property
    def function(self) -> Callable[..., Any] | None:
        """``wb.<call>``. A user's own step has none."""
        return getattr(_package(), self.step.call, None)


def register(step: type[Step]) -> None:
    """List a step under its ``call``. Defining a user's step again replaces it."""
    if not step.__module__.startswith("workbench.") and step.call in dir(_package()):
        raise ValueError(f'The workbench has "{step.call}" already. Give your step another call.')
    _STEPS[step.call] = step, step.__doc__  # before @dataclass invents a docstring


def step_class(call: str) -> type[Step]:
    """Return the step of a name."""
    if call not in _STEPS:
        getattr(_package(), call, None)  # imports the function's module, which registers the step
    if call not in _STEPS:
        raise ValueError(
            f'There is no step "{call}". If it is your own, run or import its code first. '
            "Otherwise it comes from a newer workbench."
        )
    return _STEPS[call][0]


def listing(call: str) -> Listing:
    """Describe the step of a name."""
    return _listing(step_class(call))  # type: ignore[arg-type]


@cache
def _listing(step: Any) -> Listing:
    call, function = step.call, getattr(_package(), step.call, None)
    title = step.title or call.replace("_", " ").capitalize()
    text = inspect.getdoc(function) if function else inspect.cleandoc(_STEPS[call][1] or "")
    parameters = dict(inspect.signature(function or step).parameters)
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        parameters = {**inspect.signature(step).parameters, **parameters}
    names = (each.name for each in dataclasses.fields(step))
    options = {name: parameters[name].default for name in names if name in parameters}
    first_line = (text or "").partition("\n")[0]
    return Listing(step, title, re.sub(r"(:\w+:)?`", "", first_line), options)


def listings() -> dict[str, Listing]:
    """Describe every step, by its name."""
    _import_all()
    return {call: listing(call) for call in list(_STEPS)}


@cache
def _import_all() -> None:
    steps = importlib.import_module("workbench.steps")
    for module in pkgutil.walk_packages(steps.__path__, "workbench.steps."):
        importlib.import_module(module.name)


def _package() -> Any:
    return importlib.import_module("workbench")
