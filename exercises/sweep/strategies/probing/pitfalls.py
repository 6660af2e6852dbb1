"""Names a mistake only when its signature holds on every small graph, those answered rightly too."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..clauses import faults, regions, tangles
from ..shapes import Graph, edges_of, roots_of
from .cases import Trial

Signature = Callable[[Graph, list[int], bool], bool]


def _is_preorder(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    """Some depth-first walk enters the nodes in this order."""
    if sorted(order) != list(range(len(graph))):
        return False
    entered: set[int] = set()
    path: list[int] = []
    for node in order:
        while path and entered.issuperset(graph[path[-1]]):
            path.pop()
        if path and node not in graph[path[-1]]:
            return False
        entered.add(node)
        path.append(node)
    return True


def _is_stacked(graph: Graph, order: list[int], starts: Iterable[int]) -> bool:
    """The order is what one walk per start covers, each walk placed before the last."""
    rest = order[::-1]
    for region in regions(graph, starts):
        if sorted(rest[: len(region)]) != sorted(region):
            return False
        del rest[: len(region)]
    return not rest


def _starts_anywhere(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    return _is_stacked(graph, order, range(len(graph)))


def _starts_at_roots(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    return _is_stacked(graph, order, [*roots_of(graph), *range(len(graph))])


def _covers_only_roots(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    return sorted(order) == sorted(node for region in regions(graph, roots_of(graph)) for node in region)


def _flags_second_visits(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    edges, tangle = edges_of(graph), tangles(graph)
    targets = {target for _, target in edges}
    if len(set(edges)) > len(targets) or any(tangle[a] == tangle[b] for a, b in edges):
        return has_cycle
    # Whether a repeated edge or one to a lower node makes a second visit depends on the walk.
    return not has_cycle or len(edges) > len(targets) or any(a > b for a, b in edges)


def _never_flags(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    return not has_cycle


def _is_right_backward(graph: Graph, order: list[int], has_cycle: bool) -> bool:
    return all(fault.clause not in ("complete", "forward") for fault in faults(graph, order[::-1], has_cycle))


# Each pitfall's signature and the clause that it accounts for.
_PITFALLS: dict[str, tuple[Signature, str]] = {
    "s01": (_is_preorder, "forward"),
    "s02": (_starts_anywhere, "grouped"),
    "s03": (_covers_only_roots, "complete"),
    "s04": (_starts_at_roots, "grouped"),
    "s05": (_flags_second_visits, "cycle flag"),
    "s06": (_never_flags, "cycle flag"),
    "s07": (_is_right_backward, "forward"),
}


def diagnose(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    first: dict[str, int] = {}
    for position, trial in enumerate(trials):
        for clause in trial.clauses:
            first.setdefault(clause, position)
    small = [trial for trial in trials if trial.case.family in ("listed", "sampled")]
    answers = [
        (trial.case.rows, trial.observed["order"], trial.observed["has_cycle"])
        for trial in small
        if trial.observed and "order" in trial.observed
    ]
    named = []
    # A run that was cut short, or that varies, is too little evidence for any signature.
    if len(answers) == len(small) and trials[-1].case.builder and "deterministic" not in first:
        for pitfall, (signature, clause) in _PITFALLS.items():
            if clause in first and not trials[first[clause]].case.builder and all(signature(*a) for a in answers):
                named.append((pitfall, clause, first[clause]))
    blames = [{"pitfall": pitfall, "clause": clause, "trial": position} for pitfall, clause, position in named]
    # A lost cycle also goes unreported; that is the same mistake if the flag is wrong nowhere else.
    misflagged = [trial for trial in trials if "cycle flag" in trial.clauses]
    if misflagged and any(name == "s03" for name, _, _ in named) and all("complete" in t.clauses for t in misflagged):
        blames.append({"pitfall": "s03", "clause": "cycle flag", "trial": first["cycle flag"]})
    if "iterative" in first:
        blames.append({"pitfall": "s08", "clause": "iterative", "trial": first["iterative"]})
    return blames
