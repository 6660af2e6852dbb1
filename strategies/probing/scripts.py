"""Writes a case as a few lines of plain Python that fail if the clause is broken.

The lines need only the name `toposort`. They serve as a learner's reproduction and as a test's body.
"""

import json
from typing import NamedTuple

from mutagrade.probe.writing import must_end, must_finish, must_raise

from ..graph import STRANGER
from ..shapes import Shape, default_name, edge_count, with_edge
from .cases import DEPTH_NODES, LARGE_GRAPHS, Case
from .observations import RUNAWAY, GraphTrial, LostError, Outcome, Summary, Timed, Variation, outcome_in

_NODE_CLASSES = {
    "tensor": [
        "__hash__ = None",
        "def __eq__(self, other):",
        '    raise AssertionError("a node was compared")',
        "def __bool__(self):",
        '    raise AssertionError("a node was tested for truth")',
    ],
    "equal": ["def __eq__(self, other):", "    return True", "def __hash__(self):", "    return 1"],
    "falsy": ["def __len__(self):", "    return 0"],
}
_NODE_EXPRESSIONS = {
    "bare": "object()",
    "list": "[]",
    "dict": "{}",
    "pair": "tuple([0, True])",
    "float": 'float("1.5")',
    "nan": 'float("nan")',
    "int": 'int("1000000")',
    "str": '"".join(["no", "de"])',
    "iterator": "iter([])",
}
_CONTAINERS = {
    "tuple": "tuple(graph[node])",
    "iterator": "iter(graph[node])",
    "generator": "(parent for parent in graph[node])",
    "deque": "collections.deque(graph[node])",
    "iterable": "dict(enumerate(graph[node])).values()",
}


class _Scene(NamedTuple):
    """A graph in source form."""

    setup: list[str]
    root: str
    row: str  # the parents of `node`
    size: int  # nodes and edges
    has_objects: bool = False  # its nodes are variables, and not their own names


def _literal(shape: Shape) -> str:
    return json.dumps({default_name(node): list(map(default_name, row)) for node, row in enumerate(shape)})


def _with_names(case: Case) -> _Scene:
    imports = ["import collections"] if case.variant == "deque" else []
    row = _CONTAINERS[case.variant] if case.family == "container" else "graph[node]"
    size = len(case.shape) + edge_count(case.shape)
    return _Scene([*imports, f"graph = {_literal(case.shape)}"], '"r"', row, size)


def _node_kind(case: Case, clause: str) -> str:
    if case.family == "kind":
        return case.variant
    if case.family == "spy" and clause == "identity":
        return "tensor"  # it raises where a spy takes note
    return "bare"


def _with_objects(case: Case, clause: str) -> _Scene:
    names = [default_name(node) for node in range(len(case.shape))]
    kind = _node_kind(case, clause)
    if kind in _NODE_CLASSES:
        lines = ["class Node:", *(f"    {line}" for line in _NODE_CLASSES[kind])]
        values = ["Node()" for _ in names]
    else:
        lines = []
        values = [_NODE_EXPRESSIONS[kind] for _ in names]
    if case.family == "constant":
        values[case.constant_node] = case.variant
    rows = [f"id({names[node]}): [{', '.join(map(default_name, row))}]" for node, row in enumerate(case.shape)]
    lines.append(f"{', '.join(names)} = {', '.join(values)}")
    lines.append("graph = {" + ", ".join(rows) + "}")
    return _Scene(lines, "r", "graph[id(node)]", len(names) + edge_count(case.shape), has_objects=True)


def _large(case: Case) -> _Scene:
    large = LARGE_GRAPHS[case.variant]
    lines = [
        f"rows = {large.rows}",
        "nodes = list(range(len(rows)))  # one object per number",
        "graph = [[nodes[i] for i in row] for row in rows]",
    ]
    return _Scene(lines, "nodes[0]", "graph[node]", 2 * large.edges + 1)


def _counting(scene: _Scene, most_calls: str, complaint: str) -> list[str]:
    return [
        "calls = []",
        "def parents(node):",
        "    calls.append(node)",
        f'    assert len(calls) <= {most_calls}, "{complaint}"',
        f"    return {scene.row}",
    ]


def _check(scene: _Scene, call: str, expected: Outcome, clause: str) -> list[str]:
    if isinstance(expected.answer, Summary):
        lines = [f"order = {call}", "assert isinstance(order, list) and len(order) == len(set(order)) == len(nodes)"]
        if clause != "fixed order":
            return lines
        checksum = f"assert zlib.crc32(array.array('i', order)) == {expected.answer.checksum}  # of the fixed order"
        return ["import array", "import zlib", *lines, checksum]
    if expected.order is None:
        return must_raise(call, "ValueError")
    names = [default_name(node) for node in expected.order]
    if not scene.has_objects:
        return [f"order = {call}", f"assert order == {json.dumps(names)}, order"]
    ids = ", ".join(f"id({name})" for name in names)
    is_list = "isinstance(order, list) and " if clause == "complete" else ""
    return [f"order = {call}", f"assert {is_list}[id(node) for node in order] == [{ids}]"]


def _ignoring_errors(statement: str) -> list[str]:
    return ["import contextlib", "with contextlib.suppress(Exception):", f"    {statement}"]


