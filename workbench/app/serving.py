"""Start JupyterLab on the course, or Voila on the explorer."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from workbench.io.atomic import replacing
from workbench.io.extras import from_extra

PACKAGE = Path(__file__).parent.parent
# A wheel has the notebooks inside the package, and a checkout has them beside it.
NOTEBOOKS = (
    PACKAGE / "notebooks" if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent / "notebooks"
)
QUICK_START = "00-quick-start.ipynb"
# The kernel starts in a temporary folder, and files saved for "Copy as code" must outlive that.
APP = """\
import os
from pathlib import Path
from workbench.app.explorer.widget import Explorer
os.chdir({folder!r})
Explorer(None, {{}}, journal=Path({journal!r}))"""
# Voila's page links icon fonts on a CDN. We use none, and the page would wait for them.
LOCAL_ONLY = "style-src 'self' 'unsafe-inline' blob: data:; frame-ancestors 'self'"


def copy_course(folder: Path) -> list[Path]:
    """Copy the notebooks that ``folder`` lacks, and return them. No file is ever replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    originals = sorted(file for file in NOTEBOOKS.iterdir() if file.suffix in (".ipynb", ".md"))
    lacking = [file for file in originals if not (folder / file.name).exists()]
    for file in lacking:
        with replacing(folder / file.name) as scratch:
            shutil.copyfile(file, scratch)
    return [folder / file.name for file in lacking]


def open_course(folder: Path, jupyter_options: list[str]) -> None:
    """Copy the course, and serve it until the user stops JupyterLab."""
    from_extra("jupyterlab", "lab", "Opening JupyterLab")
    from jupyterlab.labapp import LabApp

    folder = folder.expanduser().resolve()
    copy_course(folder)
    opening = [f"--notebook-dir={folder}", f"--LabApp.default_url=/lab/tree/{QUICK_START}"]
    LabApp.launch_instance([*opening, *jupyter_options])


def serve_app(jupyter_options: list[str]) -> None:
    """Serve the explorer on loopback, behind a token, until the user stops it."""
    from_extra("voila", "app", "The app")
    import nbformat
    from traitlets.config import Config
    from voila.app import Voila

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as journal:
        cell = nbformat.v4.new_code_cell(APP.format(folder=str(Path.cwd()), journal=journal))
        path = Path(folder, "workbench.ipynb")
        nbformat.write(
            nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel}), path
        )
        Voila.launch_instance(
            [str(path), "--Voila.ip=127.0.0.1", "--token", *jupyter_options],
            tornado_settings={"headers": {"Content-Security-Policy": LOCAL_ONLY}},
            config=Config(VoilaConfiguration=Config(prelaunch_hook=_set_xsrf_cookie)),
        )


def _set_xsrf_cookie(request: Any, notebook: Any, cwd: str) -> None:
    """A page needs this cookie to stop its kernel when it closes, and Voila never sets it."""
    request.xsrf_token  # noqa: B018
