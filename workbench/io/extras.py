"""Libraries that the core leaves out, and the extras that install them."""

import importlib
from typing import Any


def from_extra(module: str, extra: str, needed_by: str, error: type[Exception] = ValueError) -> Any:
    """Import a module, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        raise error(
            f'{needed_by} needs the extra "{extra}". Install it with: '
            f'pip install "chemometrics-workbench[{extra}]"'
        ) from cause
