"""`learn`: keep a class's common mistakes as named mutants, and write the tests that catch them all."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from .. import bundled
from ..classroom.roster import read_roster
from ..counterexample.calls.interface import interface_for
from ..counterexample.rendering import SIGNATURE
from ..errors import HarnessError, UsageError
from ..exercise.model import Exercise
from ..files import refuse_existing, write_new
from ..options import Options, Progress
from ..probe.findings import Finding
from ..process.outcomes import StepOutcome
from ..process.session import Session
from ..solution.checker import ClassChecker, Runnable, check_ref_deps
from ..solution.files.handed_in import Submission
from ..solution.files.limits import Unusable
from ..solution.readiness import RefDeps
from ..solution.results import CheckReport
from ..solution.runner import SolutionRunner
from ..source.code import Candidate, unit_source
from ..source.syntax import read_text
from ..text import count, one_line
from .class_tests import Program, by_behaviour, class_tests
from .learned_mutants import NewMutant, add_mutants, free_ids, mentions, stripped
from .results import LearnedMutant, LearnReport

_MOST_TRIES = 5  # members of a group, to find one that behaves the same once it is stripped


class _Lesson(NamedTuple):
    text: str
    finding: Finding
    students: int


def _students(programs: Sequence[Program]) -> int:
    return sum(len(program.students) for program in programs)


def _passes_the_tests(report: CheckReport) -> bool:
    return all(test.outcome is StepOutcome.PASSED for test in report.tests if test.counted)


class _Learner:
    def __init__(self, session: Session, exercise: Exercise, ref_deps: RefDeps) -> None:
        self._session, self._exercise = session, exercise
        self._checker = ClassChecker(session, ref_deps, lenient=False)  # a mutant must be the whole contract
        self.runner: SolutionRunner = self._checker.runner(exercise).runner
        self._unit = exercise.project.units[0]
        self._owed = interface_for(exercise.project, exercise.known.inputs).names

    def _candidate(self, submission: Submission) -> Candidate | None:
        try:
            with submission.open(self._exercise) as work:
                planned = self._checker.plan(self._exercise, work, {})
        except (Unusable, HarnessError):
            self._session.raise_if_closed()
            return None
        return planned.candidate if isinstance(planned, Runnable) else None

    def _program(self, item: tuple[int, tuple[Candidate, list[str]]]) -> Program | None:
        number, (candidate, students) = item
        candidate = structs.replace(candidate, name=f"program {number}")
        try:
            studied = self.runner.study(candidate, tries_guesses=True)
            return Program(candidate, students, studied.report, studied.behaviour)
        except HarnessError:  # `grade` gives it a row of its own
            self._session.raise_if_closed()
            return None

    def programs(self, submissions: Sequence[Submission], progress: Progress) -> list[Program]:
        students: dict[Candidate, list[str]] = {}
        for submission, candidate in zip(submissions, self._session.map(self._candidate, submissions), strict=True):
            if candidate:
                students.setdefault(candidate, []).append(submission.student)
        programs = []
        for done, program in enumerate(self._session.map(self._program, enumerate(students.items())), 1):
            programs += [program] if program else []
            progress(done, len(students))
        return programs

    def lesson(self, group: Sequence[Program]) -> _Lesson | None:
        """The shortest member that still behaves so with nothing but its code, and with no helper."""
        unit, names = self._unit, " ".join(student for program in group for student in program.students)
        sources = [source for each in group for source in each.candidate.sources if source.module == unit.module]
        texts = sorted({stripped(source.text, self._owed) for source in sources}, key=lambda text: (len(text), text))
        for text in [each for each in texts if not mentions(each, names, unit.reference)][:_MOST_TRIES]:
            candidate = self._exercise.project.candidate("learned mutant", [unit_source(unit.path, text)])
            report, behaviour, _ = self.runner.study(candidate)
            if behaviour == group[0].behaviour and report.findings and not report.message:
                return _Lesson(text, min(report.findings, key=lambda each: each.witness.size), _students(group))
        return None


def _new_mutant(name: str, lesson: _Lesson) -> NewMutant:
    finding = lesson.finding
    verb = "" if finding.got.startswith("raises ") else "gives "
    got = finding.got.partition(":")[0] if finding.got.startswith("raises ") else finding.got
    description = one_line(f"{finding.witness.text} {verb}{got}", 300)
    return NewMutant(name, lesson.text, description, one_line(f"{description}; expected {finding.expected}", 500))


def _check_folder(exercise: Exercise) -> None:
    root = exercise.project.root
    if root.is_relative_to(bundled.ROOT / "exercises") or root == bundled.ROOT:
        raise UsageError(
            f"{exercise.id} is bundled, and `learn` adds files to an exercise. Copy {root}, and give the copy."
        )
    if not (root / "pyproject.toml").is_file() or not exercise.project.units[0].aliases:
        raise UsageError(f"`learn` adds files to an exercise folder, and {exercise.id} is a module of a course.")


def _was_suggested(path: Path) -> bool:
    return path.is_file() and read_text(path).startswith(SIGNATURE)


def learn_from_class(
    exercise: Exercise,
    submissions: Path,
    suggest: Path | None,
    ref_deps: RefDeps,
    options: Options | None,
    progress: Progress,
) -> LearnReport:
    _check_folder(exercise)
    check_ref_deps(exercise, ref_deps)
    notes = []
    if suggest and _was_suggested(suggest):
        notes.append(f"{suggest} is from an earlier run, and was left as it is.")
        suggest = None
    elif suggest:
        refuse_existing(suggest)
    with contextlib.ExitStack() as stack:
        roster = read_roster(exercise, submissions, exercise.project.root, stack)
        session = stack.enter_context(Session(options, hidden=[submissions]))
        learner = _Learner(session, exercise, ref_deps)
        if suggest and not learner.runner.search.writes_tests:
            raise UsageError(f"--suggest needs a probe with as_test(), and {exercise.id} has none. Add one.")
        programs = learner.programs(roster.submissions, progress)
        wrong = [program for program in programs if program.is_wrong]
        groups = by_behaviour([each for each in wrong if each.report.findings and each.behaviour.wrong])
        known = learner.runner.namer.behaviours.get().values()
        fresh = [group for group in groups if group[0].behaviour not in known]
        common = [group for group in fresh if _students(group) > 1]
        lessons = list(filter(None, session.map(learner.lesson, common)))
        suggestions = class_tests(session, exercise, learner.runner.search, programs) if suggest else None

    ids = free_ids([mutant.id for mutant in exercise.known.mutants])
    mutants = [_new_mutant(next(ids), lesson) for lesson in lessons]
    if mutants:
        add_mutants(exercise.project.root, mutants)
    if suggest and suggestions and suggestions.kills:
        write_new(suggest, suggestions.text)
    elif suggest:
        notes.append(f"There is no new test to suggest, so {suggest} was not written.")
    if len(lessons) < len(common):
        left = count(len(common) - len(lessons), "group")
        notes.append(f"Left out {left}, whose code needs a helper file or a student's name to behave as it does.")
    if doubted := _students([each for each in programs if each.report.doubts]):
        notes.append(
            f"{count(doubted, 'passing submission')} may be wrong too, but only on guessed inputs. `grade` lists "
            "those, and writes out a strategies/inputs.py that would decide."
        )
    students = {program.candidate.name: len(program.students) for program in programs}
    kills = suggestions.kills if suggestions else {}
    return LearnReport(
        exercise.id,
        students=len(roster.submissions),
        wrong=_students(wrong),
        known=sum(map(_students, groups)) - sum(map(_students, fresh)),
        learned=tuple(
            LearnedMutant(each.id, each.name, each.file, lesson.students)
            for each, lesson in zip(mutants, lessons, strict=True)
        ),
        pass_the_tests=_students([each for each in wrong if _passes_the_tests(each.report)]),
        suggested={test: sum(map(students.__getitem__, names)) for test, names in kills.items()},
        caught=sum(students[name] for name in {name for names in kills.values() for name in names}),
        notes=tuple(notes),
    )
