"""Makes a command of each function of the API: its flags come from the signature, and its output from `report`."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import nullcontext
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import click

import mutagrade

from ..exercise.folder import guessed_inputs
from ..mutation.results import Patch
from ..options import Argument, Flag, Options
from ..report import summaries
from ..report.check_text import check_lines, learner_tests_lines
from ..report.gaps_text import accept_lines
from ..report.matrix_text import matrix_lines, mutate_lines, suggestion_lines
from ..report.pull_request import annotations
from ..report.style import paint, verbatim
from .output import Invocation, echo, progress_bar

Given = Mapping[str, Any]  # It has the arguments of a command, by their names in the API.


def _check_lines(report: "mutagrade.CheckReport", given: Given) -> Iterable[str]:
    yield from check_lines(report, given["verbose"])
    if report.learner_tests:
        yield from learner_tests_lines(report.learner_tests)


def _mutate_lines(report: "mutagrade.MatrixReport", given: Given) -> Iterable[str]:
    yield from mutate_lines(report, given["verbose"])
    if given["suggest"] and not report.is_unfinished:
        yield from suggestion_lines(report, given["suggest"])


def _merge_lines(report: "mutagrade.MatrixReport", given: Given) -> Iterable[str]:
    return matrix_lines(report) if report.threshold is None else mutate_lines(report, given["verbose"])


def _annotations(report: "mutagrade.MatrixReport") -> Iterable[str]:
    is_wanted = os.environ.get("GITHUB_ACTIONS") == "true" and report.is_project and not report.shard
    return annotations(report) if is_wanted else ()


def _patch_lines(patch: Patch, given: Given) -> Iterable[str | bytes]:
    """Only a terminal needs the source made safe. A file or a pipe gets the very bytes."""
    if sys.stdout.isatty():
        return verbatim(patch.diff.replace("\r", ""))
    return [patch.diff.encode(patch.encoding, "backslashreplace")]


def _gradescope_lines(_: None, given: Given) -> Iterable[str]:
    yield paint(f"Wrote {given['out']}. Upload it as the autograder, worth {given['points']:g} points.")


def _announce_sandbox(given: Given) -> None:
    from ..classroom.marking import active_layers  # Only `grade` needs that package.

    echo(summaries.sandbox_line(active_layers(given["options"], required=given["require_sandbox"])), sys.stderr)


class _Output(NamedTuple):
    lines: Callable[[Any, Given], Iterable[str | bytes]]
    as_json: Callable[[Any, Given], object] = lambda result, given: result
    progress: str = ""  # The progress bar has this label.
    has_details: bool = False  # The command takes --verbose.
    before: Callable[[Given], None] = lambda given: None
    annotations: Callable[[Any], Iterable[str]] = lambda result: ()


_NOT_FLAGS = ("options", "progress", "announce", "on_disk")
_FUNCTIONS = {"list": "list_exercises", "tests": "list_tests"}
_OUTPUTS = {
    "list": _Output(lambda listings, _: summaries.list_lines(listings), lambda listings, _: {"exercises": listings}),
    "status": _Output(
        lambda standings, given: summaries.status_lines(standings, given["verbose"]),
        lambda standings, _: {"exercises": standings},
        "checking",
        has_details=True,
    ),
    "start": _Output(lambda report, _: summaries.start_lines(report)),
    "tests": _Output(lambda headers, _: summaries.catalogue_lines(headers), lambda headers, _: {"tests": headers}),
    "check": _Output(_check_lines, has_details=True),
    "diff": _Output(lambda report, _: summaries.diff_lines(report)),
    "matrix": _Output(lambda report, _: matrix_lines(report), progress="mutants", annotations=_annotations),
    "mutate": _Output(_mutate_lines, progress="mutants", has_details=True, annotations=_annotations),
    "show": _Output(_patch_lines),
    "accept": _Output(lambda report, _: accept_lines(report), progress="mutants"),
    "merge": _Output(_merge_lines, has_details=True, annotations=_annotations),
    "verify": _Output(lambda report, _: summaries.verify_lines(report), progress="verifying"),
    "new": _Output(
        lambda exercise, given: summaries.new_lines(exercise, given["folder"]),
        lambda exercise, given: {
            "id": exercise.id,
            "path": given["folder"],
            "guessed": [each.line for each in guessed_inputs(exercise)],
        },
    ),
    "grade": _Output(lambda report, _: summaries.class_lines(report), progress="submissions", before=_announce_sandbox),
    "learn": _Output(lambda report, given: summaries.learn_lines(report, given["suggest"]), progress="submissions"),
    "gradescope": _Output(_gradescope_lines, lambda _, given: {"path": given["out"]}),
}


def _value_settings(kind: Any, default: object) -> dict[str, Any]:
    """Returns what click needs in order to read a value of that type."""
    kinds = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    match [each for each in kinds if each is not type(None)]:
        case [only] if only is bool:
            return {"is_flag": True, "type": bool} | ({"flag_value": False} if default else {})
        case [only] if only in (int, float):
            return {"type": only}
        case [only] if get_origin(only) is Literal:
            return {"type": click.Choice(get_args(only), case_sensitive=False)}
        case [only] if get_origin(only) is Collection:
            return {"multiple": True}
    return {"type": str}


def _click_parameter(parameter: inspect.Parameter) -> click.Parameter:
    """A parameter without a flag is an argument."""
    kind, mark = get_args(parameter.annotation) if get_origin(parameter.annotation) is Annotated else (None, Argument())
    is_required = parameter.default is parameter.empty
    usual: dict[str, Any] = {"required": True} if is_required else {"required": False, "default": parameter.default}
    if isinstance(mark, Argument):
        number = -1 if get_origin(kind) is Collection else 1
        return click.Argument([parameter.name], metavar=mark.metavar, nargs=number, **usual)
    assert isinstance(mark, Flag)
    names = (mark.names or f"--{parameter.name.replace('_', '-')}").split()
    return click.Option(
        [*names, parameter.name],
        metavar=mark.metavar or None,
        help=mark.help,
        envvar=mark.variable,
        callback=lambda context, _, value: mark.parse(value) if mark.parse and value is not None else value,
        **usual,
        **({"type": str} if mark.parse else _value_settings(kind, parameter.default)),
    )


def build_command(name: str) -> click.Command:
    function, output = getattr(mutagrade, _FUNCTIONS.get(name, name)), _OUTPUTS[name]
    parameters = inspect.signature(function).parameters
    of_options = inspect.signature(Options).parameters if "options" in parameters else {}
    own = [parameter for parameter in parameters.values() if parameter.name not in _NOT_FLAGS]
    flags = [_click_parameter(parameter) for parameter in (*own, *of_options.values())]
    flags.append(click.Option(["--json"], is_flag=True, expose_value=False, help="Print one JSON object."))
    if output.has_details:
        flags.append(click.Option(["--verbose", "-v"], is_flag=True, help="Show everything, not just a screenful."))

    @click.pass_obj
    def run(invocation: Invocation, /, **given: Any) -> int:
        invocation.exercise_id = given.get("exercise")
        given["options"] = Options(**{option: given[option] for option in of_options})
        given |= {"announce": lambda line: echo(line, sys.stderr), "on_disk": True}
        output.before(given)
        try:
            with progress_bar(output.progress) if output.progress else nullcontext() as given["progress"]:
                result = function(**{parameter: given[parameter] for parameter in parameters})
        except mutagrade.Interrupted as interruption:
            result = interruption.report
        for line in output.annotations(result):  # GitHub reads both streams, and JSON must stand alone on its own.
            echo(line, sys.stderr if invocation.as_json else sys.stdout)
        return invocation.finish(
            output.as_json(result, given), lambda: output.lines(result, given), getattr(result, "exit", 0)
        )

    return click.Command(name, callback=run, params=flags, help=function.__doc__)
