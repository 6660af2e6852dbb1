"""Writes a case as a few lines of plain Python that fail if the clause is broken.

The lines need only the name `toposort`. They serve as a learner's reproduction and as a test's body.
"""

import json

from ..shapes import Shape, default_name, with_edge
from .cases import DEPTH_NODES, LARGE_GRAPHS, LAZILY, Case, Outcome, Trial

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


def _must_raise(call: str, error: str = "ValueError") -> list[str]:
    return [
        "try:",
        f"    {call}",
        f"except {error}:",
        "    pass",
        "else:",
        f'    raise AssertionError("no {error}")',
    ]


def _check(call: str, reference: Outcome) -> list[str]:
    if "raised" in reference:
        return _must_raise(call)
    return [
        f"order = {call}",
        f"assert order == {json.dumps(list(map(default_name, reference['order'])))}, order",
    ]


def _with_objects(case: Case, reference: Outcome, clause: str) -> list[str]:
    names = list(map(default_name, range(len(case.shape))))
    kind = case.variant if case.family == "kind" else "tensor" if case.family == "spy" and clause == "identity" else ""
    lines = ["class Node:", *(f"    {line}" for line in _NODE_CLASSES[kind])] if kind in _NODE_CLASSES else []
    values = ["Node()" if lines else _NODE_EXPRESSIONS.get(kind, "object()")] * len(names)
    if case.family == "constant":
        values[min(1, len(names) - 1)] = case.variant
    rows = ", ".join(f"id({names[node]}): [{', '.join(names[p] for p in row)}]" for node, row in enumerate(case.shape))
    lines += [f"{', '.join(names)} = {', '.join(values)}", f"graph = {{{rows}}}"]
    call = "toposort(r, lambda node: graph[id(node)])"
    if "raised" in reference:
        return lines + _must_raise(call)
    expected = ", ".join(f"id({names[node]})" for node in reference["order"])
    return [*lines, f"assert [id(node) for node in {call}] == [{expected}]"]


def _with_history(case: Case, reference: Outcome) -> list[str]:
    graph, last = f"graph = {_literal(case.shape)}", len(case.shape) - 1
    call = 'toposort("r", graph.get)'
    match case.variant:
        case "twice":
            before = [call]
        case "after an edit":
            before = ['toposort("r", lambda node: [])']
        case "after a cycle":
            cyclic = _literal(with_edge(case.shape, last, 0))
            before = [
                "import contextlib",
                "with contextlib.suppress(Exception):",
                f'    toposort("r", {cyclic}.get)',
            ]
        case "after an exception":
            broken = f'lambda node: 1 / 0 if node == "{default_name(last)}" else graph[node]'
            before = [
                "import contextlib",
                "with contextlib.suppress(Exception):",
                f'    toposort("r", {broken})',
            ]
        case "nested":
            before = ["def parents(node):", '    toposort("x", lambda node: [])', "    return graph[node]"]
            call = 'toposort("r", parents)'
        case _:
            first, check = _check(call, reference)
            return [graph, first, 'toposort("x", lambda node: [])', check]
    return [graph, *before, *_check(call, reference)]


def _with_error(case: Case) -> list[str]:
    error = case.variant.removesuffix(LAZILY)
    return [
        f"graph = {_literal(case.shape)}",
        "def parents(node):",
        f'    if node == "{default_name(len(case.shape) - 1)}":',
        f'        raise {error}("cannot be read")',
        "    yield from graph[node]" if case.variant.endswith(LAZILY) else "    return graph[node]",
        *_must_raise('toposort("r", parents)', error),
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


def _with_large(case: Case, reference: Outcome, clause: str) -> list[str]:
    large = LARGE_GRAPHS[case.variant]
    lines = [f"rows = {large.rows}", "nodes = list(range(len(rows)))  # one object per number"]
    lines += ["graph = [[nodes[i] for i in row] for row in rows]"]
    call = "toposort(nodes[0], graph.__getitem__)"
    if "raised" in reference:
        return lines + _must_raise(call)
    if clause == "linear":
        timed = [
            "start = time.process_time()",
            call,
            f"assert time.process_time() - start < {large.seconds:g}",
        ]
        return ["import time", *lines, *timed]
    if clause == "once":
        return lines + _counting("nodes[0]", "len(nodes)")
    lines += [f"order = {call}", "assert len(order) == len(set(order)) == len(nodes)"]
    if clause == "fixed order":
        checksum = f"assert zlib.crc32(array.array('i', order)) == {reference['digest']}  # of the fixed order"
        return ["import array", "import zlib", *lines, checksum]
    return lines


def _counting(root: str, nodes: str) -> list[str]:
    return [
        "calls = []",
        "def parents(node):",
        "    calls.append(node)",
        f'    assert len(calls) <= {nodes}, "parents was called again"',
        "    return graph[node]",
        f"toposort({root}, parents)",
        f"assert len(calls) == {nodes}, calls",
    ]


def _lines(case: Case, reference: Outcome, clause: str) -> list[str]:
    graph = f"graph = {_literal(case.shape)}"
    match case.family:
        case "kind" | "constant" | "spy":
            return _with_objects(case, reference, clause)
        case "history":
            return _with_history(case, reference)
        case "error":
            return _with_error(case)
        case "depth":
            return _with_depth(case)
        case "large":
            return _with_large(case, reference, clause)
        case "container":
            call = f'toposort("r", lambda node: {_CONTAINERS[case.variant]})'
            return ["import collections"] * (case.variant == "deque") + [graph, *_check(call, reference)]
    lines = _check('toposort("r", graph.get)', reference)
    if case.family == "own":
        return [graph, *lines, f"assert graph == {_literal(case.shape)}, graph"]
    if clause == "once":
        counted = _counting('"r"', "len(graph)")
        return [graph, *(counted[:-2] + _must_raise(counted[-2]) if "raised" in reference else counted)]
    return [graph, *lines]


def as_test(trial: Trial, clause: str) -> str:
    return "\n".join(_lines(trial.case, trial.reference, clause))
