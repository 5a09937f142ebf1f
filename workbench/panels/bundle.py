"""Join a panel's ES modules into one script, since a widget cannot import files by path.

The modules keep to two forms, so that this needs no JavaScript tool:
``import { a, b as c } from "./file.js";`` and ``export`` before a named declaration.
"""

import functools
import json
import re
from collections.abc import Iterable
from pathlib import Path

FOLDER = Path(__file__).parent / "js"
IMPORT = re.compile(r'^import \{([^}]*)\} from "(\.[^"]+)";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
OTHER_FORM = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)
# Type annotations are a quarter of the source, and every widget and report would carry them.
DOC_COMMENT = re.compile(r"^ */\*\*(?:(?!\*/).)*\*/\n", re.MULTILINE | re.DOTALL)


def link(entries: Iterable[str]) -> str:
    """Return a script that defines ``modules["name.js"]`` for each entry and all it imports."""
    linked: dict[str, str] = {}

    def include(path: Path) -> str:
        name = path.resolve().relative_to(FOLDER.resolve()).as_posix()
        if name not in linked:
            source = DOC_COMMENT.sub("", path.read_text(encoding="utf-8"))
            exports = ", ".join(match[2] for match in EXPORT.finditer(source))
            source = IMPORT.sub(lambda match: bind(match[1], path.parent / match[2]), source)
            source = EXPORT.sub(r"\1", source)
            if other := OTHER_FORM.search(source):
                raise SyntaxError(f"{name}: only named imports and exports link: {other[0]}")
            linked[name] = f"(() => {{\n{source}\nreturn {{ {exports} }};\n}})();\n"
        return f"modules[{json.dumps(name)}]"

    def bind(names: str, path: Path) -> str:
        return f"const {{{names.replace(' as ', ': ')}}} = {include(path)};"

    for entry in entries:
        include(FOLDER / entry)
    definitions = (f"modules[{json.dumps(name)}] = {body}" for name, body in linked.items())
    return "const modules = {};\n" + "".join(definitions)


@functools.cache
def widget_module(entry: str) -> str:
    """Return the anywidget module of the panel in ``js/panels/<entry>.js``."""
    name = f"panels/{entry}.js"
    return f'{link([name])}export default {{ render: modules["{name}"].render }};\n'


def stylesheet(entries: Iterable[str]) -> str:
    """Return the shared CSS, and that of each panel that has a ``js/panels/<entry>.css``."""
    paths = [
        FOLDER / "core/panel.css",
        *(FOLDER / f"panels/{e}.css" for e in dict.fromkeys(entries)),
    ]
    return "".join(path.read_text(encoding="utf-8") for path in paths if path.exists())
