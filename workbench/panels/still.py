"""The still picture that stands for a widget where no kernel holds it."""

from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import publish_display_data

# JupyterLab prefers a saved widget to its picture even when the widget is gone, and then writes
# "model not found". This output comes just before the widget's, and shows only in its place.
WIDGET = "+ .jp-OutputArea-child > .jp-OutputArea-output"
OWN = ".jp-OutputArea-child:has(.wb-still)"
STYLE = f"""<style>
{OWN}:has({WIDGET} > *, {WIDGET}.lm-mod-hidden) {{ display: none; }}
{OWN} {WIDGET}:not(:has(*)) {{ display: none; }}
{OWN} .wb-still {{ display: block !important; }}
{OWN} .wb-still::after {{
  content: "A still picture. Run the cell to use the controls."; display: block; opacity: 0.7;
}}
{OWN} .wb-still > img {{ width: auto; height: auto; }}
</style>"""


def with_picture(formats: dict[str, Any], png: str) -> dict[str, Any]:
    """Add a PNG in base 64 to a widget's mime bundle, and show it wherever the widget is gone."""
    shell: Any = get_ipython()
    # Only an editor names its cells. Notebooks that a script runs need no second copy.
    if hasattr(shell, "kernel") and "cellId" in shell.get_parent().get("metadata", {}):
        image = f'<img src="data:image/png;base64,{png}" alt="Still picture" width="0" height="0">'
        html = f'{STYLE}<div class="wb-still" style="display: none">{image}</div>'
        publish_display_data({"text/html": html})
    return formats | {"image/png": png}
