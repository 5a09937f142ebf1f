"""The benchmark of every call leaves none out."""

import re
import runpy
from pathlib import Path

from workbench.app.cli import EXAMPLES

ROOT = Path(__file__).parent.parent


def test_every_public_name_and_command_has_a_workload():
    api = runpy.run_path(str(ROOT / "docs" / "build_api.py"))
    workloads = runpy.run_path(str(ROOT / "benchmarks" / "workloads.py"))
    public = {
        f"{prefix}.{name}".removeprefix("wb.")
        for prefix, module in api["GROUPS"].items()
        for name, _ in api["public"](module)
    }
    commands = set(re.findall(r"workbench \w+", EXAMPLES))
    # The app is a server, which benchmarks/explorer.py stands for.
    assert set(workloads["CALLS"]) == (public | commands) - {"ConvergenceWarning", "workbench app"}
    assert set(workloads["FOR_IMAGES"]) <= set(workloads["CALLS"])
