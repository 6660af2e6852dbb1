"""Writes tests for an ordinary project's survivors, and proves them in a copy."""

import sys
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..files import write_new
from ..mutation.plans import Plan
from ..mutation.projects import ProjectRun
from ..mutation.results import MatrixReport
from ..options import Options, Progress
from ..process.confinement import is_contained
from ..process.session import Session
from ..project.interpreter import Interpreter
from ..source.code import Mutant
from ..suite.copied.station import Terms
from ..suite.copied.suite import CopiedSuite
from .messages import Orders
from .properties import joined, with_examples
from .proposals import Proposal, proposals_for, with_distinct_names
from .proving import Kills, Witnessed, WrittenTests, unsuggested
from .rendering import render_pins
from .survivors import SurvivorSearch, under_our_python, with_findings

_MOST_TESTS = 30


def require_sandbox(options: Options) -> None:
    if not options.sandbox or not is_contained():
        fix = "Run it on Linux with Landlock and libseccomp." if options.sandbox else "Leave out --no-sandbox."
        raise UsageError(f"--suggest makes calls that nobody has checked, and so needs the sandbox. {fix}")


def _tests_in(suite: CopiedSuite, file: Path) -> set[str]:
    start = suite.terms.project.suite.start
    return {test.id for test in suite.baseline.tests if (start / test.file).resolve() == file}


def _written_tests(suite: CopiedSuite, file: Path, plans: Sequence[Plan]) -> WrittenTests:
    """Returns the written tests in `file`. None of them is usable if they make another test fail."""
    baseline, own = suite.baseline, _tests_in(suite, file)
    lines = {plan.mutant.id: plan.lines for plan in plans}

    def reaching(mutant: Mutant) -> Collection[str]:
        reach = suite.coverage.reach(mutant.edits[0].unit, lines[mutant.id])
        return baseline.by_id if reach.on_import else reach.tests

    usable = baseline.passing if own.issuperset(baseline.run.failures) else ()
    return WrittenTests(suite, usable, lambda test: test.id in own, reaching)


class _Prover:
    """Runs written tests in copies of the project, with the tests in `file`."""

    def __init__(
        self, session: Session, terms: Terms, plans: Sequence[Plan], homes: Mapping[str, str], file: Path
    ) -> None:
        self._session, self._terms, self._plans, self._homes, self._file = session, terms, plans, homes, file
        self._units = list({plan.edit.unit: None for plan in plans})

    def text(self, proposals: Sequence[Proposal], kills: Kills) -> str:
        edits = {plan.mutant.id: plan.edit for plan in self._plans}
        tests = {each: [edits[name] for name in kills[each.name]] for each in proposals if each.name in kills}
        return render_pins(self._terms.project.name, tests, self._homes)

    def chosen(self, witnessed: Witnessed, proposals: Sequence[Proposal]) -> Kills:
        """The tests meet each mutant in the sandbox. If a copied property does not load there, the rest go alone."""
        project, interpreter = self._terms.project, self._terms.interpreter
        only_that_file = structs.replace(project, suite=structs.replace(project.suite, paths=(str(self._file),)))
        added = {self._file: self.text(proposals, {each.name: [] for each in proposals})}
        try:
            with under_our_python(self._session, only_that_file, interpreter, Orders(), self._units, added) as suite:
                return _written_tests(suite, self._file, self._plans).choose_alone(witnessed, proposals, _MOST_TESTS)
        except ExerciseError:
            if len(plain := [each for each in proposals if not each.is_favoured]) in (0, len(proposals)):
                raise
        return self.chosen(witnessed, plain)

    def holding(self, witnessed: Witnessed, proposals: Sequence[Proposal], kills: Kills) -> tuple[Kills, bool]:
        """Returns the kills that hold within the whole suite, and whether pytest collects the file by itself."""
        terms, added = self._terms, {self._file: self.text(proposals, kills)}
        with_the_file = partial(CopiedSuite, self._session, terms.project, terms.interpreter, self._units, added)
        with with_the_file() as suite:
            if _tests_in(suite, self._file):
                return _written_tests(suite, self._file, self._plans).holding(kills, witnessed), True
        with with_the_file(further_tests=added) as suite:
            return _written_tests(suite, self._file, self._plans).holding(kills, witnessed), False


def _nothing(report: MatrixReport, interpreter: Interpreter, obstacle: str) -> MatrixReport:
    note = f"--suggest found nothing, since {obstacle.rstrip('.')}."
    if (theirs := interpreter.version[:2]) != sys.version_info[:2]:
        note += f" The search runs under mutagrade's own Python, so install it with Python {theirs[0]}.{theirs[1]}."
    return structs.replace(report, notes=(*report.notes, note))


def with_pins(session: Session, run: ProjectRun, report: MatrixReport, file: Path, progress: Progress) -> MatrixReport:
    """Writes `file` if any test holds, and adds the witnesses and the kills to the report."""
    gaps = {result.id for result in report.mutants if result.status.is_gap}
    if not gaps or run.suite is None:
        return report
    survivors = {plan.mutant.id: plan for plan in run.plans_of(gaps)}
    terms, plans, search = run.suite.terms, list(survivors.values()), SurvivorSearch(session, run.suite)
    if obstacle := search.obstacle():
        return _nothing(report, terms.interpreter, obstacle)
    found = search.witnesses(plans, progress)
    witnessed = {plan.mutant: (found[name],) if name in found else () for name, plan in survivors.items()}
    report, root = with_findings(report, found), terms.project.root
    files = [terms.project.suite.start / each for each in sorted(run.suite.baseline.files) if each.endswith(".py")]
    pins = proposals_for((finding, "") for finding in found.values())
    proposals = with_distinct_names([*with_examples(report.mutants, files), *pins])
    place = file.resolve() if file.resolve().is_relative_to(root) else root / file.name
    prover = _Prover(session, terms, plans, search.interface.homes, place)
    try:
        proposals, kills = joined(proposals, prover.chosen(witnessed, proposals) if proposals else {})
        kills, is_collected = prover.holding(witnessed, proposals, kills) if kills else ({}, False)
    except ExerciseError as error:
        return _nothing(report, terms.interpreter, str(error).partition("\n")[0])
    if kills:
        write_new(file, prover.text(proposals, kills))
    if kills and not (is_collected and place == file.resolve()):
        note = f"The project's pytest does not collect {file}. Move it beside the other tests, and name it like them."
        report = structs.replace(report, notes=(*report.notes, note))
    return structs.replace(
        report,
        suggested={name: tuple(killed) for name, killed in kills.items()},
        unsuggested=unsuggested(witnessed, kills, lambda mutant: search.why_no_witness(survivors[mutant.id])),
    )
