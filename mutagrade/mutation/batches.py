"""Which mutants may lie on disk together while plain pytest confirms that no test notices them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ..source.code import Edit
from ..source.outline import Definition
from .plans import Plan

_CALLED = re.compile(r"(?<!def )\b(\w+)\(")


@lru_cache(maxsize=4096)
def _names_called(text: str, function: Definition) -> frozenset[str]:
    return frozenset(_CALLED.findall("\n".join(text.split("\n", function.last)[function.first - 1 : function.last])))


def _touch(one: Edit, other: Edit) -> bool:
    return one.start <= other.end and other.start <= one.end


class _Batch:
    """Two mutants that run could hide each other, so they never share a function, nor lie in a caller and its callee.

    Those that no test runs cannot, and need only change different text.
    """

    def __init__(self) -> None:
        self.plans: list[Plan] = []
        self._by_function: dict[tuple[str, str], list[Plan]] = {}
        self._running: set[str] = set()  # the names of the functions whose mutants run
        self._called: set[str] = set()  # by those

    def add_if_fitting(self, plan: Plan) -> bool:
        edit, runs = plan.edit, plan.reach.is_anything
        beside = self._by_function.setdefault((edit.unit.path, edit.function), [])
        if any(runs or other.reach.is_anything or _touch(edit, other.edit) for other in beside):
            return False
        if runs and plan.around:
            calls = _names_called(edit.unit.reference, plan.around)
            if plan.around.name in self._called or not calls.isdisjoint(self._running):
                return False
            self._running.add(plan.around.name)
            self._called |= calls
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
