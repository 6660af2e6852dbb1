"""The allowances that a lenient check makes for a flawed solution, and the notes that tell the learner of them."""

import ast
import builtins
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..exercise.model import Exercise
from ..exercise.signatures import defines_any, departures, names_missing, public_names
from ..once import Once
from ..process.session import Session
from ..project.suites import suite_trees
from ..source.cells import cells_in, is_notebook, line_name, with_line_named
from ..source.code import LARGE_SOURCE, Candidate, Unit
from ..source.names import Function, bound_in_scope, bound_names
from ..source.syntax import parse, read_text, try_parse
from ..source.top_level import droppable, guarded, statement_name, without_statements
from ..text import clip, printable
from .results import CheckReport
from .runner import SolutionRunner

_STAND_INS = "__import__('importlib').import_module('mutagrade.solution.stand_ins')"
_MOST_ROUNDS = 8  # A round ends at a hang or an exit, or finds every statement that raises.
_MOST_HANGS = 3
_MOST_NOTES = 8
_NOTE_LENGTH = 400


class Allowed(NamedTuple):
    text: str
    notes: list[str]


def keywords_passed(exercise: Exercise) -> set[str]:
    """Returns every name by which the tests, the inputs or the probe may pass an argument."""
    files: list[Path] = [file for file in (exercise.known.inputs, exercise.known.probe) if file]
    trees = [*suite_trees(exercise.project.suite), *filter(None, (try_parse(read_text(file)) for file in files))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    keys = [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    quoted = {key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)}
    return quoted | {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}


def _stand_ins(unit: Unit, text: str) -> Allowed:
    """Defines stand-ins for missing names, as a test file that imports one would otherwise lose all its tests."""
    owed = bound_names(parse(unit.contract or "").body)
    lines, notes = [], []
    for name in names_missing(unit, text):
        maker = "missing_class" if isinstance(owed.get(name), ast.ClassDef) else "missing_function"
        lines.append(f"{name} = {_STAND_INS}.{maker}({name!r})\n")
        notes.append(f"{name} is missing, so the tests that use it fail. The rest was graded.")
    return Allowed("".join(lines), notes)


def allowed_for(unit: Unit, text: str, keywords: Collection[str]) -> Allowed:
    """Returns `text`, which must parse, with any stand-ins and keyword adapters appended, and notes on them."""
    added, notes = _stand_ins(unit, text)
    for name, departure in departures(unit, text).items():
        passed = {wanted: given for wanted, given in departure.renamed.items() if wanted in keywords}
        if passed:
            added += f"{_STAND_INS}.accept_keywords(globals(), {name!r}, {passed!r})\n"
        if departure.renamed and (passed or not unit.has_derived_contract):
            pairs = " and ".join(f"{given} for {wanted}" for wanted, given in departure.renamed.items())
            notes.append(f"{name} has other parameter names than the contract: {pairs}. That was accepted.")
        elif not (departure.renamed or departure.is_missing_at_top or unit.has_derived_contract):
            notes.append(f"{with_line_named(departure.message, text)} The rest was graded.")
    return Allowed(text + added, notes)


def _cell_notes(candidate: Candidate) -> list[str]:
    cells = (cell for source in candidate.sources for cell in cells_in(source.text) if cell.problem)
    return [f"Left out cell {cell.number}, which Python cannot read at {cell.problem}" for cell in cells]


def _rebinding_notes(candidate: Candidate, report: CheckReport) -> Iterator[str]:
    """Points at a top-level line that gives a function's name another value, which fails far from that line."""
    if not any("object is not callable" in test.message for test in report.tests if test.visibility == "visible"):
        return
    for source in candidate.sources:
        tree = try_parse(source.text) if not source.is_lent and len(source.text) < LARGE_SOURCE else None
        functions = set(dir(builtins))
        calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call)) if tree else ()
        called = {function.id for function in calls if isinstance(function, ast.Name)}
        for statement in tree.body if tree else ():
            if isinstance(statement, Function | ast.ClassDef):
                functions.add(statement.name)
                called.add(statement.name)
            elif not isinstance(statement, ast.Import | ast.ImportFrom | ast.If):
                for name in sorted(bound_in_scope([statement]) & functions & called):
                    functions.discard(name)
                    place = line_name(source.text, statement.lineno).capitalize()
                    yield f"{place} gives the name {name} another value, so it is no longer a function. Rename it."


