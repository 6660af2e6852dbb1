"""The suite's run on the project as it is: that it is green, which tests reach which lines, and what it changes."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import timeouts
from ..outcomes import StepOutcome
from ..project.snapshot import TREE
from ..source.code import Unit
from ..source.statements import first_places, places_in
from .not_run import unrun_notes
from .outside import Observed, outside_of
from .refusals import require_green, require_own_source
from .runner import SuiteRunner
from .terms import Terms
from .transcript import Test, Transcript
from .worker.events import COLLECT, COLLECTING, EXIT, FINISH
from .worker.protocol import PLAIN, Job
from .workshop import Workshop

_EVERYTHING = Job(first_failure=False)


class Reach(NamedTuple):
    """What ran any of some lines in the baseline."""

    tests: tuple[str, ...] = ()  # in the suite's order
    on_import: bool = False  # before the first test
    at_exit: bool = False  # after the last
    files: frozenset[str] | None = None  # on import: the test files that alone ran it, or None if any may depend on it

    @property
    def is_anything(self) -> bool:
        return bool(self.tests) or self.on_import or self.at_exit


class Baseline:
    def __init__(
        self,
        run: Transcript,
        traced: Transcript,
        units: Sequence[Unit],
        notes: Sequence[str],
        own_modules: Sequence[Path],
        slowdown: float,
    ) -> None:
        """`slowdown` is the most by which a tracer is likely to have lengthened `run`."""
        self.run, self.notes, self.own_modules = run, notes, own_modules
        self.tests: dict[str, Test] = {test.id: test for test in run.tests}
        self.files = {test.file for test in run.tests}
        self.positions = {test: position for position, test in enumerate(self.tests)}
        self.passed = {test for test in self.tests if run.run.passed(test)}
        self.least_seconds = sum(result.wall for result in run.steps.values()) / slowdown
        self._first_places = dict(zip((unit.reference_path for unit in units), first_places(units), strict=True))
        self.reaches_anything = bool(traced.coverage)
        self._groups = list(traced.coverage.values())
        self._groups_at: dict[int, list[int]] = {}
        for number, places in enumerate(traced.coverage):
            for place in places:
                self._groups_at.setdefault(place, []).append(number)
        self._reaches: dict[frozenset[int], Reach] = {}

    def seconds_of(self, tests: Iterable[str]) -> float:
        return sum(self.run.steps[test].wall for test in tests if test in self.run.steps)

    def in_order(self, tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(self.positions.keys() & set(tests), key=self.positions.__getitem__))

    def reach(self, unit: Unit, lines: Iterable[int]) -> Reach:
        first = self._first_places[unit.reference_path]
        groups = frozenset(group for line in lines for group in self._groups_at.get(first + line, ()))
        if groups not in self._reaches:
            steps = {step for group in groups for step in self._groups[group]}
            files = frozenset(step.removeprefix(COLLECTING) for step in steps if step.startswith(COLLECTING))
            on_import = COLLECT in steps or bool(files)
            self._reaches[groups] = Reach(
                self.in_order(steps), on_import, EXIT in steps, None if COLLECT in steps else files
            )
        return self._reaches[groups]


def _traced_run(runner: SuiteRunner, units: Sequence[Unit]) -> Transcript:
    station = runner.station
    station.marks.write_bytes(bytes(sum(map(places_in, units)) + 1))
    traced = {
        station.file_of(unit.reference_path): (first, places_in(unit))
        for unit, first in zip(units, first_places(units), strict=True)
    }
    run = runner.run(PLAIN, _EVERYTHING, traced=traced)
    run.reached([EXIT], [place for place, mark in enumerate(station.marks.read_bytes()) if mark])
    return run


def _libraries(run: Transcript, terms: Terms) -> list[str]:
    """The packages that the tests had imported by their collection, and that hold nothing of the project's."""
    installed = tuple(folder + os.sep for folder in terms.interpreter.site_folders)

    def is_library(name: str) -> bool:
        # A submodule of a framework may need settings that a conftest has yet to make.
        is_package = "." not in name and run.modules.get(name, "").startswith(installed)
        return is_package or name.partition(".")[0] in sys.stdlib_module_names

    return list(filter(is_library, run.collection_modules))


def _settle_terms(terms: Terms, run: Transcript, observed: Sequence[Observed]) -> None:
    limits = terms.project.limits
    floors = {
        test.id: max([limits.on_a_mutant, *(limits.slow_tests.get(name, 0) for name in _names_in(test))])
        for test in run.tests
    }
    terms.budgets = timeouts.project_budgets(run.run, floors)
    terms.memory_mb = max(limits.memory_mb, 2 * run.peak_memory_mb)
    terms.libraries = _libraries(run, terms)
    granted = (os.path.realpath(terms.project.root / os.path.expanduser(path)) for path in limits.writable)  # noqa: PTH111
    terms.outside = outside_of(
        observed, (path for path in granted if not Path(path).is_relative_to(terms.snapshot.tree))
    )


def _names_in(test: Test) -> list[str]:
    return test.id.rpartition("#")[0].split("::")


def _measure(runner: SuiteRunner, terms: Terms, units: Sequence[Unit], may_be_red: bool) -> Baseline:
    notes: list[str] = []
    observed: list[Observed] = []

    def observe(run: Transcript) -> Transcript:
        observed.append(Observed.of(run, terms.snapshot.tree))
        if run.run.outcome(EXIT) is StepOutcome.TIMEOUT:
            del run.steps[EXIT]
            terms.exits = False
            notes.append("A thread keeps pytest alive after its last test, so each run was ended there.")
        return run

    run = traced = observe(_traced_run(runner, units))
    # The tracer can fail a test that measures. A second run also shows which changes outside the copy recur.
    if (traced.failures and not may_be_red) or observed[0].changes:
        run = observe(runner.run(PLAIN, _EVERYTHING))
    if run.load_failure or not may_be_red:
        require_green(run, terms, runner.station)
    require_own_source(run, terms, runner.station, units)
    _settle_terms(terms, run, observed)
    notes += unrun_notes(run, terms.project, runner.station)
    copied = (file for file in run.modules.values() if Path(file).is_relative_to(runner.station.copy.folder / TREE))
    own_modules = [Path(runner.station.as_the_user_has_it(file)) for file in copied if file.endswith(".py")]
    slowdown = 1 if run is not traced else 1.2 if terms.interpreter.version >= (3, 12) else 5
    return Baseline(run, traced, units, notes, own_modules, slowdown)


def measure(workshop: Workshop, units: Sequence[Unit], *, may_be_red: bool = False) -> Baseline:
    """Records the coverage of `units`, and settles the workshop's terms. Raises ExerciseError if the suite is red."""
    baseline = workshop.alone(lambda runner: _measure(runner, workshop.terms, units, may_be_red))
    assert workshop.terms.outside is not None
    if workshop.terms.outside.sharing & {COLLECT, FINISH, EXIT}:  # even two idle servers would collide
        workshop.workers = 1
    return baseline
