"""Run a command in this project's own environment, which is made on first use.

    python binder/run.py workbench
    python binder/run.py pytest

It needs only Python 3.11 or later, and works alike on Windows, macOS and Linux.
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
ENVIRONMENT = PROJECT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    """Install the project, unless that was done for this ``pyproject.toml`` already."""
    wanted = (PROJECT / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f"installed{extras}.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing the workbench into {ENVIRONMENT}. This takes a minute or two.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    if subprocess.call(pip, cwd=PROJECT):
        sys.exit("The installation failed. pip's message above says why.")
    stamp.write_bytes(wanted)


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"The workbench needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    install("[all]" if command[0] == "workbench" else "[test]")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    program = shutil.which(command[0]) or sys.exit(f'There is no command "{command[0]}".')
    with subprocess.Popen([program, *command[1:]]) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # the command got Ctrl+C too, and decides for itself


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
