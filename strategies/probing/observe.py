"""Runs a solution on a case. This happens in a child that never sees the expected answers."""

import importlib
import sys
import time
import zlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from types import ModuleType
from typing import Any

from ..graph import Graph, Walkable
from ..meters import CpuBudget, collector_paused, linear_allowance, peak_depth
from ..nodes import Node
from ..shapes import Shape, chain, with_edge
from .attempt import SMALL_SECONDS, attempt
from .cases import (
    CONSTANTS,
    DEPTH_GRAPHS,
    DEPTH_NODES,
    ERRORS,
    HISTORIES,
    LARGE_GRAPHS,
    LAZILY,
    Case,
    Outcome,
    is_acyclic,
)

_STALLS_TO_SKIP = 2
_OWN_ATTRIBUTES = set(vars(Node(0)))


class _Spy(Node):
    """Behaves like a plain node, and notes what the contract forbids."""

    touched: set[str] = set()  # noqa: RUF012 - shared on purpose, and cleared for each case

    def __hash__(self) -> int:
        self.touched.add("hashed")
        return id(self)

    def __eq__(self, other: object) -> bool:
        self.touched.add("compared")
        return self is other

    def __bool__(self) -> bool:
        self.touched.add("tested for truth")
        return True

    def __setattr__(self, name: str, value: object) -> None:
        if name not in _OWN_ATTRIBUTES:
            self.touched.add("marked")
        super().__setattr__(name, value)


class _Duck(Node):
    """Shows its parents under every attribute name, to expose a solution that reads one."""

    def __getattr__(self, name: str) -> list[Any]:
        if name.startswith("__"):
            raise AttributeError(name)
        return list(self._row)


