"""Names a mistake only when its signature holds on every small graph, those answered rightly too."""

from collections.abc import Callable, Iterable, Sequence

from mutagrade.probe import Blame, first_breaches

from ..clauses import faults, regions, tangles
from ..shapes import Graph, edges_of, roots_of
from .observe import SweepTrial, Swept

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
    """The order has one block of nodes per walk from `starts`, and later walks stand first."""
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


def _answers_on_small_graphs(trials: Sequence[SweepTrial]) -> list[tuple[Graph, list[int], bool]] | None:
    """None if any is missing, or the run was cut short: that is too little evidence for a signature."""
    reached_built_graphs = bool(trials[-1].case.builder)
    if not reached_built_graphs:
        return None
    answers: list[tuple[Graph, list[int], bool]] = []
    for trial in trials:
        if trial.case.family in ("listed", "sampled"):
            outcome = trial.observed.outcome if trial.observed else None
            if not isinstance(outcome, Swept):
                return None
            answers.append((trial.case.rows, outcome.order, outcome.has_cycle))
    return answers


def diagnose(trials: Sequence[SweepTrial]) -> list[Blame]:
    first = first_breaches(trials)
    answers = _answers_on_small_graphs(trials)
    blames = []
    if answers is not None and "deterministic" not in first:
        for pitfall, (signature, clause) in _PITFALLS.items():
            breaks_on_small_graph = clause in first and not trials[first[clause]].case.builder
            if breaks_on_small_graph and all(signature(*answer) for answer in answers):
                blames.append(Blame(clause, first[clause], pitfall))
    # A lost cycle also goes unreported; that is the same mistake if the flag is wrong nowhere else.
    loses_cycles = any(blame.pitfall == "s03" for blame in blames)
    misflagged = [trial for trial in trials if "cycle flag" in trial.clauses]
    if loses_cycles and misflagged and all("complete" in trial.clauses for trial in misflagged):
        blames.append(Blame("cycle flag", first["cycle flag"], "s03"))
    if "iterative" in first:
        blames.append(Blame("iterative", first["iterative"], "s08"))
    return blames
