"""The course runs offline, gives the text that it stores, and its prose is true.

After changing a notebook or a result, run ``python benchmarks/course.py --write``.
"""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest
from course_claims import with_checks
from course_support import NOTEBOOKS, kernel_environment
from packaging.requirements import Requirement

TESTS = Path(__file__).parent.parent
CLAIMS = Path(__file__).with_name("claims")

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def run_nbval(notebook, folder):
    """Run a copy, so that nothing is written beside the original."""
    nbformat.write(notebook, folder / "copy.ipynb")
    command = [sys.executable, "-m", "pytest", "-p", "nbval.plugin", "copy.ipynb"]
    command += ["--nbval", "--nbval-current-env", "--nbval-kernel-startup-timeout=300"]
    settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTHONUTF8": "1"}
    imports = os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")]))
    environment = kernel_environment(folder) | settings | {"PYTHONPATH": imports}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )


@each_notebook
def test_the_notebook_gives_its_stored_text_and_its_claims_hold(path, tmp_path):
    claims = next(CLAIMS.glob(f"{path.stem}.py"), None)
    run = run_nbval(with_checks(nbformat.read(path, 4), claims), tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr


def test_every_file_of_claims_has_its_notebook():
    assert {path.stem for path in CLAIMS.glob("*.py")} <= {path.stem for path in NOTEBOOKS}


def test_a_false_claim_fails_and_so_does_one_whose_words_are_gone(tmp_path):
    (claims := tmp_path / "claims.py").write_text(
        """from course_claims import claim
@claim("It is one")
def _(x): assert x == 1
@claim("It prints two")
def _(x, printed): assert x == 2 and printed == "2\\n"
@claim("It is three")
def _(x): assert x == 3
""",
        encoding="utf-8",
    )
    cells = [
        nbformat.v4.new_code_cell("x = 1", execution_count=1),
        nbformat.v4.new_markdown_cell("It is *one*."),
        nbformat.v4.new_markdown_cell(
            "<details>```python\nprint(x := 2)\n```It prints two. It is three.</details>"
        ),
    ]
    run = run_nbval(with_checks(nbformat.v4.new_notebook(cells=cells), claims), tmp_path)
    assert "1 failed, 4 passed" in run.stdout and "It is three" in run.stdout
    with pytest.raises(LookupError, match="It prints two"):
        with_checks(nbformat.v4.new_notebook(cells=cells[:2]), claims)


def test_a_changed_number_fails_and_a_slow_call_does_not(tmp_path):
    slow = """import time
from workbench.data.repeats import repeat
print(repeat(lambda item, rng: time.sleep(2.2) or item, [1], seed=0, label="slow"))"""
    stored = [nbformat.v4.new_output("stream", text="[1]\n")]
    cells = [
        nbformat.v4.new_code_cell(code, outputs=stored, execution_count=1)
        for code in (slow, "print([2])")
    ]
    assert "1 failed, 1 passed" in run_nbval(nbformat.v4.new_notebook(cells=cells), tmp_path).stdout


@each_notebook
def test_the_stored_outputs_suit_a_static_viewer(path):
    notebook = nbformat.read(path, 4)
    assert path.stat().st_size < 400_000
    assert "widgets" not in notebook.metadata
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        assert cell.execution_count, cell.source
        pictures = [output.get("data", {}).pop("image/png", None) for output in cell.outputs]
        assert any(pictures) or not re.search(r"wb\.(panels|plot)\.", cell.source), cell.source
        text = json.dumps(cell.outputs)
        assert not re.search(r"stderr|widget-view|/tmp/|/home/|site-packages", text), text


def test_the_index_lists_every_notebook_and_no_link_is_dead():
    index = NOTEBOOKS[0].with_name("README.md").read_text("utf-8")
    assert [path.name for path in NOTEBOOKS] == re.findall(r"\]\((\S+\.ipynb)\)", index)
    cells = [cell for path in NOTEBOOKS for cell in nbformat.read(path, 4).cells]
    prose = index + "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    # Users get a copy of this folder alone, so a link may not lead out of it.
    assert set(re.findall(r"\]\((\S+?)\)", prose)) <= {"README.md", *(p.name for p in NOTEBOOKS)}


def test_binder_pins_every_dependency_and_installs_the_project():
    root = NOTEBOOKS[0].parent.parent
    lines = (root / "binder/requirements.txt").read_text("utf-8").splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    assert ".[all]" in lines
    extras = project["optional-dependencies"]
    (everything,) = map(Requirement, extras["all"])
    optional = [line for extra in everything.extras for line in extras[extra]]
    for needed in map(Requirement, project["dependencies"] + optional):
        assert needed.name in pins and pins[needed.name] in needed.specifier, needed
