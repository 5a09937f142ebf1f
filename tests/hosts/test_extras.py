import sys

import pytest

from workbench.app.cli import main


@pytest.mark.parametrize(
    ("command", "library", "extra"), [([], "jupyterlab", "lab"), (["app"], "voila", "app")]
)
def test_a_command_names_its_missing_extra(command, library, extra, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, library, None)
    assert main(command) == 1
    assert f'pip install "chemometrics-workbench[{extra}]"' in capsys.readouterr().err
