"""The mutants of a project that one run is about, before any test has run."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from ..errors import ExerciseError
from ..process.session import Session
from ..project.interpreter import Interpreter
from ..project.model import Project
from ..shelf import Shelf
from ..source.code import Mutant, Unit
from ..source.statements import Outline
from .accepted import AcceptedFile
from .generated import GeneratedMutants, Mutation, Scope, is_on_own_line
from .results import Accepted


class Share(NamedTuple):
    """One of `total` shards. The first has the number 1."""

    number: int = 1
    total: int = 1


class Entry(NamedTuple):
    place: int  # This is its position among the mutants of all the shards.
    unit: int
    mutation: Mutation
    accepted: Accepted | None
    is_on_trial: bool  # Its line has not changed, so it counts only if an earlier version of the tests kills it.


class Listing:
    def __init__(
        self, session: Session, project: Project, interpreter: Interpreter, scope: Scope, also: Collection[Unit] = ()
    ) -> None:
        """The generator starts at once. The units in `also` are listed even if none of their lines is in scope."""
        self._scope, self.notes = scope, list(project.notes)
        self.units = [unit for unit in project.units if unit in also or scope.may_have_any_of(unit)]
        self.accepted = AcceptedFile(project.root)
        self._generated = GeneratedMutants(session, self.units, project.mutmut_options)
        self._outlines = Shelf(interpreter.outlines([unit.reference for unit in self.units]))
        self._outline = lru_cache(maxsize=8)(lambda number: Outline(*self._outlines[number]))
        self._root, self._has_one_unit = project.root, len(project.units) == 1
        self._is_of_changes = any(unit.own_lines is not None for unit in project.units)
        self.entries: Shelf[Entry] = Shelf()

    def close(self) -> None:
        self._generated.close()

    def mutant_of(self, entry: Entry) -> Mutant:
        return self._scope.to_run(entry.mutation.as_mutant(self.units[entry.unit]))

    def outline_for(self, entry: Entry) -> Outline:
        return self._outline(entry.unit)

    def _leave_out(self, unit: Unit, why: str) -> None:
        if self._has_one_unit:
            raise ExerciseError(f"{self._root / unit.reference_path}, {why}")
        self.notes.append(f"Left out {unit.reference_path}, {why}")

    def _in_scope(self, was_tested: Callable[[Mutant, Outline], bool] | None) -> Iterator[tuple[Entry, Mutant]]:
        for number, (unit, mutations) in enumerate(self._generated):
            if isinstance(fault := self._outlines[number], str):  # Such a file is not Python, but a template perhaps.
                self._leave_out(unit, fault)
                continue
            if isinstance(mutations, str):
                self._leave_out(unit, f"which cannot be mutated: {mutations}.")
                continue
            mutants = [mutation.as_mutant(unit) for mutation in mutations]
            accepted = self.accepted.among(mutants, unit.reference_path)
            for mutation, mutant in zip(mutations, map(self._scope.to_run, mutants), strict=True):
                entry = Entry(0, number, mutation, accepted.get(mutant.id), not is_on_own_line(mutant))
                if not self._scope.has(mutant):
                    continue
                may_count = not (mutant.ignored or entry.accepted)
                if not entry.is_on_trial or (may_count and was_tested and was_tested(mutant, self._outline(number))):
                    yield entry, mutant

    def fill(self, share: Share, was_tested: Callable[[Mutant, Outline], bool] | None = None) -> Iterator[Mutant]:
        """Lists the share's mutants in `entries`, and yields each as it is made.

        They are dealt like cards, since neighbours cost about the same. Ignored ones cost nothing, and go round apart.
        """
        dealt, matched = Counter[bool](), set[str]()
        for place, (entry, mutant) in enumerate(self._in_scope(was_tested)):
            matched |= self._scope.matching(mutant)
            dealt[bool(mutant.ignored)] += 1
            if (dealt[bool(mutant.ignored)] - share.number) % share.total == 0:
                self.entries.append(entry._replace(place=place))
                yield mutant
        if not (matched and self._is_of_changes):  # A name may stand for a line that has not changed.
            self._scope.require_each(matched)
