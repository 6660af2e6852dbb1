"""The command line. `main` owns the exit codes; `commands` wires each command to the API and a report."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from .. import debug
from ..errors import Exit, MutagradeError
from ..text import describe, printable
from .commands import cli
from .output import Invocation


def _spell_out_ref_deps(arguments: Sequence[str]) -> list[str]:
    """A bare --ref-deps takes no value, so that it never swallows the PATH after it."""
    spelled: list[str] = []
    for argument in arguments:
        if argument == "all" and spelled[-1:] == ["--ref-deps=failing"]:
            spelled[-1] = "--ref-deps=all"
        else:
            spelled.append("--ref-deps=failing" if argument == "--ref-deps" else argument)
    return spelled


def run(arguments: Sequence[str]) -> int:
    command = next((argument for argument in arguments if argument in cli.commands), None)
    invocation = Invocation(command, as_json="--json" in arguments)
    try:
        code = cli.main(_spell_out_ref_deps(arguments), "mutagrade", standalone_mode=False, obj=invocation)
        return int(code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return Exit.ERROR
    except click.ClickException as error:  # click would exit 2, which here means "not started"
        help_command = f"mutagrade {command} --help" if command else "mutagrade --help"
        return invocation.fail(Exit.ERROR, f"{error.format_message()} See `{help_command}`.")
    except (click.Abort, KeyboardInterrupt):
        resume = " Run the same command to carry on." if command == "grade" else ""
        return invocation.fail(Exit.INTERRUPTED, f"interrupted.{resume}")
    except MutagradeError as error:
        return invocation.fail(Exit.ERROR, printable(str(error)))
    except Exception as error:
        if debug.is_on():
            raise
        advice = "" if isinstance(error, OSError) else " This is a fault in mutagrade; MUTAGRADE_DEBUG=1 shows where."
        return invocation.fail(Exit.ERROR, f"{describe(error)}.{advice}")


def _open_closed_streams() -> None:
    """After `>&-`, output goes nowhere, and no file that is opened later takes the stream's descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode))  # noqa: SIM115 - open for good


def main() -> NoReturn:
    gc.set_threshold(50_000, 20, 100)  # imports and observations make many objects, and little garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    gc.freeze()  # Python would search all its objects for garbage as it exits
    sys.exit(code)
