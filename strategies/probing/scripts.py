"""Writes a case as a few lines of plain Python that fail if the clause is broken.

The lines need only the name `toposort`. They serve as a learner's reproduction and as a test's body.
"""

import json

from mutagrade.probe.writing import must_finish, must_raise

from ..shapes import Shape, default_name, with_edge
from .cases import DEPTH_NODES, LARGE_GRAPHS, Case
from .observations import Observation, Outcome, Summary, outcome_in

_PLAIN_CALL = 'toposort("r", graph.get)'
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


def _literal(shape: Shape) -> str:
    return json.dumps({default_name(node): list(map(default_name, row)) for node, row in enumerate(shape)})


def _graph_line(shape: Shape) -> str:
    return f"graph = {_literal(shape)}"


def _check(call: str, expected: Outcome) -> list[str]:
    if expected.order is None:
        return must_raise(call, "ValueError")
    names = [default_name(node) for node in expected.order]
    return [f"order = {call}", f"assert order == {json.dumps(names)}, order"]


def _check_calls(root: str, node_count: str, expected: Outcome) -> list[str]:
    counting = [
        "calls = []",
        "def parents(node):",
        "    calls.append(node)",
        f'    assert len(calls) <= {node_count}, "parents was called again"',
        "    return graph[node]",
    ]
    call = f"toposort({root}, parents)"
    if expected.raised:
        return [*counting, *must_raise(call, "ValueError")]
    return [*counting, call, f"assert len(calls) == {node_count}, calls"]


def _node_kind(case: Case, clause: str) -> str:
    if case.family == "kind":
        return case.variant
    if case.family == "spy" and clause == "identity":
        return "tensor"  # it raises where a spy takes note
    return "bare"


def _with_objects(case: Case, expected: Outcome, clause: str) -> list[str]:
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
    call = "toposort(r, lambda node: graph[id(node)])"
    if expected.order is None:
        return lines + must_raise(call, "ValueError")
    ids = ", ".join(f"id({names[node]})" for node in expected.order)
    return [*lines, f"assert [id(node) for node in {call}] == [{ids}]"]


def _with_container(case: Case, expected: Outcome) -> list[str]:
    imports = ["import collections"] if case.variant == "deque" else []
    call = f'toposort("r", lambda node: {_CONTAINERS[case.variant]})'
    return [*imports, _graph_line(case.shape), *_check(call, expected)]


def _ignoring_errors(statement: str) -> list[str]:
    return ["import contextlib", "with contextlib.suppress(Exception):", f"    {statement}"]


def _with_history(case: Case, expected: Outcome) -> list[str]:
    graph, last = _graph_line(case.shape), len(case.shape) - 1
    call, other_call = _PLAIN_CALL, 'toposort("x", lambda node: [])'
    match case.variant:
        case "kept result":
            assignment, assertion = _check(call, expected)
            return [graph, assignment, other_call, assertion]
        case "twice":
            before = [call]
        case "after an edit":
            before = ['toposort("r", lambda node: [])']
        case "after a cycle":
            cyclic = _literal(with_edge(case.shape, last, 0))
            before = _ignoring_errors(f'toposort("r", {cyclic}.get)')
        case "after an exception":
            failing = f'lambda node: 1 / 0 if node == "{default_name(last)}" else graph[node]'
            before = _ignoring_errors(f'toposort("r", {failing})')
        case "nested":
            before = ["def parents(node):", f"    {other_call}", "    return graph[node]"]
            call = 'toposort("r", parents)'
    return [graph, *before, *_check(call, expected)]


def _with_error(case: Case) -> list[str]:
    return [
        _graph_line(case.shape),
        "def parents(node):",
        f'    if node == "{default_name(len(case.shape) - 1)}":',
        f'        raise {case.error_name}("cannot be read")',
        "    yield from graph[node]" if case.raises_lazily else "    return graph[node]",
        *must_raise('toposort("r", parents)', case.error_name),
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
        f"    toposort(0, lambda n: {row})",
        "finally:",
        "    sys.setprofile(None)",
        'assert max(depths) - min(depths) < 20, "the stack grows with the graph"',
    ]


def _with_large(case: Case, expected: Outcome, clause: str) -> list[str]:
    large = LARGE_GRAPHS[case.variant]
    lines = [
        f"rows = {large.rows}",
        "nodes = list(range(len(rows)))  # one object per number",
        "graph = [[nodes[i] for i in row] for row in rows]",
    ]
    call = "toposort(nodes[0], graph.__getitem__)"
    if not isinstance(expected.answer, Summary):
        return lines + must_raise(call, "ValueError")
    if clause == "linear":
        return must_finish(call, large.seconds, setup=lines)
    if clause == "once":
        return lines + _check_calls("nodes[0]", "len(nodes)", expected)
    lines += [f"order = {call}", "assert len(order) == len(set(order)) == len(nodes)"]
    if clause == "fixed order":
        checksum = f"assert zlib.crc32(array.array('i', order)) == {expected.answer.checksum}  # of the fixed order"
        return ["import array", "import zlib", *lines, checksum]
    return lines


def _with_plain_nodes(case: Case, expected: Outcome, clause: str) -> list[str]:
    graph = _graph_line(case.shape)
    if case.family == "own":
        return [graph, *_check(_PLAIN_CALL, expected), f"assert graph == {_literal(case.shape)}, graph"]
    if clause == "once":
        return [graph, *_check_calls('"r"', "len(graph)", expected)]
    return [graph, *_check(_PLAIN_CALL, expected)]


def lines_for(case: Case, reference: Observation, clause: str) -> list[str]:
    match case.family:
        case "shape" | "own":
            return _with_plain_nodes(case, outcome_in(reference), clause)
        case "kind" | "constant" | "spy":
            return _with_objects(case, outcome_in(reference), clause)
        case "container":
            return _with_container(case, outcome_in(reference))
        case "history":
            return _with_history(case, outcome_in(reference))
        case "error":
            return _with_error(case)
        case "depth":
            return _with_depth(case)
        case "large":
            return _with_large(case, outcome_in(reference), clause)
