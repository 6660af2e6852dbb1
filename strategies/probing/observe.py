"""Runs a solution on a case. This happens in a child that never sees the expected answers."""

import importlib
import sys
import time
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from types import ModuleType
from typing import Any

from mutagrade.probe import Raised, Returned, Stalled, attempt, collector_paused, linear_allowance, peak_depth

from ..graph import STRANGER, Graph, Walkable
from ..meters import MOST_ALLOWANCE, Toposort
from ..nodes import Node
from ..shapes import Shape, chain, with_edge
from .cases import CONSTANTS, CYCLE_OF_TWO, DEPTH_GRAPHS, DEPTH_NODES, ERRORS, HISTORIES, LARGE_GRAPHS, Case, is_acyclic
from .observations import (
    REFUSED,
    RUNAWAY,
    UNORDERED,
    Depths,
    LostError,
    NothingToReport,
    Observation,
    Outcome,
    Overflowed,
    Skipped,
    Summary,
    Timed,
    Turns,
    Variation,
    outcome_in,
)

Parents = Callable[[Any], Iterable[Any]]

_SMALL_SECONDS = 0.4  # about 20,000 times what the reference needs
_STALLS_TO_SKIP = 2
_OWN_ATTRIBUTES = set(vars(Node(0)))


def _call(
    toposort: Toposort, graph: Walkable, parents: Parents | None = None, seconds: float = _SMALL_SECONDS
) -> Outcome:
    def walk() -> tuple[list[int], str | None]:
        result = toposort(graph.root, parents or graph.parents)
        wrong_type = None if isinstance(result, list) else type(result).__name__
        # A lazy result does its work, and raises its errors, only now. It may never end.
        nodes = result if isinstance(result, Iterable) else ()
        order = graph.indices(islice(nodes, 20 * len(graph.nodes) + 100))
        return sorted(order) if wrong_type in UNORDERED else order, wrong_type

    graph.reset_calls()
    answer = attempt(walk, seconds)
    if isinstance(answer, Stalled):
        return Outcome(answer)
    if graph.ran_away:
        return Outcome(RUNAWAY)
    called_again = max(graph.calls) > 1
    if isinstance(answer, Returned):
        order, wrong_type = answer.value
        return Outcome(order, wrong_type, graph.calls if called_again or 0 in graph.calls else None)
    calls = graph.calls if called_again else None
    if not answer.is_a("ValueError"):
        return Outcome(answer, calls=calls)
    if answer.on_purpose:
        return Outcome(REFUSED, calls=calls)
    return Outcome(Raised(("ValueError",), answer.message, on_purpose=False), calls=calls)  # whichever subclass


def _summarised(outcome: Outcome, graph: Walkable) -> Outcome:
    """The outcome on a large graph, without its lists of one entry per node."""
    answer, calls = outcome.answer, outcome.calls
    if isinstance(answer, list):
        answer = Summary(len(answer), len(set(answer) - {STRANGER}), len(graph.nodes), zlib.crc32(array("i", answer)))
    return Outcome(answer, outcome.wrong_type, [min(calls), max(calls)] if calls else None)


def _spy_class(touched: set[str]) -> type[Node]:
    """Its nodes behave like plain ones, and note in `touched` what the contract forbids."""

    class Spy(Node):
        def __hash__(self) -> int:
            touched.add("hashed")
            return id(self)

        def __eq__(self, other: object) -> bool:
            touched.add("compared")
            return self is other

        def __bool__(self) -> bool:
            touched.add("tested for truth")
            return True

        def __setattr__(self, name: str, value: object) -> None:
            if name not in _OWN_ATTRIBUTES:
                touched.add("marked")
            super().__setattr__(name, value)

    return Spy


class _Duck(Node):
    """Shows its parents under every attribute name, to expose a solution that reads one."""

    def __getattr__(self, name: str) -> list[Any]:
        if name.startswith("__"):
            raise AttributeError(name)
        return list(self._row)


