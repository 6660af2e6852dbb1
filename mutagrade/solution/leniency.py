"""The allowances that a lenient check makes for a flawed solution, and the notes that tell the learner of them."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..exercise.model import Exercise
from ..exercise.signatures import defines_any, departures, names_missing, public_names
from ..once import Once
from ..process.session import Session
from ..project.suites import suite_trees
from ..source.cells import cells_in, is_notebook, with_line_named
from ..source.code import Candidate, Unit
from ..source.doctests import doctests_of
from ..source.names import Function, bound_in_scope, bound_names
from ..source.syntax import parse, read_text, try_parse
from ..source.top_level import droppable, guarded, statement_name, without_statements
from ..text import clip, printable
from .remarks import names_by_test, with_places
from .results import CheckReport
from .runner import SolutionRunner

_STAND_INS = "__import__('importlib').import_module('mutagrade.solution.stand_ins')"
_FINDS_DOCTESTS = re.compile(r"testmod|run_docstring_examples|DocTestSuite|DocTestFinder|-m', 'doctest")
_UNDEFINED = re.compile(r"raises NameError: name '(\w+)' is not defined")
_MOST_ROUNDS = 8  # A round ends at a hang or an exit, or finds every statement that raises.
_MOST_HANGS = 3
_MOST_NOTES = 8
_ALIKE = 0.8  # Names that are this similar may be the same one, mistyped.
_NOTE_LENGTH = 400


class Allowed(NamedTuple):
    text: str
    notes: list[str]


class Demands(NamedTuple):
    """What the tests, the inputs and the probe need of a solution, beyond its contract."""

    keywords: Collection[str] = ()  # They may pass an argument by each of these names.
    imported: Collection[str] = ()  # They take these names with `from`, or all if it holds "*".
    runs_doctests: bool = False  # They run the doctests that they find in the solution.


def demands_of(exercise: Exercise) -> Demands:
    files: list[Path] = [file for file in (exercise.known.inputs, exercise.known.probe) if file]
    trees = [*suite_trees(exercise.project.suite), *filter(None, (try_parse(read_text(file)) for file in files))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    keys = [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    quoted = {key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)}
    return Demands(
        quoted | {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg},
        {alias.name for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names},
        any(_FINDS_DOCTESTS.search(ast.unparse(tree)) for tree in trees),
    )


def _near_miss(name: str, defined: Collection[str]) -> str:
    by_lower_case = {each.lower(): each for each in defined}
    close = get_close_matches(name.lower(), by_lower_case, 1, _ALIKE)
    return f" If {by_lower_case[close[0]]} is meant, rename it." if close else ""


def _stand_ins(unit: Unit, text: str, imported: Collection[str]) -> Allowed:
    """Defines stand-ins for missing names, as a test file that imports one would otherwise lose all its tests."""
    if not (missing := names_missing(unit, text)):
        return Allowed("", [])
    owed = bound_names(parse(unit.contract or "").body)
    lines, notes, others = [], [], bound_names(parse(text).body).keys() - owed.keys()
    for name in missing:
        if isinstance(owed.get(name), Function | ast.ClassDef):
            maker = "missing_class" if isinstance(owed[name], ast.ClassDef) else "missing_function"
            lines.append(f"{name} = {_STAND_INS}.{maker}({name!r})\n")
        elif name in imported or "*" in imported:
            lines.append(f"{name} = {_STAND_INS}.missing_value({name!r})\n")
        notes.append(
            f"{name} is missing, so the tests that use it fail. The rest was graded.{_near_miss(name, others)}"
        )
    return Allowed("".join(lines), notes)


def allowed_for(unit: Unit, text: str, demands: Demands) -> Allowed:
    """Returns `text`, which must parse, with any stand-ins and keyword adapters appended, and notes on them."""
    added, notes = _stand_ins(unit, text, demands.imported)
    for name, departure in departures(unit, text).items():
        passed = {wanted: given for wanted, given in departure.renamed.items() if wanted in demands.keywords}
        if passed:
            added += f"{_STAND_INS}.accept_keywords(globals(), {name!r}, {passed!r})\n"
        if departure.renamed and (passed or not unit.has_derived_contract):
            pairs = " and ".join(f"{given} for {wanted}" for wanted, given in departure.renamed.items())
            notes.append(f"{name} has other parameter names than the contract: {pairs}. That was accepted.")
        elif not (departure.renamed or departure.is_missing_at_top or unit.has_derived_contract):
            notes.append(f"{with_line_named(departure.message, text)} The rest was graded.")
    return Allowed(text + added, notes)


def _left_out(text: str, causes: Mapping[int, str]) -> Iterator[str]:
    """Names each statement with its cause. One that only lacks what an earlier one would have set is not at fault."""
    unset: set[str] = set()
    for position, cause in sorted(causes.items()):
        lacked = _UNDEFINED.match(cause)
        reason = f"needs {lacked[1]} from a line that was left out" if lacked and lacked[1] in unset else cause
        if cause == "reads input" and not is_notebook(text):
            reason += ", so it runs only when the file is run as a program"
        yield f"{statement_name(text, position)}: it {reason}."
        unset |= bound_in_scope([parse(text).body[position]])


def _cell_notes(candidate: Candidate) -> list[str]:
    cells = (cell for source in candidate.sources for cell in cells_in(source.text) if cell.problem)
    return [f"Left out cell {cell.number}, which Python cannot read at {cell.problem}" for cell in cells]


class AllowanceRunner:
    """Runs a solution with allowances. A notebook's failing statements are left out even under a strict check."""

    def __init__(self, session: Session, exercise: Exercise) -> None:
        self.runner = SolutionRunner(session, exercise)
        self._units = {unit.module: unit for unit in exercise.project.units}
        self._owed = {module: public_names(unit) for module, unit in self._units.items() if not unit.is_optional}
        self._demands = Once(lambda: demands_of(exercise))
        self._mentions = Once(lambda: names_by_test(suite_trees(exercise.project.suite)))

    def _with_stand_ins(self, candidate: Candidate) -> tuple[Candidate, list[str]]:
        sources, notes = [], []
        for source in (each for each in candidate.sources if each.module in self._owed and try_parse(each.text)):
            allowed = allowed_for(self._units[source.module], source.text, self._demands.get())
            sources.append(structs.replace(source, text=allowed.text))
            notes += allowed.notes
        return candidate.overlaid(sources), notes

    def _with_teachers_doctests(self, candidate: Candidate) -> Candidate:
        """A solution could otherwise pass by deleting its examples."""
        sources = []
        for source in candidate.sources if self._demands.get().runs_doctests else ():
            if source.module in self._units:
                doctests = doctests_of(parse(self._units[source.module].reference))
                sources.append(
                    structs.replace(source, text=f"{source.text}{_STAND_INS}.use_doctests(globals(), {doctests!r})\n")
                )
        return candidate.overlaid(sources)

    def _without_failures(self, candidate: Candidate, modules: Collection[str]) -> tuple[Candidate, list[str]]:
        notes, hangs = [], 0
        for _ in range(_MOST_ROUNDS):
            sources = [source for source in candidate.sources if source.module in modules]
            trial = [structs.replace(source, text=guarded(source.module, source.text)) for source in sources]
            failures, has_hung = self.runner.failing_statements(candidate.overlaid(trial))
            kept = []
            for source in (each for each in sources if each.module in failures):
                positions = droppable(source.text) & failures[source.module].keys()
                causes = {position: failures[source.module][position] for position in positions}
                file = f"{source.filename}, " if source.module not in self._units else ""
                notes += [f"Left out {file}{each}" for each in _left_out(source.text, causes)]
                kept.append(structs.replace(source, text=without_statements(source.text, positions)))
            candidate, hangs = candidate.overlaid(kept), hangs + has_hung
            if not kept or hangs == _MOST_HANGS:
                break
        return candidate, notes

    def _has_work(self, candidate: Candidate) -> bool:
        texts = {source.module: source.text for source in candidate.sources}
        return any(
            not names or defines_any(texts[module], names, or_imports=True) for module, names in self._owed.items()
        )

    def with_allowances(self, candidate: Candidate) -> Candidate:
        recovered, _ = self._without_failures(
            candidate, [each.module for each in candidate.sources if not each.is_lent]
        )
        return self._with_stand_ins(recovered)[0]

    def report(self, candidate: Candidate, kind: str | None, *, lenient: bool, tries_guesses: bool) -> CheckReport:
        def study(program: Candidate, notes: list[str]) -> tuple[CheckReport, bool, list[str]]:
            program, added = self._with_stand_ins(program) if lenient else (program, [])
            studied = self.runner.study(self._with_teachers_doctests(program), kind, tries_guesses=tries_guesses)
            return studied.report, studied.imports, notes + added

        report, imports, notes = study(candidate, [])
        own = [source for source in candidate.sources if not source.is_lent]
        if not imports and (modules := [source.module for source in own if lenient or is_notebook(source.text)]):
            recovered, dropped = self._without_failures(candidate, modules)
            if dropped and self._has_work(recovered):  # Otherwise the failed import tells the learner more.
                candidate, (report, _, notes) = recovered, study(recovered, dropped)
        report, remarks = with_places(report, candidate, self._owed, self._mentions.get())
        notes = [clip(printable(note), _NOTE_LENGTH) for note in (*remarks, *_cell_notes(candidate), *notes)]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES - 1 :] = [f"{len(notes) - _MOST_NOTES + 1} more allowances like these were made."]
        return structs.replace(report, notes=(*notes, *report.notes))
