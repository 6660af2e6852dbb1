"""Why a project's suite cannot judge mutants, and what to do about it."""

import filecmp
import os
from collections.abc import Sequence
from pathlib import Path

from ..errors import ExerciseError, HarnessError
from ..outcomes import StepOutcome
from ..project.layout import import_folder
from ..project.limits import LIMITS_TABLE
from ..source.code import Unit
from ..text import count, one_line, some
from .not_run import django_cure, skipped_files, uncollected_files
from .station import Station
from .terms import Terms
from .transcript import Transcript
from .worker.events import EXIT, FINISH

_SHOWN = 5
_STEP_NAMES = {FINISH: "the end of the session", EXIT: "the interpreter's exit"}


def name_of(step: str, run: Transcript) -> str:
    return run.names.get(step) or _STEP_NAMES.get(step) or step.removesuffix("#0")


def failure_lines(run: Transcript, station: Station) -> str:
    lines = []
    for step in run.failures[:_SHOWN]:
        result = run.steps[step]
        is_whole_sentence = result.outcome is StepOutcome.FAILED or result.message.startswith("the ")
        cause = result.message if is_whole_sentence else f"it {result.message}"
        if step in _STEP_NAMES and (error := station.last_error()):
            cause += f" ({error})"
        lines.append(
            f"\n  {name_of(step, run)}: {one_line(station.as_the_user_has_it(cause))} {result.advice}".rstrip()
        )
    return "".join(lines)


def _what_differs(run: Transcript, terms: Terms) -> str:
    snapshot = terms.snapshot
    differences = [f"They ran under {terms.interpreter}. --python names another."]
    if refused := list(dict.fromkeys(run.refusals.values())):
        differences.insert(
            0, f"They were kept from changing {some(refused, _SHOWN)}, which is yours and not the copy's."
        )
    differences.append(f"They ran in a copy of {snapshot.tree}, without its caches, with another TMPDIR and no input.")
    if linked := [str(path.relative_to(snapshot.tree)) for path in snapshot.linked]:
        cure = f"To have one copied, list it as `writable` in {LIMITS_TABLE}."
        differences.append(f"The copy only links to {some(linked, _SHOWN)}, which cannot be changed there. {cure}")
    if "PYTHONHASHSEED" not in os.environ:
        differences.append("PYTHONHASHSEED was 0.")
    differences.append(f"Randomness was seeded with --seed {terms.seed}, and pytest-cov and pytest-xdist were off.")
    heading = (
        "If `pytest` passes in your own folder, the fault is mutagrade's. This is how its run of the tests differs:"
    )
    return "\n  - ".join([f"\n{heading}", *differences])


def _require_tests(run: Transcript, terms: Terms, station: Station) -> None:
    if any(run.run.passed(test.id) for test in run.tests):
        return
    skipped, uncollected = skipped_files(run, terms.project, station), uncollected_files(run, terms.project, station)
    if run.tests or skipped:
        reasons = [f"{file} ({reason})" for file, reason in skipped.items()]
        reasons += dict.fromkeys(run.steps[test.id].message for test in run.tests if test.id in run.steps)
        cause, fix = "every test is skipped or expected to fail", f"The reasons: {some(reasons, _SHOWN)}."
    elif uncollected:
        cause = "pytest finds no tests"
        fix = f"It does not collect {some(uncollected, _SHOWN)}. Add the name to `python_files` in pytest's settings."
    else:
        cause, fix = "pytest finds no tests", "Name the code first, and then the tests: mutagrade mutate SOURCE TESTS"
    raise ExerciseError(f"{cause}, so nothing can kill a mutant. {django_cure(run, terms.project) or fix}")


def require_green(run: Transcript, terms: Terms, station: Station) -> None:
    """A test that fails anyway would kill every mutant."""
    cure = django_cure(run, terms.project)
    if failure := run.load_failure:
        cause = one_line(station.as_the_user_has_it(failure.message), 400).rstrip(".")
        lacks_module = "ModuleNotFoundError" in failure.message
        fix = "Name the project's interpreter with --python." if lacks_module else "Make `pytest` pass first."
        raise ExerciseError(f"the tests cannot be collected: {cause}. {cure or fix}{_what_differs(run, terms)}")
    if run.tests and run.failures:
        failed = count(len(run.failures), "test") if run.failures[0] not in _STEP_NAMES else "pytest"
        fix = "Mend them, mark them skip or xfail, or leave them out with --deselect in PYTEST_ADDOPTS."
        raise ExerciseError(
            f"the suite is red, so no mutant was run. Before any change, {failed} failed:"
            f"{failure_lines(run, station)}\n{cure or fix}{_what_differs(run, terms)}"
        )
    _require_tests(run, terms, station)


def require_own_source(run: Transcript, terms: Terms, station: Station, units: Sequence[Unit]) -> None:
    """A module that the tests take from anywhere but the copy would hide every mutant of it."""
    root, loaded = terms.project.root, {os.path.realpath(file) for file in run.modules.values()}
    for unit in units:
        real, copy = root / unit.reference_path, station.file_of(unit.reference_path)
        name = ".".join(real.relative_to(import_folder(real, root)).with_suffix("").parts).removesuffix(".__init__")
        other = Path(run.modules.get(name, copy))
        is_twin = copy not in loaded and other.is_file() and other.stat().st_size and filecmp.cmp(other, copy)
        if str(real) in loaded or (is_twin and name in run.modules):
            origin = real if str(real) in loaded else station.as_the_user_has_it(str(other))
            raise HarnessError(
                f"the tests import {name} from {origin}, and not from the copy of {unit.reference_path} in which its "
                "mutants would be. Find the conftest, variable or installation that leads there, and make it relative."
            )


def spoiled(run: Transcript, station: Station) -> HarnessError:
    """For a suite that passed its baseline, and now fails on the original code."""
    if run.refusals:
        cause = f"They were kept from changing {some(list(run.refusals.values()), 1)}, which they left alone at first."
    else:
        cause = (
            "Either a mutant has changed something that they share, such as a service or a file outside the project, "
            "or they write outside the project through a program or a compiled library, which is now refused."
        )
    return HarnessError(
        f"the tests passed at first, and now fail without any mutant:{failure_lines(run, station)}\n{cause} "
        f"Check that `pytest` still passes, and list such files or folders as `writable` in {LIMITS_TABLE}."
    )
