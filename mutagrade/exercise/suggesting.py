"""Writes tests for an exercise from its inputs, and from those on which wrong code differs."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import structs

from ..counterexample.calls.search import CallSearch
from ..counterexample.covering import covering_tests
from ..counterexample.properties import joined, with_examples
from ..counterexample.proposals import Proposal, proposals_for, with_distinct_names
from ..counterexample.proving import Kills, Witnessed, WrittenTests, unsuggested
from ..counterexample.rendering import render_tests
from ..files import write_atomically, write_new
from ..mutation.results import MatrixReport
from ..probe.protocol import Finding
from ..process.session import Session
from ..project.model import Suite
from ..project.suites import test_files, user_suite
from ..source.code import Mutant, is_generated_id
from ..source.names import imported_names
from ..source.syntax import read_text, try_parse
from ..suite.headers import Header, catalogue
from .judges import calls_of_suite, search_for
from .model import Exercise
from .mutating import MatrixRequest, SuiteGrader


class ExerciseTests:
    """The tests import the unit as `suite` does, and have headers unless the exercise's own tests do without."""

    def __init__(self, session: Session, exercise: Exercise, suite: Suite) -> None:
        self._session, self._exercise = session, exercise
        trees = [try_parse(read_text(file)) for file in test_files(suite)]
        self._imported = {name for tree in trees if tree for name in imported_names(tree)}
        self._has_headers = any(
            header != Header(header.name) for header in catalogue(test_files(exercise.project.suite))
        )

    def text(self, proposals: Sequence[Proposal], catches: Mapping[str, Sequence[str]]) -> str:
        title, units = self._exercise.id, self._exercise.project.units
        return render_tests(title, units, self._imported, proposals, catches, with_headers=self._has_headers)

    @contextmanager
    def within(self, suite: Suite, file: Path) -> Iterator[WrittenTests]:
        """A written test counts only if it passes on all right code."""
        whole = suite if file in test_files(suite) else structs.replace(suite, paths=(*suite.paths, str(file)))
        with closing(SuiteGrader(self._session, self._exercise, MatrixRequest(whole, right_solutions=True))) as grader:
            yield WrittenTests(grader.suite, grader.vetted.get().usable, lambda test: Path(test.file).resolve() == file)

    @contextmanager
    def alone(self, proposals: Sequence[Proposal]) -> Iterator[WrittenTests]:
        with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
            file = Path(folder, "test_suggested.py").resolve()
            file.write_text(self.text(proposals, {}), encoding="utf-8")
            with self.within(user_suite(self._exercise.project, file), file) as written:
                yield written


def _covering(session: Session, exercise: Exercise, suite: Suite, found: Sequence[Finding]) -> list[Proposal]:
    search = search_for(session, exercise)
    if not (exercise.known.inputs and isinstance(search, CallSearch)):
        return []
    tried = calls_of_suite(session, structs.replace(exercise.project, suite=suite), search.interface)
    return covering_tests(search.samples(), [call for calls in tried.values() for call in calls], found)


def _witnessed(session: Session, exercise: Exercise, report: MatrixReport, mutants: Sequence[Mutant]) -> Witnessed:
    """The mutants of a suite that cannot be graded, such as an empty one, have not met the search yet."""
    gaps = {mutant: each.findings for mutant, each in zip(mutants, report.mutants, strict=True) if each.status.is_gap}
    if not report.message:
        return gaps
    search, project = search_for(session, exercise), exercise.project
    found = session.map(lambda each: search.examine_survivor(project.candidate(each.id, each.sources), None), gaps)
    return {mutant: examined.findings for mutant, examined in zip(gaps, found, strict=True)}


def _chosen(tests: ExerciseTests, witnessed: Witnessed, proposals: Sequence[Proposal]) -> Kills:
    """A copy of a property may not load away from its own folder, and then the others go without it."""
    for tried in (proposals, [each for each in proposals if not each.is_favoured]):
        with tests.alone(tried) as written:
            if written.has_loaded or not any(each.is_favoured for each in tried):
                return written.choose_alone(witnessed, tried)
    return {}


def _written(
    tests: ExerciseTests, suite: Suite, witnessed: Witnessed, proposals: Sequence[Proposal], file: Path
) -> Kills:
    proposals, claimed = joined(proposals, _chosen(tests, witnessed, proposals) if proposals else {})
    if not claimed:
        return {}
    # A header names no borrowed mutant, which `verify` would not find. Generated ids shift whenever the reference is
    # edited, so they are a last resort, for a test that has no other purpose.
    named = {mutant.id for mutant in witnessed if mutant.origin == "named" and not mutant.is_borrowed}
    wanted = {each.name for each in proposals if each.is_wanted}

    def text(kills: Kills) -> str:
        catches = {
            test: [each for each in names if each in named]
            or [each for each in names if is_generated_id(each) and test not in wanted]
            for test, names in kills.items()
        }
        return tests.text([each for each in proposals if each.name in kills], catches)

    write_new(file, text(claimed))  # Only there do the suite's conftests apply to it.
    held: Kills = {}
    try:
        with tests.within(suite, file.resolve()) as written:
            held = written.holding(claimed, witnessed, wanted)
        write_atomically(file, text(held))
    finally:
        if not held:
            file.unlink()
    return held


def with_suggestions(
    session: Session, exercise: Exercise, suite: Suite, report: MatrixReport, mutants: Sequence[Mutant], file: Path
) -> MatrixReport:
    """Writes `file` if any test holds, and adds the survivors that each kills, alone and within `suite`."""
    witnessed = _witnessed(session, exercise, report, mutants)
    found = [
        (finding, each.name if each.origin == "named" else "") for each in witnessed for finding in witnessed[each]
    ]
    proposals = [
        *_covering(session, exercise, suite, [finding for finding, _ in found]),
        *with_examples(report.mutants, test_files(suite)),
        *proposals_for(found),
    ]
    held = _written(ExerciseTests(session, exercise, suite), suite, witnessed, with_distinct_names(proposals), file)
    return structs.replace(
        report,
        suggested={test: tuple(names) for test, names in held.items()},
        unsuggested=unsuggested(witnessed, held, lambda _: "no input that was tried shows a difference"),
    )
