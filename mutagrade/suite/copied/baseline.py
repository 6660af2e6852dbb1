"""Runs the suite on the project as it is, and refuses it with the cause if it cannot judge mutants."""

import filecmp
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ... import debug
from ...errors import ExerciseError, HarnessError
from ...groups import grouped
from ...process.outcomes import StepOutcome
from ...project.layout import has_test_cases, import_folder, own_python_files
from ...project.model import LIMITS_TABLE, Project
from ...project.snapshot import TREE
from ...source.code import Unit
from ...source.scripts import script_kind
from ...text import count, one_line, some
from ...timeouts import FIRST_TRY
from ..budgets import least_seconds, mutant_budgets
from ..coverage import Coverage, places_of
from ..results import Baseline, SuiteRun, tests_among
from ..worker.events import COLLECT, EXIT, FINISH
from ..worker.protocol import PLAIN, Job
from .outside import Changes, outside_of
from .runner import CopyRunner, Transcript
from .station import Station, Terms

_SHOWN = 5
_LONG_TEST = 3.0  # A mutant that hangs would get ten times so many seconds.
_LOAD_TESTS = re.compile(rb"^def load_tests\(", re.MULTILINE)
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""")
_EVERYTHING = Job(first_failure=False)


def _shown(file: str | Path, project: Project, station: Station) -> str:
    return Path(os.path.relpath(file, station.copy.place_of(project.root))).as_posix()


def _files_in_scope(project: Project, station: Station) -> Iterator[Path]:
    return own_python_files(station.copy.place_of(Path(next(iter(project.suite.paths), project.root))))


def skipped_files(run: Transcript, project: Project, station: Station) -> dict[str, str]:
    """Returns the skipped test files, each with its reason."""
    skipped = {file: reason for file, reason in run.test_files.items() if reason is not None}
    return {_shown(file, project, station): one_line(reason) for file, reason in skipped.items()}


def uncollected_files(run: Transcript, project: Project, station: Station) -> list[str]:
    """Returns the files with TestCase classes that pytest did not open, but that unittest or Django would run."""
    unopened = (file for file in _files_in_scope(project, station) if str(file) not in run.test_files)
    return [_shown(file, project, station) for file in unopened if has_test_cases(file)]


def django_cure(run: Transcript, project: Project) -> str:
    """Returns advice for a Django project that pytest does not know as one, and "" for any other project."""
    manage = project.root / "manage.py"
    lacks_settings = any("ImproperlyConfigured" in result.message for result in run.steps.values())
    if not lacks_settings and (not manage.is_file() or ("pytest_django" in run.modules and run.tests)):
        return ""
    named = _DJANGO_SETTINGS.search(manage.read_text(errors="replace")) if manage.is_file() else None
    return (
        "For a Django project, install pytest-django in its environment, and put these lines in a pytest.ini:\n"
        f"  [pytest]\n  DJANGO_SETTINGS_MODULE = {named[1] if named else 'yoursite.settings'}\n"
        "  python_files = tests.py test_*.py *_tests.py"
    )


def unrun_notes(run: Transcript, project: Project, station: Station) -> Iterator[str]:
    skipped = skipped_files(run, project, station)
    for reason, files in grouped(skipped, skipped.__getitem__).items():
        yield f"Skipped {some(files, _SHOWN)}: {reason}"
    left_out = (run.steps[test.id] for test in run.tests if test.id in run.steps)
    if reasons := Counter(one_line(each.message, 60) for each in left_out if each.outcome is StepOutcome.NOT_RUN):
        listed = [f"{reason or 'no reason given'} ({number:,})" for reason, number in reasons.most_common()]
        yield f"{count(reasons.total(), 'test')} did not run: {some(listed, _SHOWN)}."
    if uncollected := uncollected_files(run, project, station):
        cure = django_cure(run, project) or "To run them, add their names to `python_files` in pytest's settings."
        yield f"pytest does not collect the TestCase classes in {some(uncollected, _SHOWN)}. {cure}"
    readable = (file for file in _files_in_scope(project, station) if os.access(file, os.R_OK))
    if loaders := [_shown(file, project, station) for file in readable if _LOAD_TESTS.search(file.read_bytes())]:
        cure = "For doctests, add --doctest-modules to pytest's `addopts`."
        yield f"pytest ignores load_tests in {some(loaders, _SHOWN)}, so the tests that it adds did not run. {cure}"


def _failure_lines(run: SuiteRun, station: Station) -> str:
    lines = []
    for step in run.failures[:_SHOWN]:
        result = run.steps[step]
        is_whole_sentence = result.outcome is StepOutcome.FAILED or result.message.startswith("the ")
        cause = result.message if is_whole_sentence else f"it {result.message}"
        if step in (FINISH, EXIT) and (error := station.last_error()):
            cause += f" ({error})"
        lines.append(f"\n  {result.label}: {one_line(station.with_user_paths(cause))} {result.advice}".rstrip())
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
    differences.append(
        f"Randomness was seeded with --seed {terms.session.options.seed}, and pytest-cov and pytest-xdist were off."
    )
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
    """Raises ExerciseError unless the suite passes, since a test that fails anyway would kill every mutant."""
    cure = django_cure(run, terms.project)
    if failure := run.run.load_failure:
        cause = one_line(station.with_user_paths(failure.message), 400).rstrip(".")
        lacks_module = "ModuleNotFoundError" in failure.message
        fix = "Name the project's interpreter with --python." if lacks_module else "Make `pytest` pass first."
        raise ExerciseError(f"the tests cannot be collected: {cause}. {cure or fix}{_what_differs(run, terms)}")
    if run.tests and (failures := run.run.failures):
        failed = count(len(failures), "test") if tests_among(failures) else "pytest"
        fix = "Mend them, mark them skip or xfail, or leave them out with --deselect in PYTEST_ADDOPTS."
        raise ExerciseError(
            f"the suite is red, so no mutant was run. Before any change, {failed} failed:"
            f"{_failure_lines(run.run, station)}\n{cure or fix}{_what_differs(run, terms)}"
        )
    _require_tests(run, terms, station)


def require_own_source(run: Transcript, terms: Terms, station: Station, units: Sequence[Unit]) -> None:
    """Raises HarnessError if the tests import a unit from outside the copy, which would hide every mutant of it."""
    root, loaded = terms.project.root, {os.path.realpath(file) for file in run.modules.values()}
    for unit in units:
        real, copy = root / unit.reference_path, station.file_of(unit.reference_path)
        name = ".".join(real.relative_to(import_folder(real, root)).with_suffix("").parts).removesuffix(".__init__")
        other = Path(run.modules.get(name, copy))
        is_twin = copy not in loaded and other.is_file() and other.stat().st_size and filecmp.cmp(other, copy)
        if str(real) in loaded or (is_twin and name in run.modules):
            origin = real if str(real) in loaded else station.with_user_paths(str(other))
            raise HarnessError(
                f"the tests import {name} from {origin}, and not from the copy of {unit.reference_path} in which its "
                "mutants would be. Find the conftest, variable or installation that leads there, and make it relative."
            )


def spoiled_suite_error(run: SuiteRun, station: Station) -> HarnessError:
    """Returns the error for a suite that passed its baseline, and now fails on the original code."""
    if refused := [result.refused for result in run.steps.values() if result.refused]:
        cause = f"They were kept from changing {some(refused, 1)}, which they left alone at first."
    else:
        cause = (
            "Either a mutant has changed something that they share, such as a service or a file outside the project, "
            "or they write outside the project through a program or a compiled library, which is now refused."
        )
    return HarnessError(
        f"the tests passed at first, and now fail without any mutant:{_failure_lines(run, station)}\n{cause} "
        f"Check that `pytest` still passes, and list such files or folders as `writable` in {LIMITS_TABLE}."
    )


class Measured(NamedTuple):
    baseline: Baseline
    coverage: Coverage
    own_modules: Sequence[Path]  # The tests import these files of the project.


def _traced_run(runner: CopyRunner, units: Sequence[Unit]) -> Transcript:
    station, places = runner.station, places_of(unit.reference for unit in units)
    station.marks.write_bytes(bytes(sum(map(len, places)) + 1))
    traced = {
        station.file_of(unit.reference_path): (each.start, len(each), bool(script_kind(unit)))
        for unit, each in zip(units, places, strict=True)
    }
    run = runner.run(PLAIN, _EVERYTHING, traced=traced)
    run.reached([EXIT], [place for place, mark in enumerate(station.marks.read_bytes()) if mark])
    return run


def _libraries(run: Transcript, terms: Terms) -> list[str]:
    """Returns the standard modules and installed packages that were imported by the end of the collection."""
    installed = tuple(folder + os.sep for folder in terms.interpreter.site_folders)

    def is_library(name: str) -> bool:
        # A submodule of a framework may need settings that a conftest has yet to make.
        is_package = "." not in name and run.modules.get(name, "").startswith(installed)
        return is_package or name.partition(".")[0] in sys.stdlib_module_names

    return list(filter(is_library, run.collection_modules))


def _settle_terms(terms: Terms, run: Transcript, observed: Sequence[Changes]) -> None:
    limits = terms.project.limits
    # A mutant's time for the collection runs from the start of its process.
    timed = SuiteRun(run.steps | {COLLECT: structs.replace(run.steps[COLLECT], wall=run.seconds_to_collect)})
    terms.budgets = mutant_budgets(timed, least_seconds(run.tests, limits.least_mutant_seconds, limits))
    terms.hurried = mutant_budgets(timed, least_seconds(run.tests, FIRST_TRY, limits), FIRST_TRY)
    terms.memory_mb = max(limits.memory_mb, 2 * run.meter.peak_memory_mb if run.meter else 0)
    terms.libraries = _libraries(run, terms)
    granted = (os.path.realpath(terms.project.root / os.path.expanduser(path)) for path in terms.project.writable)  # noqa: PTH111
    terms.outside = outside_of(
        observed, (path for path in granted if not Path(path).is_relative_to(terms.snapshot.tree))
    )
    terms.session_fixtures = [] if run.has_varying_fixture else run.session_fixtures


def measure(runner: CopyRunner, terms: Terms, units: Sequence[Unit], may_be_red: bool) -> Measured:
    """Records the coverage of `units`, and settles the terms. Raises ExerciseError if the suite is red."""
    notes: list[str] = []
    observed: list[Changes] = []

    def observe(run: Transcript) -> Transcript:
        debug.log(f"the baseline has run {count(len(run.tests), 'test')}")
        observed.append(run.changes_outside(terms.snapshot.tree))
        if run.run.outcome(EXIT) is StepOutcome.TIMEOUT:
            del run.steps[EXIT]
            terms.exits = False
            notes.append("A thread keeps pytest alive after its last test, so each run was ended there.")
        return run

    run = traced = observe(_traced_run(runner, units))
    # The tracer can fail a test that measures. A second run also shows which changes outside the copy recur.
    # And where the tracer is slow, the time limits of long tests need their true times.
    is_distorted = terms.interpreter.version < (3, 12) and any(each.cpu > _LONG_TEST for each in traced.steps.values())
    if (traced.run.failures and not may_be_red) or observed[0].changes or is_distorted:
        run = observe(runner.run(PLAIN, _EVERYTHING))
    if run.run.load_failure or not may_be_red:
        require_green(run, terms, runner.station)
    require_own_source(run, terms, runner.station, units)
    _settle_terms(terms, run, observed)
    home = runner.station.copy.place_of(terms.project.suite.start)
    opened = {*map(Path, run.test_files), *(home / test.file for test in run.tests)}
    terms.test_files = [os.path.relpath(file, runner.station.copy.folder) for file in opened]
    notes += unrun_notes(run, terms.project, runner.station)
    copied = (file for file in run.modules.values() if Path(file).is_relative_to(runner.station.copy.folder / TREE))
    own_modules = [Path(runner.station.with_user_paths(file)) for file in copied if file.endswith(".py")]
    slowdown = 1 if run is not traced else 1.2 if terms.interpreter.version >= (3, 12) else 5
    baseline = Baseline(tuple(run.tests), run.run, notes=tuple(notes), slowdown=slowdown)
    loaded = set(own_modules)
    unloaded = [unit.reference_path for unit in units if terms.project.root / unit.reference_path not in loaded]
    return Measured(baseline, Coverage(baseline, units, traced.coverage, unloaded), own_modules)