class _Observer:
    """One solution under observation."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module
        Walkable.archive = []
        self._stalls: Counter[str] = Counter()
        self._keeps_state: bool | None = None

    def observe(self, case: Case) -> Outcome:
        if self._stalls and (clause := self._reason_to_skip(case)):
            return {"skipped": clause}
        if self._keeps_state is None:
            self._keeps_state = self._shows_state()
        outcome: Outcome = getattr(self, f"_{case.family}")(case)
        if outcome.get("stalled") in ("time", "memory"):
            if case.family == "large":
                self._stalls["linear"] = _STALLS_TO_SKIP
            else:
                self._stalls["complete" if is_acyclic(case.shape) else "cycles"] += 1
        return outcome

    def _reason_to_skip(self, case: Case) -> str | None:
        """Each stall costs real time, so cases like those that already stalled are passed over."""
        similar = ["complete"] + ["linear"] * (case.family == "large") + ["cycles"] * (not is_acyclic(case.shape))
        return next((clause for clause in similar if self._stalls[clause] >= _STALLS_TO_SKIP), None)

    def _shows_state(self) -> bool:
        """State kept between calls would spoil later cases, and get other mistakes blamed."""
        first = attempt(self._module.toposort, Graph(chain(2)))
        later = (self._history(Case("history", chain(2), history)) for history in HISTORIES)
        return "stalled" not in first and any(outcome != {**first, "plain": first} for outcome in later)

    def _toposort(self) -> Any:
        # Never for right code: its module may take long to load, for example by testing itself.
        if self._keeps_state:
            importlib.reload(self._module)
        return self._module.toposort

    def _shape(self, case: Case) -> Outcome:
        return attempt(self._toposort(), Graph(case.shape))

    def _beside_plain(self, case: Case, graph: Graph) -> Outcome:
        """With the outcome on friendly nodes beside it, only the difference counts against the variant."""
        return {**attempt(self._toposort(), graph), "plain": self._shape(case)}

    def _kind(self, case: Case) -> Outcome:
        return self._beside_plain(case, Graph(case.shape, kind=case.variant))

    def _container(self, case: Case) -> Outcome:
        return self._beside_plain(case, Graph(case.shape, container=case.variant))

    def _constant(self, case: Case) -> Outcome:
        graph = Graph(case.shape)
        graph.replace_node(min(1, len(case.shape) - 1), CONSTANTS[case.variant])
        return self._beside_plain(case, graph)

    def _spy(self, case: Case) -> Outcome:
        graph = Graph(case.shape)
        for index in range(len(case.shape)):
            graph.replace_node(index, (_Duck if case.variant == "duck" else _Spy)(index))
        _Spy.touched.clear()
        outcome = self._beside_plain(case, graph)
        if any(vars(node).keys() - _OWN_ATTRIBUTES for node in graph.nodes):
            _Spy.touched.add("marked")
        return {**outcome, "touched": sorted(_Spy.touched)}

    def _own(self, case: Case) -> Outcome:
        graph = Graph(case.shape, container="own")
        changed: list[Shape] = []

        def compare() -> None:
            rows = tuple(tuple(graph.indices(row[:20])) for row in graph.rows)
            if rows != case.shape:
                changed.append(rows)

        def parents(node: Any) -> Iterable[Any]:
            compare()  # a list that is changed and later restored was still changed
            return graph.parents(node)

        outcome = attempt(self._toposort(), graph, parents)
        compare()
        return {**outcome, "plain": self._shape(case), "changed": changed[-1:]}

    def _history(self, case: Case) -> Outcome:
        plain = attempt(self._toposort(), Graph(case.shape))
        toposort = self._toposort()
        graph, other = Graph(case.shape), Graph(case.shape)
        last = len(case.shape) - 1

        def fails_last(node: Any) -> Iterable[Any]:
            if node is graph.nodes[last]:
                raise RuntimeError
            return graph.parents(node)

        def nested(node: Any) -> Iterable[Any]:
            other.reset_calls()
            list(toposort(other.root, other.parents) or ())
            return graph.parents(node)

        def keep_result(root: Any, parents: Any) -> Any:
            result = toposort(root, parents)
            if not isinstance(result, Iterator):
                toposort(other.root, other.parents)
            return result

        if "stalled" in plain or "raised" in plain:
            return {**plain, "plain": plain}  # it fails without any history, which other cases report
        if case.variant == "nested":
            return {**attempt(toposort, graph, nested), "plain": plain}
        if case.variant == "kept result":
            return {**attempt(keep_result, graph), "plain": plain}
        earlier = {"after a cycle": with_edge(case.shape, last, 0), "after an edit": ((),) * (last + 1)}
        if case.variant == "after a cycle" and self._stalls["cycles"]:
            return {**plain, "plain": plain}
        graph.reshape(earlier.get(case.variant, case.shape))
        attempt(toposort, graph, fails_last if case.variant == "after an exception" else None)
        graph.reshape(case.shape)
        return {**attempt(toposort, graph), "plain": plain}

    def _error(self, case: Case) -> Outcome:
        graph = Graph(case.shape)
        error = ERRORS[case.variant.removesuffix(LAZILY)]("raised by parents")
        thrown: list[bool] = []

        def throw() -> Iterator[Any]:
            thrown.append(True)
            raise error
            yield

        def parents(node: Any) -> Iterable[Any]:
            row = graph.parents(node)
            if node is not graph.nodes[-1]:
                return row
            return throw() if case.variant.endswith(LAZILY) else list(throw())

        def expecting_error(root: Any, parents: Any) -> Any:
            try:
                return list(toposort(root, parents) or ())
            except BaseException as caught:
                if caught is not error:
                    raise
                thrown.clear()
                return []

        toposort = self._toposort()
        outcome = attempt(expecting_error, graph, parents)
        return {**outcome, "lost": True} if thrown else {}

    def _depth(self, case: Case) -> Outcome:
        toposort, build = self._toposort(), DEPTH_GRAPHS[case.variant]
        limits = []

        def watched(root: Any, parents: Any) -> Any:
            def noting_limit(node: Any) -> Any:
                limits.append(sys.getrecursionlimit())
                return parents(node)

            return toposort(root, noting_limit)

        try:
            with CpuBudget(2 * SMALL_SECONDS):
                depths = [peak_depth(watched, build(nodes)) for nodes in (DEPTH_NODES // 2, DEPTH_NODES)]
        except RecursionError:
            return {"overflow": True}
        except BaseException:
            return {}  # not a matter of depth; the large cases report it
        return {"depths": depths, "limit": max(limits, default=0)}

    def _large(self, case: Case) -> Outcome:
        large = LARGE_GRAPHS[case.variant]
        with collector_paused():
            graph = large.build()
            toposort = self._toposort()
            seconds = linear_allowance(toposort, large.tenth(), large.seconds) if large.tenth else large.seconds
            start = time.process_time()
            outcome = attempt(toposort, graph, seconds=seconds)
            outcome["seconds"] = time.process_time() - start
            if "calls" in outcome:
                outcome["calls"] = [min(graph.calls), max(graph.calls)]
            if "order" in outcome:
                order = outcome.pop("order")
                outcome["length"], outcome["nodes"] = len(order), len(graph.nodes)
                outcome["distinct"] = len(set(order) - {-1})
                outcome["digest"] = zlib.crc32(array("i", order))
        return outcome


_observer = cache(_Observer)


def observe(module: ModuleType, case: Case) -> Outcome:
    return _observer(module).observe(case)
