"""Judges an answer by the clauses, in linear time and without networkx."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mutagrade.probe.writing import abridged as abridged

from .shapes import Graph, edges_of


class Fault(NamedTuple):
    clause: str
    expected: str
    nodes: Sequence[int] = ()  # the backward edge, or the component that is split


def well_formed(answer: object) -> bool:
    match answer:
        case tuple((list(order), bool())):
            return all(isinstance(node, int) for node in order)
    return False


def regions(links: Graph, starts: Iterable[int]) -> list[list[int]]:
    """For each start not yet reached, the nodes that it is the first to reach."""
    seen = [False] * len(links)
    found = []
    for start in starts:
        if not seen[start]:
            seen[start] = True
            region = [start]
            for node in region:
                for other in links[node]:
                    if not seen[other]:
                        seen[other] = True
                        region.append(other)
            found.append(region)
    return found


def _fan_in(graph: Graph) -> list[list[int]]:
    fan_in: list[list[int]] = [[] for _ in graph]
    for source, targets in enumerate(graph):
        for target in targets:
            fan_in[target].append(source)
    return fan_in


def components(graph: Graph) -> list[list[int]]:
    links = _fan_in(graph)
    for sources, targets in zip(links, graph, strict=True):
        sources.extend(targets)
    return regions(links, range(len(graph)))


def tangles(graph: Graph) -> list[int]:
    """For each node, a label of its strongly connected component (Kosaraju).

    An edge lies on a cycle exactly when its ends share a label.
    """
    seen = [False] * len(graph)
    finished = []
    stack = [(node, False) for node in range(len(graph))]
    while stack:
        node, is_leaving = stack.pop()
        if is_leaving:
            finished.append(node)
        elif not seen[node]:
            seen[node] = True
            stack.append((node, True))
            for target in graph[node]:
                stack.append((target, False))
    labels = [0] * len(graph)
    for region in regions(_fan_in(graph), reversed(finished)):
        for node in region:
            labels[node] = region[0]
    return labels


def faults(graph: Graph, order: Sequence[int], has_cycle: bool) -> Iterator[Fault]:
    """At most one each for the clauses complete, forward, grouped and cycle flag."""
    if sorted(order) != list(range(len(graph))):
        yield Fault("complete", "every node once")
        place = None
    else:
        place = [0] * len(graph)
        for position, node in enumerate(order):
            place[node] = position

    # Every cycle has an edge that does not point forward, so most answers need no search for cycles.
    suspects = edges_of(graph)
    if place:
        suspects = [(a, b) for a, b in suspects if place[a] >= place[b]]
    tangle = tangles(graph) if suspects else []
    if place:
        for a, b in suspects:
            if tangle[a] != tangle[b]:
                yield Fault("forward", f"{a} before {b}, as the edge {a}->{b} lies on no cycle", (a, b))
                break
        for component in components(graph):
            places = [place[node] for node in component]
            if max(places) - min(places) >= len(component):
                yield Fault("grouped", f"the nodes {abridged(sorted(component))} side by side", sorted(component))
                break
    is_cyclic = any(tangle[a] == tangle[b] for a, b in suspects)
    if has_cycle != is_cyclic:
        yield Fault("cycle flag", f"has_cycle = {is_cyclic}")
