"""The strategies reach the shapes that they promise, and the oracles know the worked example."""

import ast
import itertools
import pickle
from collections import Counter
from pathlib import Path
from statistics import mean

import networkx as nx
import pytest
from hypothesis import given, settings

from strategies import (
    NODE_KINDS,
    Graph,
    RunawayWalk,
    backward_edges,
    chain,
    cyclic_graphs,
    dag_shapes,
    dags,
    dags_with_back_edge,
    diamonds,
    expected_order,
    has_cycle,
    operator_graphs,
    reachable,
    rooted_shapes,
    star,
)
from strategies.large import long_chain, long_comb, wide_star
from strategies.shapes import parse, show


def sample(strategy, examples=200):
    drawn = []
    settings(max_examples=examples)(given(strategy)(lambda value: drawn.append(value)))()
    return drawn


def share(graphs, test):
    return mean(bool(test(graph)) for graph in graphs)


def consumers(graph):
    return Counter(parent for row in graph.shape for parent in set(row))


def has_uneven_depth(graph):
    digraph = nx.DiGraph((node, parent) for node, row in enumerate(graph.shape) for parent in row)
    depth = nx.shortest_path_length(digraph, 0) if digraph else {}
    return any(depth[parent] <= depth[node] for node, parent in digraph.edges)


def test_dags_are_whole_acyclic_and_varied():
    graphs = sample(dags(), 800)
    assert all(reachable(graph) == set(range(len(graph.shape))) and not has_cycle(graph) for graph in graphs)
    assert mean(len(graph.shape) for graph in graphs) > 5
    assert share(graphs, lambda graph: len(graph.shape) == 1) < 0.1
    assert share(graphs, lambda graph: any(len(set(row)) < len(row) for row in graph.shape)) > 0.3
    assert share(graphs, lambda graph: max(consumers(graph).values(), default=0) > 1) > 0.3
    assert share(graphs, has_uneven_depth) > 0.3
    assert share(graphs, lambda graph: any(list(row) != sorted(row) for row in graph.shape)) > 0.3
    assert len({(graph.kind, graph.container) for graph in graphs if len(graph.shape) > 2}) == 16


def test_cyclic_graphs_have_self_edges_and_longer_cycles():
    graphs = sample(cyclic_graphs())
    assert all(map(has_cycle, graphs))
    assert 0.1 < share(graphs, lambda graph: any(node in row for node, row in enumerate(graph.shape))) < 0.9
    assert 0.1 < share(graphs, lambda graph: consumers(graph)[0]) < 0.9


def test_a_back_edge_only_sometimes_closes_a_cycle():
    assert 0.5 < share(sample(dags_with_back_edge()), lambda pair: has_cycle(pair[1])) < 0.97


def test_operator_graphs_alternate_and_have_operators_with_several_outputs():
    several = []
    for graph in sample(operator_graphs()):
        assert reachable(graph) == set(range(len(graph.shape))) and not has_cycle(graph)
        side = nx.bipartite.color(nx.Graph((node, p) for node, row in enumerate(graph.shape) for p in row))
        assert all(len(row) <= 1 for node, row in enumerate(graph.shape) if side[node] == side[0])
        several.append(any(uses > 1 for node, uses in consumers(graph).items() if side[node] != side[0]))
    assert mean(several) > 0.5


def test_the_enumeration_has_the_known_counts_and_no_graph_twice():
    shapes = [list(rooted_shapes(edges)) for edges in range(8)]
    assert list(itertools.accumulate(len(set(each)) for each in shapes)) == [1, 3, 11, 57, 385, 3116, 28781, 295190]
    assert sum(map(len, shapes)) == 295190


def test_the_oracles_on_the_worked_example():
    graph = Graph.parse("L:[m,s] m:[x,y] s:[x,c]")
    number = {graph.name(index): index for index in range(6)}
    assert [graph.name(index) for index in expected_order(graph)] == list("Lscmyx")
    assert backward_edges(graph, [number[name] for name in "Lmxysc"]) == [(number["s"], number["x"])]
    assert not has_cycle(Graph.parse("r:[a] b:[b]"))


def test_large_graphs_have_their_shapes():
    shapes = [
        tuple(tuple(graph.indices(graph.parents(node))) for node in graph.nodes)
        for graph in (long_chain(3), wide_star(3), long_comb(3))
    ]
    assert list(map(show, shapes)) == ["r:[a] a:[b]", "r:[a,b]", "r:[b,a] a:[b,b]"]
    assert long_chain(3).indices([1, None]) == [-1, -1]


def test_builders():
    assert [show(shape) for shape in (chain(3), star(2), diamonds(1))] == [
        "r:[a] a:[b]",
        "r:[a,b]",
        "r:[a,b] a:[c] b:[c]",
    ]


@pytest.mark.parametrize("kind", NODE_KINDS)
def test_nodes_of_every_kind_are_distinct_objects_also_after_pickling(kind):
    graph = pickle.loads(pickle.dumps(Graph(star(3), kind)))
    assert graph.indices(graph.parents(graph.root)) == [1, 2, 3]


def test_an_endless_walk_is_stopped_by_counting():
    graph = Graph.parse("r:[r]")
    with pytest.raises(RunawayWalk):
        for _ in range(1000):
            graph.parents(graph.root)


@pytest.mark.parametrize(
    ("build", "names"),
    [(lambda: parse("r -> a"), "text="), (lambda: Graph(chain(1), "odd"), "kind="), (lambda: chain(0), "nodes=")],
)
def test_errors_name_the_bad_argument(build, names):
    with pytest.raises(ValueError, match=names):
        build()


def imported_by(file):
    names = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            names.add(node.module)
    return names


def test_strategies_import_no_solution_and_only_the_probe_imports_mutagrade():
    folder = Path(__file__).parents[2] / "strategies"
    probe_files = {folder / "probe.py", *folder.glob("probing/*.py")}
    probe_files -= {folder / "probing/__init__.py", folder / "probing/gradient.py"}
    assert "networkx" in imported_by(folder / "oracles.py")
    for file in folder.rglob("*.py"):
        names = imported_by(file)
        if file in probe_files:
            names = {name for name in names if not name.startswith("mutagrade.probe")}
        assert {name.split(".")[0] for name in names}.isdisjoint({"impl", "mutants", "mutagrade"}), file


def test_the_numbers_of_a_shape_are_no_valid_order():
    assert (
        share(sample(dag_shapes(4)), lambda shape: any(min(row, default=99) < n for n, row in enumerate(shape))) > 0.3
    )


def test_a_failing_pair_of_graphs_prints_as_python():
    @given(dags_with_back_edge())
    def refuses(graphs):
        assert len(graphs[0].shape) < 2

    with pytest.raises(AssertionError) as failure:
        refuses()
    assert "graphs=(Graph.parse('r:[a]', 'plain', 'list'), Graph.parse(" in failure.value.__notes__[0]
