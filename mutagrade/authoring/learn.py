"""Keeps a class's common mistakes as named mutants, cut down to the code that the task needs."""

import ast
import builtins
import contextlib
import itertools
import keyword
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import tomli_w
from msgspec import structs

from .. import bundled
from ..classroom.marking import require_containment
from ..classroom.people import name_keys
from ..classroom.roster import read_roster
from ..counterexample.calls.interface import interface_for
from ..counterexample.rendering import SIGNATURE
from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.model import Exercise
from ..files import refuse_existing, write_atomically, write_new
from ..options import Options, Progress
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome
from ..process.session import Session
from ..solution.checker import ClassChecker, Runnable, check_ref_deps
from ..solution.files.handed_in import Submission
from ..solution.files.limits import Unusable
from ..solution.readiness import RefDeps
from ..solution.results import CheckReport
from ..solution.runner import SolutionRunner
from ..source.code import LEARNED, Candidate, unit_source
from ..source.names import bound_names
from ..source.syntax import parse_afresh, read_text
from ..text import count, one_line
from .class_tests import Program, by_behaviour, class_tests
from .results import LearnedMutant, LearnReport

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\da-zA-Z_]+")
_SHORTEST_NAME, _SHORTEST_NUMBER = 3, 5
_PYTHON_WORDS = {word.lower() for word in (*keyword.kwlist, *dir(builtins), *dir(list), *dir(str), *dir(dict))}
_MOST_TRIES = 5  # This many members of a group are tried, to find one that behaves the same once it is stripped.


class _WithoutRemarks(ast.NodeTransformer):
    def __init__(self, keeps_prints: bool) -> None:
        self._keeps_prints = keeps_prints

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_print = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "print"
        return (
            None
            if (is_print and not self._keeps_prints) or isinstance(node.value, ast.Constant | ast.JoinedStr)
            else node
        )

    def generic_visit(self, node: ast.AST) -> ast.AST:
        blocks = [name for name in ("body", "finalbody") if isinstance(vars(node).get(name), list) and vars(node)[name]]
        super().generic_visit(node)
        for name in blocks:
            setattr(node, name, getattr(node, name) or [ast.Pass()])
        return node


def _needed(statements: list[ast.stmt], owed: Collection[str]) -> list[ast.stmt]:
    """Returns the imports and the statements that define the owed names, or any name that those use."""
    kept = {each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)} | set[ast.stmt]()
    names = set(owed)
    while added := [each for each in statements if each not in kept and names & bound_names([each]).keys()]:
        kept.update(added)
        names.update(node.id for each in added for node in ast.walk(each) if isinstance(node, ast.Name))
    return [each for each in statements if each in kept]


def stripped(text: str, owed: Collection[str] | None, *, keeps_prints: bool = False) -> str:
    """A program owes no names, and keeps all its statements."""
    tree = _WithoutRemarks(keeps_prints).visit(parse_afresh(text))
    return (ast.unparse(tree) if owed is None else "\n\n\n".join(map(ast.unparse, _needed(tree.body, owed)))) + "\n"


def _words(text: str) -> set[str]:
    return {word.casefold() for word in _WORD.findall(text)}


def mentions(text: str, student: str, reference: str) -> bool:
    """Returns whether `text` holds a part of the student's name or number that is not an ordinary word in such code."""
    parts = {word for word in _words(student) if len(word) >= (_SHORTEST_NUMBER if word.isdigit() else _SHORTEST_NAME)}
    unusual = {word for word in _words(text) - _PYTHON_WORDS - _words(reference) if len(word) >= _SHORTEST_NAME}
    # Canvas writes a whole name as one word.
    joined = {key for pair in itertools.pairwise(_WORD.findall(text)) for key in name_keys(" ".join(pair))}
    is_within = any(
        part.startswith(word) or part.endswith(word) for part in parts for word in filter(str.isalpha, unusual)
    )
    return is_within or bool(parts & (unusual | joined - _words(reference)))


class NewMutant(NamedTuple):
    id: str
    text: str
    name: str
    symptom: str

    @property
    def file(self) -> str:
        return f"mutants/{LEARNED}/{self.id}.py"


def free_ids(taken: Collection[str]) -> Iterator[str]:
    return (name for number in itertools.count(1) if (name := f"c{number:02}") not in taken)


def _entry(mutant: NewMutant) -> str:
    values = {"id": mutant.id, "set": LEARNED, "name": mutant.name, "symptom": mutant.symptom, "hint": ""}
    return "[[mutant]]\n" + tomli_w.dumps(values)


