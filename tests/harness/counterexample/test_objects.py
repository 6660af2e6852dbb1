"""Graphs, linked nodes and functions are arguments and answers, and print as Python that rebuilds them."""

import networkx
import pytest
from projects import lay_out
from support import adopted, write

import mutagrade
from mutagrade.counterexample.calls.literals import Unwritable, Writer
from mutagrade.counterexample.calls.model import Step, script
from mutagrade.counterexample.calls.objects import ObjectWriter
from strategies import Graph

NODE = "class Node:\n    def __init__(self, value, after=None):\n        self.value, self.after = value, after\n"


class Node:
    def __init__(self, value, after=None):
        self.value, self.after = value, after


class Filled:
    def __init__(self):
        self.items = []


def call_with(*arguments):
    writer = ObjectWriter()
    writer.prepare(arguments)
    return script(writer.steps_for(Step(f"f({', '.join(map(writer.write, arguments))})")))


def rebuilt(*arguments):
    found = []
    exec(call_with(*arguments), {"f": lambda *given: found.extend(given)})
    return found


def test_nodes_keep_their_sharing_and_their_cycles():
    first = Node(1, Node(2))
    assert call_with(first) == "import test_objects; f(test_objects.Node(1, test_objects.Node(2)))"
    first.after.after = first
    one, other = rebuilt(first, first.after)
    assert (one.value, other.value, one.after, other.after) == (1, 2, other, one)


def test_a_state_that_the_constructor_cannot_make_is_not_written():
    filled = Filled()
    filled.items.append(1)
    with pytest.raises(Unwritable):
        call_with(filled)


@pytest.mark.parametrize(
    "graph",
    [
        networkx.DiGraph(),
        networkx.DiGraph([(2, 1), (1, 0)], name="path"),
        networkx.Graph({0: [], 1: [2]}),
        networkx.DiGraph({5: {}, 0: {1: {"weight": 2}}}),
        networkx.MultiDiGraph([(0, 1), (0, 1)]),
    ],
)
def test_a_networkx_graph_is_rebuilt(graph):
    (twin,) = rebuilt(graph)
    assert type(twin) is type(graph) and list(twin) == list(graph) and networkx.utils.graphs_equal(twin, graph)


def test_a_function_comes_with_what_it_holds():
    rows = {0: [1], 1: []}

    def parents(node):
        return rows[node]

    assert call_with(0, parents) == "a = {0: [1], 1: []}; f(0, lambda node: a[node])"
    assert call_with(rows.get) == "f({0: [1], 1: []}.get)"
    graph = Graph(((2, 1), (3,), (3,), ()))
    root, find = rebuilt(graph.root, graph.parents)
    assert repr(find(root)) == "[b, a]"


GRAPHS = """
import networkx

def turned(graph):
    return networkx.DiGraph([(b, a) for a, b in graph.edges])

def neighbours(root, parents):
    return list(parents(root))
"""
INPUTS = """
import networkx
from mutagrade.bundled.strategies import dags

turned = st.tuples(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3))).map(networkx.DiGraph))
neighbours = dags(kinds=["plain"], containers=["list"]).map(lambda graph: (graph.root, graph.parents))
"""


@pytest.mark.soak
def test_graphs_are_inputs_and_answers(tmp_path):
    root = adopted(tmp_path, GRAPHS, "def test_none():\n    assert neighbours(0, lambda n: []) == []", INPUTS)
    right = GRAPHS.replace("in graph.edges", "in reversed(list(graph.edges))")
    assert mutagrade.check(root, write(tmp_path / "right/calc.py", right)).verdict.result == "pass"
    wrong = GRAPHS.replace("(b, a)", "(a, b)").replace("parents(root))", "parents(root))[::-1]")
    findings = mutagrade.check(root, write(tmp_path / "wrong/calc.py", wrong)).findings
    assert [(each.expected, each.got) for each in findings] == [
        ("networkx.DiGraph([(1, 0)])", "networkx.DiGraph([(0, 1)])"),
        ("[a, b]", "[b, a]"),
    ]
    for finding in findings:
        exec(f"{right}\n{finding.reproduce}", {})
        with pytest.raises(AssertionError):
            exec(f"{wrong}\n{finding.reproduce}", {})


@pytest.mark.slow
def test_a_counterexample_rebuilds_the_nodes_of_the_tests_helper(tmp_path):
    reference = "def has_loop(node):\n    seen = []\n    while node and node not in seen:\n        seen.append(node)\n"
    reference += "        node = node.after\n    return node is not None\n"
    write(tmp_path / "given/node.py", NODE)
    tests = (
        "from node import Node\nlast = Node(2)\nlast.after = Node(1, last)\ndef test_loop():\n    assert has_loop(last)"
    )
    root = adopted(tmp_path, reference, tests)
    report = mutagrade.check(root, write(tmp_path / "calc.py", "def has_loop(node):\n    return False\n"))
    call = report.findings[0].witness.text
    assert "..." not in call and "node.Node(" in call and ".after = " in call


@pytest.mark.soak
def test_a_suggested_test_varies_the_objects_of_an_existing_one(tmp_path, no_plugins):
    files = {
        "bag.py": "class Bag:\n    def __init__(self):\n        self.items = []\n"
        "    def add(self, n):\n        self.items.append(n)\n",
        "weigh.py": "def is_heavy(bag):\n    return sum(bag.items) > 5\ndef _unused():\n    return 1\n",
        "test_weigh.py": "from bag import Bag\nfrom weigh import is_heavy\n"
        "def test_heavy():\n    bag = Bag()\n    bag.add(9)\n    assert is_heavy(bag)\n",
    }
    report = mutagrade.mutate(lay_out(tmp_path, files) / "weigh.py", suggest=tmp_path / "test_pins.py", explain=False)
    assert list(report.suggested) == ["test_is_heavy_is_false_for_5", "test_is_heavy_is_true_for_6"]
    assert "    a.add(5)\n    assert is_heavy(a) is False\n" in (tmp_path / "test_pins.py").read_text()
    assert list(report.unsuggested) == ["no public function or class is known to lead there"]


class Swapping:
    def __init__(self, first, second):
        self._pair = second, first

    def __repr__(self):
        return f"Swapping{self._pair}"


def test_a_repr_that_makes_another_object_is_not_used():
    with pytest.raises(Unwritable):
        Writer().write(Swapping(1, 2))
    assert Writer().write(Swapping(1, 1)).endswith("Swapping(1, 1)")
