"""Shared steps of the course tests. Each checks one thing, so one fault does not mask another."""

import pytest

from strategies import backward_edges
from strategies.graph import Walkable
from strategies.meters import LARGE, CpuBudget, OverBudget, collector_paused, linear_allowance

Walkable.archive = []


def walk(toposort, graph):
    """The solution's order as node numbers, whatever iterable it came in."""
    return graph.indices(toposort(graph.root, graph.parents))


def spell(graph, order):
    shown = " ".join(map(graph.name, order[:20]))
    return shown if len(order) <= 20 else f"{shown} ... ({len(order):,} in all)"


def assert_order(graph, order, expected):
    # No `assert a == b`: pytest's diff of two long lists takes minutes.
    if order != expected:
        raise AssertionError(f"wrong order: expected [{spell(graph, expected)}], got [{spell(graph, order)}]")


def assert_each_once(graph, order):
    if not len(order) == len(set(order) - {-1}) == len(graph.nodes):
        raise AssertionError(f"lost a node or listed one twice: got [{spell(graph, order)}]")


def assert_valid(graph, order):
    assert_each_once(graph, order)
    for node, parent in backward_edges(graph, order):
        raise AssertionError(
            f"{graph.name(parent)} stands before its consumer {graph.name(node)} in [{spell(graph, order)}]"
        )


def assert_handles_in_time(toposort, build, size, seconds):
    with collector_paused():
        graph = build(size)
        allowed = linear_allowance(toposort, build(size // 10), seconds) if size == LARGE else seconds
        try:
            with CpuBudget(allowed):
                order = walk(toposort, graph)
        except OverBudget:
            pytest.fail(f"over the CPU budget of {seconds:g} s for {size:,} nodes", pytrace=False)
        assert_each_once(graph, order)
