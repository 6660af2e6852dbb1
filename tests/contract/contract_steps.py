"""Shared steps of the course tests. Each checks one thing, so one fault does not mask another."""

from itertools import zip_longest

import pytest

from strategies import backward_edges
from strategies.graph import Walkable
from strategies.meters import CYCLE_SECONDS, LARGE, CpuBudget, OverBudget, collector_paused, linear_allowance

Walkable.archive = []


def walk(toposort, graph):
    """The solution's order as node numbers, whatever iterable it came in."""
    return graph.indices(toposort(graph.root, graph.parents))


def walk_with_cycle(toposort, graph):
    """A walk that goes round and round is stopped, even if it no longer calls `parents`."""
    with collector_paused(), CpuBudget(CYCLE_SECONDS):
        return walk(toposort, graph)


def spell(graph, order, start=0):
    shown = ("... " if start else "") + " ".join(map(graph.name, order[start : start + 20]))
    return shown if len(order) <= start + 20 else f"{shown} ... ({len(order):,} in all)"


def assert_order(graph, order, expected):
    # No `assert a == b`: pytest's diff of two long lists takes minutes.
    if order != expected:
        alike = next(at for at, (one, other) in enumerate(zip_longest(order, expected)) if one != other)
        start = alike - 5 if alike >= 20 else 0
        wanted, got = spell(graph, expected, start), spell(graph, order, start)
        raise AssertionError(f"wrong order: expected [{wanted}], got [{got}]")


def assert_each_once(graph, order):
    if not len(order) == len(set(order) - {-1}) == len(graph.nodes):
        raise AssertionError(f"lost a node or listed one twice: got [{spell(graph, order)}]")


def assert_valid(graph, order):
    assert_each_once(graph, order)
    for node, parent in backward_edges(graph, order):
        raise AssertionError(
            f"{graph.name(parent)} stands before its consumer {graph.name(node)} in [{spell(graph, order)}]"
        )


def assert_walks_in_time(toposort, graph, seconds, allowed=0):
    try:
        with collector_paused(), CpuBudget(max(seconds, allowed)):
            order = walk(toposort, graph)
    except OverBudget:
        pytest.fail(f"over the CPU budget of {seconds:g} s for {len(graph.nodes):,} nodes", pytrace=False)
    assert_each_once(graph, order)


def assert_handles_in_time(toposort, build, size, seconds):
    with collector_paused():
        allowed = linear_allowance(toposort, build(size // 10), seconds) if size == LARGE else seconds
        assert_walks_in_time(toposort, build(size), seconds, allowed)