class AllowanceRunner:
    """Runs a solution with allowances. A notebook's failing statements are left out even under a strict check."""

    def __init__(self, session: Session, exercise: Exercise) -> None:
        self.runner = SolutionRunner(session, exercise)
        self._units = {unit.module: unit for unit in exercise.project.units}
        self._keywords = Once(lambda: keywords_passed(exercise))

    def _with_stand_ins(self, candidate: Candidate) -> tuple[Candidate, list[str]]:
        sources, notes = [], []
        for source in (each for each in candidate.sources if each.module in self._units):
            allowed = allowed_for(self._units[source.module], source.text, self._keywords.get())
            sources.append(structs.replace(source, text=allowed.text))
            notes += allowed.notes
        return candidate.overlaid(candidate.name, sources), notes

    def _without_failures(self, candidate: Candidate, modules: Collection[str]) -> tuple[Candidate, list[str]]:
        notes, hangs = [], 0
        for _ in range(_MOST_ROUNDS):
            sources = [source for source in candidate.sources if source.module in modules]
            trial = [structs.replace(source, text=guarded(source.module, source.text)) for source in sources]
            failures, has_hung = self.runner.failing_statements(candidate.overlaid(candidate.name, trial))
            kept = []
            for source in (each for each in sources if each.module in failures):
                causes = failures[source.module]
                positions = sorted(droppable(source.text) & causes.keys())
                file = f"{source.filename}, " if source.module not in self._units else ""
                notes += [f"Left out {file}{statement_name(source.text, at)}: it {causes[at]}." for at in positions]
                kept.append(structs.replace(source, text=without_statements(source.text, positions)))
            candidate, hangs = candidate.overlaid(candidate.name, kept), hangs + has_hung
            if not kept or hangs == _MOST_HANGS:
                break
        return candidate, notes

    def _has_work(self, candidate: Candidate) -> bool:
        texts = {source.module: source.text for source in candidate.sources}
        owed = {module: public_names(unit) for module, unit in self._units.items()}
        return any(defines_any(texts[module], names, or_imports=True) for module, names in owed.items())

    def with_allowances(self, candidate: Candidate) -> Candidate:
        recovered, _ = self._without_failures(
            candidate, [each.module for each in candidate.sources if not each.is_lent]
        )
        return self._with_stand_ins(recovered)[0]

    def report(self, candidate: Candidate, kind: str | None, *, lenient: bool, tries_guesses: bool) -> CheckReport:
        def study(program: Candidate, notes: list[str]) -> tuple[CheckReport, bool, list[str]]:
            program, added = self._with_stand_ins(program) if lenient else (program, [])
            studied = self.runner.study(program, kind, tries_guesses=tries_guesses)
            return studied.report, studied.imports, notes + added

        report, imports, notes = study(candidate, [])
        own = [source for source in candidate.sources if not source.is_lent]
        if not imports and (modules := [source.module for source in own if lenient or is_notebook(source.text)]):
            recovered, dropped = self._without_failures(candidate, modules)
            if dropped and self._has_work(recovered):  # Otherwise the failed import tells the learner more.
                report, _, notes = study(recovered, dropped)
        notes = [
            clip(printable(note), _NOTE_LENGTH)
            for note in (*_rebinding_notes(candidate, report), *_cell_notes(candidate), *notes)
        ]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES - 1 :] = [f"{len(notes) - _MOST_NOTES + 1} more allowances like these were made."]
        return structs.replace(report, notes=(*notes, *report.notes))
