"""The suite's run on the project as it is: that it is green, which tests reach which lines, and what it changes."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...process.outcomes import StepOutcome
from ...project.snapshot import TREE
from ...source.code import Unit
from ..budgets import least_seconds, mutant_budgets
from ..coverage import Coverage, places_of
from ..results import Baseline
from ..worker.events import EXIT
from ..worker.protocol import PLAIN, Job
from .outside import Changes, outside_of
from .refusals import require_green, require_own_source, unrun_notes
from .runner import CopyRunner
from .station import Terms
from .transcript import Transcript

_EVERYTHING = Job(first_failure=False)


class Measured(NamedTuple):
    baseline: Baseline
    coverage: Coverage
    own_modules: Sequence[Path]  # The tests import these files of the project.


def _traced_run(runner: CopyRunner, units: Sequence[Unit]) -> Transcript:
    station, places = runner.station, places_of(unit.reference for unit in units)
    station.marks.write_bytes(bytes(sum(map(len, places)) + 1))
    files = (station.file_of(unit.reference_path) for unit in units)
    traced = {file: (each.start, len(each)) for file, each in zip(files, places, strict=True)}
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


def _settle_terms(terms: Terms, run: Transcript, observed: Sequence[Changes]) -> None:
    limits = terms.project.limits
    terms.budgets = mutant_budgets(run.run, least_seconds(run.tests, limits.on_a_mutant, limits))
    terms.memory_mb = max(limits.memory_mb, 2 * run.meter.peak_memory_mb if run.meter else 0)
    terms.libraries = _libraries(run, terms)
    granted = (os.path.realpath(terms.project.root / os.path.expanduser(path)) for path in terms.project.writable)  # noqa: PTH111
    terms.outside = outside_of(
        observed, (path for path in granted if not Path(path).is_relative_to(terms.snapshot.tree))
    )


def measure(runner: CopyRunner, terms: Terms, units: Sequence[Unit], may_be_red: bool) -> Measured:
    """Records the coverage of `units`, and settles the terms. Raises ExerciseError if the suite is red."""
    notes: list[str] = []
    observed: list[Changes] = []

    def observe(run: Transcript) -> Transcript:
        observed.append(run.changes_outside(terms.snapshot.tree))
        if run.run.outcome(EXIT) is StepOutcome.TIMEOUT:
            del run.steps[EXIT]
            terms.exits = False
            notes.append("A thread keeps pytest alive after its last test, so each run was ended there.")
        return run

    run = traced = observe(_traced_run(runner, units))
    # The tracer can fail a test that measures. A second run also shows which changes outside the copy recur.
    if (traced.run.failures and not may_be_red) or observed[0].changes:
        run = observe(runner.run(PLAIN, _EVERYTHING))
    if run.run.load_failure or not may_be_red:
        require_green(run, terms, runner.station)
    require_own_source(run, terms, runner.station, units)
    _settle_terms(terms, run, observed)
    notes += unrun_notes(run, terms.project, runner.station)
    copied = (file for file in run.modules.values() if Path(file).is_relative_to(runner.station.copy.folder / TREE))
    own_modules = [Path(runner.station.as_the_user_has_it(file)) for file in copied if file.endswith(".py")]
    slowdown = 1 if run is not traced else 1.2 if terms.interpreter.version >= (3, 12) else 5
    baseline = Baseline(tuple(run.tests), run.run, notes=tuple(notes), slowdown=slowdown)
    return Measured(baseline, Coverage(baseline, units, traced.coverage), own_modules)
