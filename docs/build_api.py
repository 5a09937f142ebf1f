"""Write ``api.md`` from the public docstrings."""

import inspect
import re
import textwrap
from pathlib import Path

import workbench as wb

PAGE = Path(__file__).with_name("api.md")
GROUPS = {
    "wb": wb,
    "wb.panels": wb.panels,
    "wb.plot": wb.plot,
    "wb.metrics": wb.metrics,
    "wb.examples": wb.examples,
    "wb.simulate": wb.simulate,
    "wb.estimators": wb.estimators,
}


def public(module):
    for name in dir(module):
        member = getattr(module, name)
        home = getattr(member, "__module__", "")
        if not name.startswith("_") and callable(member) and home.startswith(module.__name__):
            yield name, member


def signature(member) -> str:
    full = inspect.signature(member)
    bare = [each.replace(annotation=each.empty) for each in full.parameters.values()]
    return str(full.replace(parameters=bare, return_annotation=full.empty)).replace("'", '"')


def markdown(docstring: str) -> str:
    """Turn a numpy-style docstring into paragraphs and lists."""
    text = re.sub(r":\w+:`~?(?:workbench\.)?([^`]+)`", r"`\1`", docstring).replace("``", "`")
    opening, *sections = re.split(r"^(\w[\w ]+)\n-{3,}\n", text, flags=re.MULTILINE)
    parts = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.findall(r"^(\S.*)\n((?: +.*\n?)+)", body, flags=re.MULTILINE)
        if title in ("Parameters", "Returns", "Attributes") and entries:
            body = "\n".join(
                f"- `{name}`: {' '.join(textwrap.dedent(about).split())}" for name, about in entries
            )
        parts.append(f"**{title}**\n\n{body.strip()}")
    return "\n\n".join(parts)


def page() -> str:
    parts = ["# API reference", "Built from the docstrings by `python docs/build_api.py`."]
    for prefix, module in GROUPS.items():
        parts.append(f"## `{prefix}`")
        for name, member in public(module):
            is_warning = inspect.isclass(member) and issubclass(member, Warning)
            call = "" if is_warning else f"```py\n{prefix}.{name}{signature(member)}\n```\n\n"
            parts.append(f"### `{prefix}.{name}`\n\n{call}{markdown(inspect.getdoc(member))}")
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
