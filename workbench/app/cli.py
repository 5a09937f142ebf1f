"""The ``workbench`` command."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from workbench.app import serving
from workbench.app.wording import at_the_shell, flag
from workbench.io.options import KEYWORDS

DESCRIPTION = """\
Exploratory chemometrics that carries measurement uncertainty.

With no command, copy the course into a folder and open it in JupyterLab."""
EXAMPLES = """\
examples:
  workbench                                            open the course
  workbench app                                        explore a file with no code
  workbench report con.csv --sd unc.csv -o air.html    write a report
  workbench predict model.nc new.csv -o out.xlsx       predict new samples"""
JUPYTER_OPTIONS = "Options that are not listed here, such as --no-browser or --port, go to Jupyter."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"workbench: {message} (see {self.prog} --help)\n")


def _parser() -> _Parser:
    parser = _Parser(
        prog="workbench",
        description=DESCRIPTION,
        epilog=f"{EXAMPLES}\n\n{JUPYTER_OPTIONS}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("chemometrics-workbench"))
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path("workbench-course"),
        help="where the notebooks go; files that are there stay (default: %(default)s)",
    )
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    about = "Serve the explorer as a web page, for this computer only."
    commands.add_parser("app", help=about, description=about, epilog=JUPYTER_OPTIONS)
    about = "Write an HTML report on a file, with no browser."
    report = commands.add_parser(
        "report",
        help=about,
        description=f"{about} With errors it shows MLPCA and a weighted PCA beside plain PCA.",
    )
    report.add_argument("file", help="the measurements: text, Excel, MATLAB, NetCDF or JCAMP-DX")
    report.add_argument(
        "-o", "--output", type=Path, metavar="HTML", help="default: FILE-report.html"
    )
    report.add_argument("--rank", type=int, help="the rank of MLPCA (default: the suggested one)")
    report.add_argument("--title", help="the report's heading")
    report.add_argument("--no-profiles", action="store_true", help="leave out the measured values")
    about = "Predict new samples with a saved model, and write the answers to a table."
    predict = commands.add_parser("predict", help=about, description=about)
    predict.add_argument("model", help="a calibration or class model, saved with wb.save")
    predict.add_argument("file", help="the new samples, raw")
    predict.add_argument(
        "-o", "--output", type=Path, metavar="XLSX", help="or CSV; default: FILE-predicted.xlsx"
    )
    for command in report, predict:
        reading = command.add_argument_group("reading the file")
        for name, option in KEYWORDS.items():
            reading.add_argument(flag(name), default=argparse.SUPPRESS, **option.metadata)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser, given = _parser(), list(sys.argv[1:] if arguments is None else arguments)
    options, for_jupyter = parser.parse_known_args(_with_values_joined(given))
    writer = {"report": _report, "predict": _predict}.get(options.command)
    if writer and for_jupyter:
        parser.error(f"unrecognized arguments: {' '.join(for_jupyter)}")
    try:
        if writer:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: _warn(message)
                output = writer(options)
            # A console's encoding may lack letters that a file name has.
            sys.stdout.buffer.write(b"Wrote " + os.fsencode(output) + os.linesep.encode())
        elif options.command == "app":
            serving.serve_app(for_jupyter)
        else:
            serving.open_course(options.folder, for_jupyter)
    except (ValueError, OSError, MemoryError) as error:
        print(
            f"workbench: {at_the_shell(str(error)) or 'There is not enough memory.'}",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        print("workbench: Interrupted.", file=sys.stderr)
        return 130
    return 0


def _with_values_joined(given: list[str]) -> list[str]:
    """Write ``--port 8890`` as ``--port=8890``, or argparse would take the value for a command."""
    joined: list[str] = []
    for place, word in enumerate(given):
        if word in ("app", "report", "predict") and joined[-1:] != ["--folder"]:
            return joined + given[place:]
        if joined and re.fullmatch(r"--[^=]+", joined[-1]) and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _warn(message: object) -> None:
    print(f"workbench: warning: {at_the_shell(str(message))}", file=sys.stderr)


def _read(options: argparse.Namespace, *, whole: bool = False) -> Any:
    from workbench.app.explorer.first_view import as_table
    from workbench.io.reading import read

    reading = {name: value for name, value in vars(options).items() if name in KEYWORDS}
    return as_table(read(options.file, **reading), whole=whole)


def _predict(options: argparse.Namespace) -> Path:
    import workbench as wb
    from workbench.data.checks import quoted
    from workbench.data.labels import sample_names

    output = options.output or Path(f"{Path(options.file).stem}-predicted.xlsx")
    for given in options.file, getattr(options, "sd", options.file):
        if output.exists() and Path(str(given)).exists() and output.samefile(str(given)):
            raise ValueError(f'"{output}" holds the new samples. Choose another name with -o.')
    found = wb.predict(wb.load(options.model), _read(options, whole=True))
    wb.export(found, output)
    if "unlike" in found and len(names := sample_names(found, found["unlike"].values)):
        _warn(
            f"{len(names):,} of {found.sizes['sample']:,} samples are unlike the model's own, so "
            f"do not trust their predictions: {quoted(names)}."
        )
    return output


def _report(options: argparse.Namespace) -> Path:
    import workbench as wb
    from workbench.app.explorer.pipeline import Pipeline
    from workbench.app.report.document import checked_path

    source = Path(options.file)
    output = options.output or Path(f"{source.stem}-report.html")
    checked_path(output)  # now, and not after a long fit
    pipeline = Pipeline(_read(options))
    recipe, note = pipeline.first_recipe(**{} if options.rank is None else {"rank": options.rank})
    if note:
        _warn(note)
    analysis = pipeline.follow(recipe)
    if analysis.flagged:
        _warn(analysis.flagged)
    title = analysis.title
    views: dict[str, Any] = {title: analysis.view}
    if analysis.plain:
        views["Beside plain PCA"] = wb.panels.compare(analysis.plain | {title: analysis.view})
    wb.report(
        views,
        output,
        title=options.title or source.name,
        notes=" ".join(filter(None, (note, analysis.advice, analysis.flagged))),
        profiles=not options.no_profiles,
    )
    return output