def add_mutants(root: Path, mutants: Sequence[NewMutant], further: Mapping[Path, str]) -> None:
    """Adds the mutants and the `further` files. If it is stopped, even by Ctrl-C, it leaves the exercise as it was."""
    path = root / "mutants" / "manifest.toml"
    manifest = path.read_bytes() if path.exists() else None
    text = "\n".join([*([] if manifest is None else [read_text(path)]), *map(_entry, mutants)])
    try:
        tomllib.loads(text)
    except ValueError as error:
        raise ExerciseError(f"{path} cannot take more entries ({error}). Write its mutants as [[mutant]].") from error
    files = {root / mutant.file: mutant.text for mutant in mutants} | dict(further)
    new = {each for file in (*files, path) for each in (file, *file.parents) if not os.path.lexists(each)}
    try:
        for file, content in files.items():
            write_new(file, content)
        if mutants:
            write_atomically(path, text)
    except BaseException:
        if manifest is not None and path.read_bytes() != manifest:
            write_atomically(path, manifest)
        for each in sorted(new, reverse=True):
            with contextlib.suppress(OSError):
                (each.rmdir if each.is_dir() else each.unlink)()
        raise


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
        self._checker = ClassChecker(session, ref_deps, lenient=False)  # A mutant must meet the whole contract.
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
        except HarnessError:  # `grade` reports this error in the student's row.
            self._session.raise_if_closed()
            return None

    def programs(self, submissions: Sequence[Submission], progress: Progress) -> list[Program]:
        students: dict[Candidate, list[str]] = {}
        for submission, candidate in zip(submissions, self._session.map(self._candidate, submissions), strict=True):
            if candidate:
                students.setdefault(candidate, []).append(" ".join((submission.student, *submission.names)))
        programs = []
        for done, program in enumerate(self._session.map(self._program, enumerate(students.items())), 1):
            programs += [program] if program else []
            progress(done, len(students))
        return programs

    def lesson(self, group: Sequence[Program]) -> _Lesson | None:
        """Finds the group's shortest program that behaves the same once stripped of remarks and helpers."""
        unit, names = self._unit, " ".join(student for program in group for student in program.students)
        sources = [source for each in group for source in each.candidate.sources if source.module == unit.module]
        owed = None if unit.is_program else self._owed
        forms = {stripped(source.text, owed, keeps_prints="print" in _words(unit.reference)) for source in sources}
        texts = sorted(forms, key=lambda text: (len(text), text))
        for text in [each for each in texts if not mentions(each, names, unit.reference)][:_MOST_TRIES]:
            candidate = self._exercise.project.candidate("learned mutant", [unit_source(unit.path, text)])
            report, behaviour, _ = self.runner.study(candidate)
            if behaviour == group[0].behaviour and report.findings and not report.message:
                return _Lesson(text, min(report.findings, key=lambda each: each.witness.size), _students(group))
        return None


def _new_mutant(name: str, lesson: _Lesson) -> NewMutant:
    finding = lesson.finding
    verb = "" if finding.got.startswith(("raises ", "prints ")) else "gives "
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
    encoding: str | None,
    options: Options | None,
    progress: Progress,
) -> LearnReport:
    _check_folder(exercise)
    require_containment(options or Options())
    check_ref_deps(exercise, ref_deps)
    notes = []
    if suggest and _was_suggested(suggest):
        notes.append(f"{suggest} is from an earlier run, and was left as it is.")
        suggest = None
    elif suggest:
        refuse_existing(suggest)
    with contextlib.ExitStack() as stack:
        roster = read_roster(exercise, submissions, exercise.project.root, stack, encoding=encoding)
        session = stack.enter_context(Session(options, hidden=[submissions]))
        learner = _Learner(session, exercise, ref_deps)
        if suggest and not learner.runner.search.writes_tests:
            raise UsageError(f"--suggest needs a probe with as_test(), and {exercise.id} has none. Add one.")
        programs = learner.programs(roster.submissions, progress)
        wrong = [program for program in programs if program.is_wrong]
        groups = by_behaviour([each for each in wrong if each.report.findings and each.behaviour.wrong])
        known = learner.runner.namer.behaviours().values()
        fresh = [group for group in groups if group[0].behaviour not in known]
        common = [group for group in fresh if _students(group) > 1]
        lessons = list(filter(None, session.map(learner.lesson, common)))
        suggestions = class_tests(session, exercise, learner.runner.search, programs) if suggest else None

    ids = free_ids([mutant.id for mutant in exercise.known.mutants])
    mutants = [_new_mutant(next(ids), lesson) for lesson in lessons]
    tests = {suggest: suggestions.text} if suggest and suggestions and suggestions.kills else {}
    add_mutants(exercise.project.root, mutants, tests)
    if suggest and not tests:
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
