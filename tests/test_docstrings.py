"""Every public name has a docstring that helps at Shift+Tab, with an example that runs."""

import doctest
import inspect
import runpy
from pathlib import Path

import pytest

BUILDER = runpy.run_path(str(Path(__file__).parent.parent / "docs" / "build_api.py"))
PUBLIC = {
    f"{prefix}.{name}": member
    for prefix, module in BUILDER["GROUPS"].items()
    for name, member in BUILDER["public"](module)
}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed, attempted = runner.run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described(name):
    member = PUBLIC[name]
    text = inspect.getdoc(member)
    assert "See Also\n---" in text
    if inspect.isfunction(member):
        assert "Returns\n---" in text or inspect.signature(member).return_annotation is None
    if not (inspect.isclass(member) and issubclass(member, Warning)):
        section = text.partition("Parameters\n---")[2]
        lines = [line for line in section.splitlines() if not line.startswith(" ")]
        described = {word.strip("* ") for line in lines for word in line.split(":")[0].split(",")}
        assert set(inspect.signature(member).parameters) <= described