class Observer:
    """One solution under observation."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module
        self._stalls: Counter[str] = Counter()  # by the clause that they break
        self._keeps_state: bool | None = None
        Walkable.archive = []

    def observe(self, case: Case) -> Observation:
        if self._stalls and (clause := self._reason_to_skip(case)):
            return Skipped(clause)
        if self._keeps_state is None:
            self._keeps_state = self._shows_state()
        observation = self._run(case)
        if isinstance(observation, (Outcome, Variation, Timed, LostError)) and outcome_in(observation).exhausted:
            self._count_stall(case)
        return observation

    def _run(self, case: Case) -> Observation:
        match case.family:
            case "shape":
                return self._plain(case)
            case "kind":
                return self._beside_plain(case, Graph(case.shape, kind=case.variant))
            case "container":
                return self._beside_plain(case, Graph(case.shape, container=case.variant))
            case "constant":
                return self._with_constant(case)
            case "spy":
                return self._with_spies(case)
            case "own":
                return self._with_own_lists(case)
            case "history":
                return self._with_history(case)
            case "error":
                return self._with_error(case)
            case "depth":
                return self._measure_depth(case)
            case "large":
                return self._measure_time(case)
            case "turns":
                return self._turns(case)

    def _count_stall(self, case: Case) -> None:
        if case.family == "large":
            self._stalls["linear"] = _STALLS_TO_SKIP  # these budgets are long, so one is enough
        elif is_acyclic(case.shape):
            self._stalls["complete"] += 1
        else:
            self._stalls["cycles"] += 1

    def _reason_to_skip(self, case: Case) -> str | None:
        """Each stall costs real time, so cases like those that already stalled are passed over."""
        if self._stalls["complete"] >= _STALLS_TO_SKIP:
            return "complete"
        if self._stalls["linear"] >= _STALLS_TO_SKIP and case.family == "large":
            return "linear"
        # One longer cycle always runs, to tell a walk that never ends from one that only misses self-edges.
        is_needed = case == Case("shape", CYCLE_OF_TWO)
        if self._stalls["cycles"] >= _STALLS_TO_SKIP and not is_acyclic(case.shape) and not is_needed:
            return "cycles"
        return None

    def _shows_state(self) -> bool:
        """State kept between calls would spoil later cases, and get other mistakes blamed."""
        first = _call(self._module.toposort, Graph(chain(2)))
        if first.stalled:
            return False
        unaffected = Variation(first, first)
        return any(self._with_history(Case("history", chain(2), history)) != unaffected for history in HISTORIES)

    def _fresh_toposort(self) -> Toposort:
        # Right code is never reloaded: its module may take long to load, for example by testing itself.
        if self._keeps_state:
            importlib.reload(self._module)
        toposort: Toposort = self._module.toposort
        return toposort

    def _plain(self, case: Case) -> Outcome:
        return _call(self._fresh_toposort(), Graph(case.shape))

    def _beside_plain(self, case: Case, graph: Graph) -> Variation:
        return Variation(_call(self._fresh_toposort(), graph), self._plain(case))

    def _with_constant(self, case: Case) -> Variation:
        graph = Graph(case.shape)
        graph.replace_node(case.constant_node, CONSTANTS[case.variant])
        return self._beside_plain(case, graph)

    def _with_spies(self, case: Case) -> Variation:
        touched: set[str] = set()
        node_class = _Duck if case.variant == "duck" else _spy_class(touched)
        graph = Graph(case.shape)
        for index in range(len(case.shape)):
            graph.replace_node(index, node_class(index))
        variation = self._beside_plain(case, graph)
        if any(vars(node).keys() - _OWN_ATTRIBUTES for node in graph.nodes):
            touched.add("marked")
        return Variation(variation.outcome, variation.plain, touched=tuple(sorted(touched)))

    def _with_own_lists(self, case: Case) -> Variation:
        graph = Graph(case.shape, container="own")
        changed: Shape | None = None

        def look_for_change() -> None:
            nonlocal changed
            rows = tuple(tuple(graph.indices(row[:20])) for row in graph.rows)
            if rows != case.shape:
                changed = rows

        def parents(node: Any) -> Iterable[Any]:
            look_for_change()  # a list that is changed and later restored was still changed
            return graph.parents(node)

        outcome = _call(self._fresh_toposort(), graph, parents)
        look_for_change()
        return Variation(outcome, self._plain(case), changed=changed)

    def _with_history(self, case: Case) -> Variation:
        plain = self._plain(case)
        would_stall = case.variant == "after a cycle" and self._stalls["cycles"] > 0
        if plain.order is None or would_stall:
            return Variation(plain, plain)  # other cases report both faults
        return Variation(_call_with_history(self._fresh_toposort(), case), plain)

    def _with_error(self, case: Case) -> LostError | NothingToReport:
        toposort, graph = self._fresh_toposort(), Graph(case.shape)
        error = ERRORS[case.error_name]("raised by parents")
        is_lost = False

        def failing_row() -> Iterator[Any]:
            nonlocal is_lost
            is_lost = True  # until it comes out of toposort
            raise error
            yield  # makes this a generator, which raises only when it is read

        def parents(node: Any) -> Iterable[Any]:
            row = graph.parents(node)
            if node is not graph.nodes[-1]:
                return row
            return failing_row() if case.raises_lazily else list(failing_row())

        def expecting_error(root: Any, parents: Parents) -> list[Any]:
            nonlocal is_lost
            try:
                return list(toposort(root, parents) or ())
            except type(error) as caught:
                if caught is not error:
                    raise
                is_lost = False
                return []

        outcome = _call(expecting_error, graph, parents)
        return LostError(outcome) if is_lost else NothingToReport()

    def _turns(self, case: Case) -> Turns:
        graph, asked = Graph(case.shape), []

        def parents(node: Any) -> Iterable[Any]:
            asked.append(node)
            return graph.parents(node)

        _call(self._fresh_toposort(), graph, parents)
        return Turns(list(dict.fromkeys(graph.indices(asked))))

    def _measure_depth(self, case: Case) -> Depths | Overflowed | NothingToReport:
        toposort, build = self._fresh_toposort(), DEPTH_GRAPHS[case.variant]
        limits = [0]

        def walk(graph: Graph) -> Any:
            def parents(node: Any) -> Iterable[Any]:
                limits.append(sys.getrecursionlimit())
                return graph.parents(node)

            return toposort(graph.root, parents)

        def depth_on(nodes: int) -> int:
            graph = Graph(build(nodes))
            return peak_depth(lambda: list(walk(graph) or ()))

        answer = attempt(lambda: (depth_on(DEPTH_NODES // 2), depth_on(DEPTH_NODES)), 2 * _SMALL_SECONDS)
        if isinstance(answer, Returned):
            return Depths(*answer.value, recursion_limit=max(limits))
        if isinstance(answer, Raised) and answer.is_a("RecursionError"):
            return Overflowed()
        return NothingToReport()  # it failed for another reason, which the large cases report

    def _measure_time(self, case: Case) -> Timed:
        large = LARGE_GRAPHS[case.variant]
        with collector_paused():
            graph, toposort, budget = large.build(), self._fresh_toposort(), large.seconds
            if large.tenth:
                tenth = large.tenth()
                budget = linear_allowance(
                    lambda: list(toposort(tenth.root, tenth.parents)), budget, MOST_ALLOWANCE * budget
                )
                toposort = self._fresh_toposort()
            start = time.process_time()
            outcome = _call(toposort, graph, seconds=budget)
            seconds = time.process_time() - start
            return Timed(_summarised(outcome, graph), seconds)


def _call_with_history(toposort: Toposort, case: Case) -> Outcome:
    """The outcome of a call that has another call before, inside or after it."""
    graph, other = Graph(case.shape), Graph(case.shape)
    last = len(case.shape) - 1

    def failing_at_last_node(node: Any) -> Iterable[Any]:
        if node is graph.nodes[last]:
            raise RuntimeError
        return graph.parents(node)

    def sorting_other_graph(node: Any) -> Iterable[Any]:
        other.reset_calls()
        list(toposort(other.root, other.parents) or ())
        return graph.parents(node)

    def followed_by_other_call(root: Any, parents: Parents) -> Any:
        result = toposort(root, parents)
        if not isinstance(result, Iterator):
            toposort(other.root, other.parents)
        return result

    match case.variant:
        case "nested":
            return _call(toposort, graph, sorting_other_graph)
        case "kept result":
            return _call(followed_by_other_call, graph)
        case "after a cycle":
            graph.reshape(with_edge(case.shape, last, 0))
        case "after an edit":
            graph.reshape(tuple(() for _ in case.shape))
    _call(toposort, graph, failing_at_last_node if case.variant == "after an exception" else None)
    graph.reshape(case.shape)
    return _call(toposort, graph)
