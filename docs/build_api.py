"""Write ``api.md`` from the public docstrings."""

import inspect
import re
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


def prose(text: str) -> str:
    text = re.sub(r":\w+:`~?(?:workbench\.)?([^`]+)`", r"`\1`", text).replace("``", "`")
    return re.sub(r"(\[\w+\])_", r"\1", text)


def entries(body: str) -> list[tuple[str, str]]:
    """Pair each line at the margin with the indented lines under it, joined."""
    found = re.findall(r"^(\S.*)((?:\n+ .*)*)", prose(body), flags=re.MULTILINE)
    return [(first, " ".join(rest.split())) for first, rest in found]


def definitions(body: str) -> str:
    return "\n".join(f"- `{name}`: {about}".removesuffix(": ") for name, about in entries(body))


def see_also(body: str) -> str:
    lines = []
    for first, rest in entries(body):
        names, _, about = first.replace("workbench.", "wb.").partition(":")
        listed = ", ".join(f"`{name.strip()}`" for name in names.split(","))
        lines.append(f"- {listed}: {f'{about} {rest}'.strip()}".removesuffix(": "))
    return "\n".join(lines)


def references(body: str) -> str:
    """List the sources, whether each starts with ``.. [1]`` or is a paragraph."""
    sources = filter(str.strip, re.split(r"^\.\. \[\w+\]|\n\n", prose(body), flags=re.MULTILINE))
    return "\n".join(f"{n}. {' '.join(source.split())}" for n, source in enumerate(sources, 1))


def examples(body: str) -> str:
    """Fence each run of code with its output, and keep the words between them."""
    return "\n\n".join(
        f"```pycon\n{part}\n```" if part.startswith(">>>") else prose(part)
        for part in body.split("\n\n")
    )


SECTIONS = {
    **dict.fromkeys(("Parameters", "Returns", "Attributes", "Raises", "Warns"), definitions),
    "See Also": see_also,
    "References": references,
    "Examples": examples,
}


def markdown(docstring: str) -> str:
    """Turn a numpy-style docstring into paragraphs and lists."""
    opening, *sections = re.split(r"^(\w[\w ]+)\n-{3,}\n", docstring, flags=re.MULTILINE)
    parts = [prose(opening.strip())]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        parts.append(f"**{title}**\n\n{SECTIONS.get(title, prose)(body.strip())}")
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
