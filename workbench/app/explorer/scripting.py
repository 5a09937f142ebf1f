"""A state as the Python that gives its view.

A result's record has no sample's name or class, so the calls come from the recipe.
"""

import textwrap
from typing import Any

from workbench.app.explorer.editing import exclusions
from workbench.app.explorer.pipeline import UNNAMED, Analysis
from workbench.app.explorer.state import State
from workbench.app.report.script import Script, script, spelt
from workbench.data.history.registry import listing

RANKING = """\
wb.export(view.sortby("rank"), "ranked-features.csv", table="loadings")
figure = wb.plot.feature_ranking(view)
figure.savefig("ranked-features.png", dpi=300)
"""
PREDICTING = """\
predictions = wb.predict(view, new)
wb.panels.predictions(view, predictions)
"""
WIDTH = 96


def script_of(state: State, analysis: Analysis, panel: Any, **options: Any) -> Script:
    """Return the script for an analysis and its panel. ``options`` go to :func:`script`."""
    new = {} if analysis.new is None or state.new is None else {"new": state.new}
    opening = script({**new, "data": analysis.kept}, **options)
    listed = (f"Excluded {kind}: {spelt(names)[1:-1]}" for kind, names in exclusions(state).items())
    lines = [f"# {line}" for text in listed for line in textwrap.wrap(text, WIDTH)]
    lines.append(opening.code.rstrip())
    calls = [
        call for call in analysis.calls if call[0] != "exclude" and call[1].get("classes") != ()
    ]
    for place, (name, chosen) in enumerate(calls):
        lines.append(_statement(name, "view" if place else "data", chosen))
    ending = RANKING * analysis.is_ranked
    if new:
        ending += PREDICTING
    elif panel.entry not in ("errors", "ranking"):
        ending += panel.code("view")
    return Script("\n".join([*lines, ending]), opening.files)


def _statement(name: str, ds: str, options: dict[str, Any]) -> str:
    if name == "exclude_qcs":
        label, value = map(spelt, options["qc"])
        return f"view = {ds}.isel(sample=({ds}[{label}] != {value}).values)"
    if name == "name":
        pairs = "".join(f"    {spelt(str(s))}: {spelt(c)},\n" for s, c in options["classes"])
        return (
            f"classes = {{\n{pairs}}}\n"
            f'named = [classes.get(str(name), "{UNNAMED}") for name in {ds}.get_index("sample")]\n'
            f'view = {ds}.assign_coords({{{spelt(options["label"])}: ("sample", named)}})'
        )
    found = listing(name)
    changed = [f"{k}={spelt(v)}" for k, v in options.items() if v != found.options.get(k, ...)]
    if found.function:
        return f"view = wb.{name}({', '.join([ds, *changed])})"
    call = f"wb.extending.call_step({', '.join([spelt(name), ds, *changed])})"
    return f"view = {call}  # a step of your own: run its code first"
