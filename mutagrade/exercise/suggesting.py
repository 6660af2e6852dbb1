"""Writes tests for an exercise from the inputs on which wrong code differs."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import structs

from ..counterexample.proving import Kills, WrittenTests
from ..counterexample.rendering import Proposal, proposals_for, render_tests
from ..files import write_atomically, write_new
from ..mutation.results import MatrixReport
from ..process.session import Session
from ..project.model import Suite
from ..project.suites import test_files, user_suite
from ..source.code import Mutant, is_generated_id
from ..source.names import imported_names
from ..source.syntax import read_text, try_parse
from ..suite.headers import Header, catalogue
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


def suggest_tests(
    session: Session, exercise: Exercise, suite: Suite, report: MatrixReport, mutants: Sequence[Mutant], file: Path
) -> dict[str, tuple[str, ...]]:
    """Writes `file` if any test holds, and returns the survivors that each kills, alone and within `suite`."""
    witnessed = {
        mutant: each.findings for mutant, each in zip(mutants, report.mutants, strict=True) if each.status.is_gap
    }
    described = (
        (finding, mutant.name if mutant.origin == "named" else "")
        for mutant in witnessed
        for finding in witnessed[mutant]
    )
    proposals, tests = list(proposals_for(described)), ExerciseTests(session, exercise, suite)
    if not proposals:
        return {}
    # A header names no borrowed mutant, which `verify` would not find. Generated ids shift whenever the reference is
    # edited, so they are a last resort.
    named = {mutant.id for mutant in witnessed if mutant.origin == "named" and not mutant.is_borrowed}

    def text(kills: Kills) -> str:
        catches = {
            test: [each for each in names if each in named] or list(filter(is_generated_id, names))
            for test, names in kills.items()
        }
        return tests.text([each for each in proposals if each.name in kills], catches)

    with tests.alone(proposals) as written:
        claimed = written.choose_alone(witnessed, proposals)
    if not claimed:
        return {}
    write_new(file, text(claimed))  # Only there do the suite's conftests apply to it.
    held: Kills = {}
    try:
        with tests.within(suite, file.resolve()) as written:
            held = written.holding(claimed, witnessed)
        write_atomically(file, text(held))
    finally:
        if not held:
            file.unlink()
    return {test: tuple(names) for test, names in held.items()}
