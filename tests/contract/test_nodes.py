"""The clauses identity and once: any object is a node, and any iterable holds parents."""

from contract_steps import assert_each_once, assert_order, walk

from impl.graph import toposort
from strategies import CONTAINERS, Graph

TREE = "r:[a,b] a:[c]"


def test_equal_nodes_stay_distinct():
    # WHY: Two constants with one value are two nodes, each with a gradient of its own.
    # KIND: boundary
    # CATCHES: s03
    for kind in ("equal", "float", "int", "str"):
        graph = Graph.parse(TREE, kind)
        assert_each_once(graph, walk(toposort, graph))


def test_none_and_falsy_nodes_are_nodes():
    # WHY: A zero is falsy and an absent bias may be None. Both still belong in the order.
    # KIND: boundary
    # CATCHES: f07
    graph = Graph.parse(TREE, "falsy")
    assert_each_once(graph, walk(toposort, graph))
    for value in (None, 0, False, "", ()):
        for index in (0, 1):
            graph = Graph.parse(TREE)
            graph.replace_node(index, value)
            assert_each_once(graph, walk(toposort, graph))


def test_nodes_are_opaque():
    # WHY: A bare object() has no attribute to read and takes none. parents is all there is.
    # KIND: boundary
    # CATCHES: f15
    graph = Graph.parse(TREE, "bare")
    assert_each_once(graph, walk(toposort, graph))


def test_containers_can_be_nodes():
    # WHY: A tuple of outputs is one node. It must not be unpacked, or taken for bookkeeping.
    # KIND: boundary
    # CATCHES: s03
    for kind in ("list", "dict", "pair", "iterator"):
        graph = Graph.parse(TREE, kind)
        assert_each_once(graph, walk(toposort, graph))


def test_nodes_built_on_demand():
    # WHY: parents may create the nodes as it goes. Python reuses the id of one that is dropped.
    # KIND: boundary
    # CATCHES: s03
    def halves(span):
        low, high = span
        middle = (low + high) // 2
        return [[low, middle], [middle, high]] if high - low > 1 else []

    order = list(toposort([0, 64], halves))
    Graph.archive.append(order)
    spans = [tuple(span) for span in order]
    assert len(spans) == len(set(spans)) == 127, f"got {len(spans)} nodes of a tree of 127"


def test_parents_called_once_without_sharing():
    # WHY: A call to parents may be costly, or may release what it returns.
    # KIND: unit
    # CATCHES: f05, f15
    graph = Graph.parse(TREE)
    walk(toposort, graph)
    assert graph.calls == [1, 1, 1, 1], f"calls per node are {graph.calls}, not one each"


def test_parents_may_return_any_iterable():
    # WHY: A generator has no length, no index and no second pass.
    # KIND: boundary
    # CATCHES: f06
    from_lists = walk(toposort, Graph.parse(TREE))
    for container in CONTAINERS:
        graph = Graph.parse(TREE, container=container)
        assert_order(graph, walk(toposort, graph), from_lists)
