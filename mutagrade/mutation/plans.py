"""What the baseline says about each mutant, and which mutants may share a run. Neither decides a status."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from ..source.code import Edit, Mutant
from ..source.outline import Definition
from ..source.statements import Outline, Site, outline_of
from ..source.syntax import span_of_lines
from ..suite.coverage import Coverage, Reach
from ..suite.worker.protocol import BUILT, SWAPPING

_CALLED = re.compile(r"(?<!def )\b(\w+(?=\()|[A-Z_][A-Z\d_]+\b)")  # A constant counts as called where it is read.
# Python falls back on one of these where another gives no answer, so they count as calling each other.
_COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
_KEEPS = re.compile(r"^\s*(global\b|@[\w.]*(cache|memo))", re.MULTILINE)
_FILLED = re.compile(r"^\s*(\w+)(?:\[.*\] *=|\.(?:append|add|extend|insert|setdefault|update)\()", re.MULTILINE)
_ASSIGNED_AT_TOP = re.compile(r"^(\w+) *[:=]", re.MULTILINE)


class Plan(NamedTuple):
    mutant: Mutant
    site: Site
    reach: Reach
    around: Definition | None

    @classmethod
    def of(cls, mutant: Mutant, coverage: Coverage, outline: Outline | None = None) -> "Plan":
        """`outline` is needed only for source that our own Python may not parse."""
        if mutant.origin == "named":
            return cls(mutant, Site(range(0), is_global=True), coverage.unknown, None)
        edit = mutant.edits[0]
        outline = outline or outline_of(edit.unit.reference)
        return cls(mutant, outline.site_of(edit), Reach(), outline.definition_at(edit.reference_line)).under(coverage)

    def under(self, coverage: Coverage) -> "Plan":
        """Returns a generated mutant's plan with the reach that this coverage gives it."""
        reach_of = coverage.reach_of_global if self.site.is_global else coverage.reach
        return self._replace(reach=reach_of(self.edit.unit, self.lines))

    @property
    def edit(self) -> Edit:
        return self.mutant.edits[0]

    @property
    def lines(self) -> Sequence[int]:
        """Returns the lines of which one must run for the mutant to matter."""
        return self.site.uses or self.site.lines

    @property
    def changes_definition(self) -> bool:
        """Returns whether the change takes effect as the function or the module is defined, as a default does."""
        return bool(self.site.uses) or self.site.is_global

    def heirs(self, coverage: Coverage) -> tuple[str, ...]:
        """Returns the tests that may use what the line has made in another test, as a cache or a table keeps it."""
        unit = self.edit.unit
        return (
            coverage.reach_of_file(unit).tests if self.around and _keeps_something(unit.reference, self.around) else ()
        )

    @property
    def needs_import(self) -> bool:
        return self.changes_definition or self.reach.on_import or self.around is None

    def fits(self, stage: str) -> bool:
        """A process that has come further holds what the original's import, or its session fixtures, have made."""
        return not (stage in SWAPPING and self.needs_import) and not (stage == BUILT and self.reach.in_session_fixture)


def _text_of(text: str, function: Definition) -> str:
    return text[slice(*span_of_lines(text, function.first, function.last))]


@lru_cache(maxsize=512)
def _names_called(text: str, function: Definition) -> frozenset[str]:
    called = frozenset(_CALLED.findall(_text_of(text, function)))
    return called.union(_COMPARISONS) if function.name in _COMPARISONS else called


@lru_cache(maxsize=512)
def _keeps_something(text: str, function: Definition) -> bool:
    """Returns whether the function looks cached, or as if it sets or fills a global."""
    own = _text_of(text, function)
    return bool(_KEEPS.search(own) or set(_FILLED.findall(own)).intersection(_ASSIGNED_AT_TOP.findall(text)))


def _touch(one: Edit, other: Edit) -> bool:
    return one.start <= other.end and other.start <= one.end


def _is_in_a_raise(plan: Plan) -> bool:
    text, first = plan.edit.unit.reference, plan.lines[0]
    return text[slice(*span_of_lines(text, first, first))].lstrip().startswith("raise ")


def _may_meet(one: Plan, other: Plan) -> bool:
    """Returns whether one test may run both mutants, and pass the result of one through the other."""
    if one.lines != other.lines and _is_in_a_raise(one) and _is_in_a_raise(other):
        return False
    if one.reach.on_import or one.reach.at_exit or other.reach.on_import or other.reach.at_exit:
        return True
    return not set(one.reach.tests).isdisjoint(other.reach.tests)


class _Batch:
    """Mutants that share a run. No test may run two in one function, or in caller and callee, lest they cancel out."""

    def __init__(self) -> None:
        self.plans: list[Plan] = []
        self._by_function: dict[tuple[str, str], list[Plan]] = {}
        # These index the mutants that run, by the name of their function and by each name that it calls.
        self._named: dict[str, list[Plan]] = {}
        self._calling: dict[str, list[Plan]] = {}

    def add_if_fitting(self, plan: Plan) -> bool:
        edit, runs = plan.edit, plan.reach.is_anything
        beside = self._by_function.setdefault((edit.unit.path, edit.function), [])
        # A mutant that runs may lead to a line beside it that otherwise does not.
        if any(_touch(edit, other.edit) or runs != other.reach.is_anything for other in beside):
            return False
        if runs:
            name = plan.around.name if plan.around else edit.function.rpartition(".")[2]
            calls = _names_called(edit.unit.reference, plan.around) if plan.around else frozenset()
            near = chain(beside, self._calling.get(name, ()), *(self._named.get(callee, ()) for callee in calls))
            if any(_may_meet(plan, other) for other in near):
                return False
            self._named.setdefault(name, []).append(plan)
            for callee in calls:
                self._calling.setdefault(callee, []).append(plan)
        beside.append(plan)
        self.plans.append(plan)
        return True


def batches_of(plans: Iterable[Plan]) -> list[list[Plan]]:
    batches: list[_Batch] = []
    for plan in sorted(plans, key=lambda each: (not each.reach.is_anything, each.edit.unit.path, each.edit.start)):
        if not any(batch.add_if_fitting(plan) for batch in batches):
            batches.append(_Batch())
            batches[-1].add_if_fitting(plan)
    return [batch.plans for batch in batches]


def all_at_once(plans: Sequence[Plan]) -> Mutant:
    return plans[0].mutant if len(plans) == 1 else Mutant("batch", tuple(plan.edit for plan in plans), "generated")
