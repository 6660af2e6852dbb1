"""Grades a solution with the allowances that it needs: stand-ins, and failing top-level statements left out."""

from collections.abc import Collection

from msgspec import structs

from ..exercise.allowances import allowed_for, keywords_passed
from ..exercise.cells import cells_in, is_notebook
from ..exercise.model import Exercise
from ..exercise.signatures import defines_any, public_names
from ..exercise.top_level import droppable, guarded, statement_name, without_statements
from ..grading.results import CheckReport
from ..source.code import Candidate
from ..text import clip, printable
from .once import Once
from .session import Session
from .solution_runner import SolutionRunner

_MOST_ROUNDS = 8  # a round ends at a hang or an exit, or finds every statement that raises
_MOST_HANGS = 3
_MOST_NOTES = 8
_NOTE_LENGTH = 400


def _cell_notes(candidate: Candidate) -> list[str]:
    cells = (cell for source in candidate.sources for cell in cells_in(source.text) if cell.problem)
    return [f"Left out cell {cell.number}, which Python cannot read at {cell.problem}" for cell in cells]


class AllowanceRunner:
    """A notebook's failing statements are left out under a strict check too."""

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

    def report(self, candidate: Candidate, kind: str | None, *, lenient: bool, doubts: bool) -> CheckReport:
        def study(program: Candidate, notes: list[str]) -> tuple[CheckReport, bool, list[str]]:
            program, added = self._with_stand_ins(program) if lenient else (program, [])
            studied = self.runner.study(program, kind, doubts=doubts)
            return studied.report, studied.imports, notes + added

        report, imports, notes = study(candidate, [])
        own = [source for source in candidate.sources if not source.is_lent]
        if not imports and (modules := [source.module for source in own if lenient or is_notebook(source.text)]):
            recovered, dropped = self._without_failures(candidate, modules)
            if dropped and self._has_work(recovered):  # otherwise the failed import says more
                report, _, notes = study(recovered, dropped)
        notes = [clip(printable(note), _NOTE_LENGTH) for note in _cell_notes(candidate) + notes]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES - 1 :] = [f"{len(notes) - _MOST_NOTES + 1} more allowances like these were made."]
        return structs.replace(report, notes=(*notes, *report.notes))