def _before_the_call(case: Case) -> list[str]:
    last = len(case.shape) - 1
    match case.variant:
        case "twice":
            return ['toposort("r", graph.get)']
        case "after an edit":
            return ['toposort("r", lambda node: [])']
        case "after a cycle":
            # `pop` raises at a second call for a node, which ends a walk that has no cycle check.
            return _ignoring_errors(f'toposort("r", {_literal(with_edge(case.shape, last, 0))}.pop)')
        case "after an exception":
            failing = f'lambda node: 1 / 0 if node == "{default_name(last)}" else graph[node]'
            return _ignoring_errors(f'toposort("r", {failing})')
    return []


def _with_error(case: Case) -> list[str]:
    return [
        f"graph = {_literal(case.shape)}",
        f'error = {case.error_name}("cannot be read")',
        "def parents(node):",
        f'    if node == "{default_name(len(case.shape) - 1)}":',
        "        raise error",
        "    yield from graph[node]" if case.raises_lazily else "    return graph[node]",
        "try:",
        '    list(toposort("r", parents))',
        f"except {case.error_name} as caught:",
        '    assert caught is error, "another error came out"',
        "else:",
        f'    raise AssertionError("no {case.error_name}")',
    ]


def _with_depth(case: Case) -> list[str]:
    last = DEPTH_NODES - 1
    row = f"[n + 1] if n < {last} else []" if case.variant == "chain" else f"[] if n else range(1, {DEPTH_NODES})"
    return [
        "import sys",
        "import traceback",
        "depths = []",
        "sys.setprofile(lambda frame, *_: depths.append(len(list(traceback.walk_stack(frame)))))",
        "try:",
        f"    list(toposort(0, lambda n: {row}))",
        "finally:",
        "    sys.setprofile(None)",
        'assert max(depths) - min(depths) < 20, "the stack grows with the graph"',
    ]


def _scene(case: Case, outcome: Outcome | None, clause: str) -> _Scene:
    if case.family == "large":
        return _large(case)
    # A copy of a string is that string, so only other nodes show that copies come back.
    has_strangers = outcome is not None and STRANGER in (outcome.order or ())
    if case.family in ("kind", "constant", "spy") or (case.family == "shape" and has_strangers):
        return _with_objects(case, clause)
    return _with_names(case)


def _may_be_lazy(outcome: Outcome) -> bool:
    """A generator does its work only when it is read."""
    return outcome.stalled or (outcome.wrong_type or "").endswith(("generator", "iterator"))


def _call_and_checks(trial: GraphTrial, scene: _Scene, outcome: Outcome | None, clause: str) -> list[str]:
    case, expected = trial.case, outcome_in(trial.reference)
    counts_calls = clause == "once" and not (isinstance(trial.observed, Variation) and trial.observed.matters)
    other_call = 'toposort("x", lambda node: [])'
    call, before, after = f"toposort({scene.root}, parents)", [], []
    if outcome and outcome.answer == RUNAWAY:
        before = _counting(scene, str(4 * scene.size + 100), "the walk does not end")
    elif outcome and outcome.calls and (counts_calls or outcome.answer == expected.answer):
        before = _counting(scene, "len(graph)", "parents was called again")
        if expected.raised:  # it may stop before it has asked about every node
            after = ['assert len(calls) == len(set(map(id, calls))), "parents was called again"']
        else:
            after = ["assert len(calls) == len(graph), len(calls)"]
    elif case.variant == "nested":
        before = ["def parents(node):", "    return graph[node]"]
    elif scene.row == "graph[node]" and case.family != "large":
        call = f"toposort({scene.root}, graph.get)"
    else:
        call = f"toposort({scene.root}, lambda node: {scene.row})"
    if outcome and _may_be_lazy(outcome) and (clause != "complete" or outcome.order != expected.order):
        call = f"list({call})"
    checks = _check(scene, call, expected, clause)
    if case.variant == "nested":
        before.insert(-1, f"    {other_call}")
    if case.variant == "kept result":
        checks.insert(1, other_call)
    if case.family == "own":
        after.append(f"assert graph == {_literal(case.shape)}, graph")
    return [*_before_the_call(case), *before, *checks, *after]


def lines_for(trial: GraphTrial, clause: str) -> list[str]:
    """They stop a walk that would not end, so that pasting them is safe."""
    case, observed = trial.case, trial.observed
    outcome = outcome_in(observed) if isinstance(observed, Outcome | Variation | Timed | LostError) else None
    may_not_end = outcome is None or outcome.exhausted
    if case.family == "depth":
        return _with_depth(case)
    if case.family == "turns":
        return []  # it breaks no clause, and is here only if the call was stopped
    if case.family == "error":
        return must_end(_with_error(case)) if may_not_end else _with_error(case)
    scene, expected = _scene(case, outcome, clause), outcome_in(trial.reference)
    if case.family == "large" and may_not_end:
        call = "list(toposort(nodes[0], graph.__getitem__))"
        statement = f"with contextlib.suppress(ValueError): {call}" if expected.raised else call
        setup = ["import contextlib", *scene.setup] if expected.raised else scene.setup
        # Less than the probe allows, so that code which only just missed its limit fails here every time.
        return must_finish(statement, 0.7 * LARGE_GRAPHS[case.variant].seconds, setup)
    lines = _call_and_checks(trial, scene, outcome, clause)
    return [*scene.setup, *(must_end(lines) if may_not_end else lines)]
