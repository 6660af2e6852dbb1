"""The verdicts that need no run of the exercise's tests: not started, blocked, drift, and a broken rule."""

from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from ..errors import UsageError
from ..exercise.signatures import drift, public_names
from ..exercise.stubs import Progress, is_untouched, progress_in
from ..source.cells import line_name
from ..source.code import Source, Unit
from ..text import printable
from .files.limits import TooLarge, Unusable
from .forbidden import forbidden_uses
from .results import CheckReport, CheckResult, Verdict

# This says which dependencies the reference stands in for: those that do not pass, all, or those named.
RefDeps = Literal["failing", "all"] | Collection[str] | None
_MOST_USES = 20


class UnitFile(NamedTuple):
    unit: Unit
    file_name: str
    text: str | None  # This is None if the file is missing.


class Lending(NamedTuple):
    lent: tuple[str, ...]
    blocking: tuple[str, ...]


def untested_report(exercise_id: str, result: CheckResult, message: str, needs: tuple[str, ...] = ()) -> CheckReport:
    return CheckReport(exercise_id, Verdict(result), printable(message), needs=needs)


def unusable_report(exercise_id: str, error: Unusable) -> CheckReport:
    """Work that is only too large for us may well be right, so it gets no score, and not a score of 0."""
    if isinstance(error, TooLarge):
        return untested_report(exercise_id, CheckResult.ERROR, f"not graded: {error}")
    return untested_report(exercise_id, CheckResult.NOT_STARTED, str(error))


def not_started(exercise_id: str, files: Sequence[UnitFile], absence: str) -> CheckReport | None:
    """Returns a report if the learner has not begun. `absence` says why there is no file, where that is known."""
    files = [file for file in files if not file.unit.is_optional] or files
    signs = {progress_in(unit, text) for unit, _, text in files}
    if Progress.BEGUN in signs or Progress.UNTOUCHED not in signs:
        return None
    stubs = [unit for unit, _, text in files if text is not None and is_untouched(text, unit)]
    if not stubs and any(file.text is not None for file in files):
        message = f"nothing that {exercise_id} adds is there yet. `mutagrade start {exercise_id}` says what to add."
    elif stubs:
        message = f"{PurePosixPath(stubs[0].path).name} is still the untouched stub"
    else:
        message = absence or f"{files[0].unit.path} is missing. `mutagrade start {exercise_id}` writes it."
    return untested_report(exercise_id, CheckResult.NOT_STARTED, message)


def check_ref_deps(exercise_id: str, dependencies: Sequence[str], ref_deps: RefDeps) -> None:
    if ref_deps is None or ref_deps in ("failing", "all"):
        return
    if isinstance(ref_deps, str):
        raise UsageError(f"ref_deps={ref_deps!r} must be 'failing', 'all' or a list of ids.")
    for name in ref_deps:
        if name not in dependencies:
            has = f"Its dependencies are {', '.join(dependencies)}." if dependencies else "It has none."
            raise UsageError(f"--ref-deps names {name}, which is not a dependency of {exercise_id}. {has}")


def lending(dependencies: Sequence[str], ref_deps: RefDeps, result_of: Callable[[str], CheckResult]) -> Lending:
    named = () if ref_deps is None or isinstance(ref_deps, str) else ref_deps
    lent, blocking = [], []
    for dependency in dependencies:
        if ref_deps == "all" or dependency in named:
            lent.append(dependency)
        elif result_of(dependency) is CheckResult.PASS:
            continue
        elif ref_deps == "failing":
            lent.append(dependency)
        else:
            blocking.append(dependency)
    return Lending(tuple(lent), tuple(blocking))


def blocked(exercise_id: str, blocking: tuple[str, ...]) -> CheckReport | None:
    if not blocking:
        return None
    return untested_report(exercise_id, CheckResult.BLOCKED, f"{exercise_id} needs {', '.join(blocking)}", blocking)


def _first_of(problems: Sequence[str]) -> str:
    return f"{problems[0]} ({len(problems) - 1} more like it)" if len(problems) > 1 else problems[0]


def drifted(exercise_id: str, files: Sequence[UnitFile], *, lenient: bool) -> CheckReport | None:
    for unit, name, text in files:
        if unit.is_optional or (text is None and lenient and unit.has_derived_contract):
            continue
        problems = (
            [f"it is missing. `mutagrade start {exercise_id}` writes it."]
            if text is None
            else drift(unit, text, lenient=lenient)
        )
        if problems:
            return untested_report(exercise_id, CheckResult.DRIFT, f"{name}: {_first_of(problems)}")
    return None


def ruled_out(
    exercise_id: str, files: Sequence[UnitFile], helpers: Sequence[Source], rules: Sequence[str]
) -> CheckReport | None:
    """Returns a failing report if the solution uses something forbidden, whether or not it would pass the tests."""
    texts: list[tuple[str, str, list[str] | None, bool]] = [
        (name, text, public_names(unit) or None, unit.is_program) for unit, name, text in files if text
    ]
    texts += [(helper.filename, helper.text, None, False) for helper in helpers]
    uses = tuple(
        printable(f"{name}, {line_name(text, line)}: {rule} is ruled out in this task")
        for name, text, owed, is_program in texts
        for line, rule in forbidden_uses(text, rules, owed, is_program=is_program)
    )[:_MOST_USES]
    if not uses:
        return None
    return CheckReport(exercise_id, Verdict(CheckResult.FAIL), _first_of(uses), forbidden=uses)


def untested_dependency(exercise_id: str) -> CheckReport:
    """Returns the pass that a dependency with no tests gets once it is started and free of drift."""
    return untested_report(exercise_id, CheckResult.PASS, "it has no tests; its signatures match")
