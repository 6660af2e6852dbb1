"""Which tests can notice a change to a line. A set of tests is a number, with a bit for each in the usual order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import reduce
from operator import or_
from typing import NamedTuple

from ..outcomes import ON_IMPORT, Traced

_REMEMBERED_KILLERS = 8


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def positions_in(tests: int) -> Iterator[int]:
    return (position for position, digit in enumerate(reversed(f"{tests:b}")) if digit == "1")


def _by_place(traced: Traced) -> dict[int, int]:
    return {place: int(tests, 16) for tests, places in traced.by_tests.items() for place in places}


class Plan(NamedTuple):
    reaching: int = 0  # the tests that run the line
    others: int = 0  # and those that may meet what it has left behind
    loaders: frozenset[str] = frozenset()  # the test files whose collection runs it, or ON_IMPORT

    @property
    def tests(self) -> int:
        return self.reaching | self.others

    @property
    def is_uncovered(self) -> bool:
        return not (self.tests or self.loaders)


class Reach:
    """From two runs of the suite, one of them backwards.

    A line that runs for one test in the first and for another in the second feeds a cache or a shared fixture.
    """

    def __init__(self, forwards: Traced, backwards: Traced, files: Mapping[str, int], untraced: int) -> None:
        """`files` has the tests of each test file that no other file imports, and all tests under ON_IMPORT."""
        self._forwards, self._backwards, self._files = _by_place(forwards), _by_place(backwards), files
        self._untraced = untraced
        self._loaders: dict[int, set[str]] = {}
        for loader, places in forwards.by_loader.items():
            for place in places:
                self._loaders.setdefault(place, set()).add(loader if loader in files else ON_IMPORT)

    def running(self, places: Iterable[int]) -> int:
        return union(self._forwards.get(place, 0) | self._backwards.get(place, 0) for place in places)

    def _is_shared(self, place: int) -> bool:
        return bool((self._forwards.get(place, 0) ^ self._backwards.get(place, 0)) & ~self._untraced)

    def plan(self, places: Sequence[int]) -> Plan:
        loaders = frozenset(loader for place in places for loader in self._loaders.get(place, ()))
        others = self._untraced | union(self._files[loader] for loader in loaders)
        if any(map(self._is_shared, places)):
            others = self._files[ON_IMPORT]
        return Plan(self.running(places), others, loaders)

    def plan_for_default(self, places: Sequence[int], body: Sequence[int], *, shows_without_call: bool) -> Plan:
        """`places` define a function. Its defaults usually matter only where it is called."""
        defining, calling = self.plan(places), self.plan(body)
        if shows_without_call:
            return Plan(calling.reaching, defining.tests, defining.loaders)
        if calling.is_uncovered:
            return calling
        return Plan(calling.reaching, calling.others, defining.loaders | calling.loaders)


class Ranker:
    """Likely killers first: those that have killed nearby, then the quickest case of each test function in turn."""

    def __init__(self, functions: Sequence[str], seconds: Sequence[float]) -> None:
        self._functions, self._seconds = functions, seconds
        self._usual: dict[int, list[int]] = {}
        self._killers: dict[object, list[int]] = {}

    def _usual_order(self, tests: int) -> list[int]:
        if tests not in self._usual:
            seen: Counter[str] = Counter()
            turns = {}
            for position in sorted(positions_in(tests), key=self._seconds.__getitem__):
                turns[position] = seen[self._functions[position]]
                seen.update([self._functions[position]])
            self._usual[tests] = sorted(turns, key=turns.__getitem__)
        return self._usual[tests]

    def note_kill(self, position: int, neighbourhoods: Iterable[object]) -> None:
        for each in neighbourhoods:
            self._killers[each] = list(dict.fromkeys([position, *self._killers.get(each, ())]))[:_REMEMBERED_KILLERS]

    def order(self, plan: Plan, allowed: int, neighbourhoods: Iterable[object]) -> list[int]:
        """`neighbourhoods` go from the nearest to the widest, such as a line and its function."""
        wanted = plan.tests & allowed
        proven = [killer for each in neighbourhoods for killer in self._killers.get(each, ()) if wanted >> killer & 1]
        return list(dict.fromkeys([*proven, *self._usual_order(plan.reaching & allowed), *self._usual_order(wanted)]))


def cases_that_reach(
    places: Set[int], on_import: Set[int], by_cases: Iterable[tuple[Set[int], Iterable[int]]]
) -> list[int] | None:
    """The positions of a probe's cases that run one of the places. None if the import does: any may notice that."""
    if places & on_import:
        return None
    return sorted(position for reached, positions in by_cases if places & reached for position in positions)
