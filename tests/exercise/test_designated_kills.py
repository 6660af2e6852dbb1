"""Each named mutant dies by its designated test, for the stated reason. This needs no harness."""

import importlib.util
import inspect
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import Phase, find, settings
from hypothesis import strategies as st

from impl.graph import toposort as reference
from strategies import CONTAINERS, Graph, chain, cyclic_graphs, dags, diamonds, expected_order, has_cycle
from strategies.meters import LARGE, LARGE_SECONDS, CpuBudget, OverBudget, peak_depth

ROOT = Path(__file__).parents[2]
MUTANTS = {entry["id"]: entry for entry in tomllib.loads((ROOT / "mutants/manifest.toml").read_text())["mutant"]}
DESIGNATED = [name for name, entry in MUTANTS.items() if "designated" in entry]


def load(path):
    spec = importlib.util.spec_from_file_location(f"loaded_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def mutant(name):
    (path,) = ROOT.glob(f"mutants/**/{name}_*.py")
    return load(path).toposort


@pytest.fixture
def course_test(monkeypatch):
    """Finds a course test by name, and points it at the given toposort."""
    monkeypatch.syspath_prepend(ROOT / "tests/contract")

    def aimed_at(name, toposort):
        (path,) = (path for path in ROOT.glob("tests/contract/test_*.py") if f"def {name}(" in path.read_text())
        module = load(path)
        module.toposort = toposort
        return getattr(module, name)

    return aimed_at


def test_the_manifest_holds_the_seven_of_the_course():
    assert [name for name, entry in MUTANTS.items() if entry.get("set") == "course"] == [f"s0{n}" for n in range(1, 8)]


@pytest.mark.parametrize("name", DESIGNATED)
def test_the_designated_test_kills_its_mutant_for_the_stated_reason(name, course_test):
    with pytest.raises((Exception, pytest.fail.Exception)) as failure:
        course_test(MUTANTS[name]["designated"], mutant(name))()
    assert MUTANTS[name].get("fails_with", "") in f"{failure.typename}: {failure.value}"


@pytest.mark.parametrize("name", DESIGNATED)
def test_the_designated_test_claims_its_mutant_and_passes_on_the_reference(name, course_test):
    test = course_test(MUTANTS[name]["designated"], reference)
    test()
    (claims,) = (line for line in inspect.getsource(test).splitlines() if "# CATCHES:" in line)
    assert name in claims


def disagrees_with_the_oracles(toposort, graph):
    try:
        result = toposort(graph.root, graph.parents)
    except Exception as error:
        return not (has_cycle(graph) and isinstance(error, ValueError))
    untouched = tuple(tuple(graph.indices(row)) for row in graph.rows) == graph.shape
    return has_cycle(graph) or not (
        isinstance(result, list)
        and graph.indices(result) == expected_order(graph)
        and set(graph.calls) == {1}
        and untouched
    )


def with_none(graph):
    graph.replace_node(len(graph.nodes) - 1, None)
    return graph


def mishandles_an_error(toposort, graph):
    def parents(node):
        return 1 / 0 if node is graph.nodes[-1] else graph.parents(node)

    try:
        toposort(graph.root, parents)
    except ZeroDivisionError:
        graph.reset_calls()
        return disagrees_with_the_oracles(toposort, graph)
    return True


def grows_the_stack(toposort, nodes):
    return peak_depth(toposort, chain(nodes)) > peak_depth(toposort, chain(2)) + 10


def is_too_slow(toposort, shape):
    graph = Graph(shape)
    try:
        with CpuBudget(LARGE_SECONDS):
            toposort(graph.root, graph.parents)
    except OverBudget:
        return True
    return False


ANY_GRAPH = dags(containers=list(CONTAINERS)) | cyclic_graphs() | dags().map(with_none)
SEARCHES = {
    **dict.fromkeys(MUTANTS, (ANY_GRAPH, disagrees_with_the_oracles)),
    **dict.fromkeys(["s01", "f01"], (st.integers(2, 100), grows_the_stack)),
    **dict.fromkeys(["f09", "f16"], (dags(), mishandles_an_error)),
    "f13": (st.integers(LARGE, LARGE + 10).map(chain), is_too_slow),
    "f19": (st.integers(30, 40).map(diamonds), is_too_slow),
}


@pytest.mark.parametrize("name", MUTANTS)
def test_hypothesis_finds_each_mutant(name):
    inputs, shows_a_fault = SEARCHES[name]
    toposort = mutant(name)
    found = find(
        inputs,
        lambda value: shows_a_fault(toposort, value),
        settings=settings(max_examples=1000, phases=[Phase.generate]),
    )
    if isinstance(found, Graph):
        found.reshape(found.shape)  # undoes what the mutant did to the parent lists
        found.reset_calls()
    assert not shows_a_fault(reference, found)


@pytest.mark.parametrize(("name", "nodes"), [("s07", 3), ("s04", 2), ("s02", 3), ("f17", 3), ("f02", 3)])
def test_failures_shrink_to_about_the_fewest_plain_nodes(name, nodes):
    toposort = mutant(name)
    smallest = find(
        dags(), lambda graph: disagrees_with_the_oracles(toposort, graph), settings=settings(max_examples=500)
    )
    assert (smallest.kind, smallest.container) == ("plain", "list")
    assert len(smallest.shape) <= nodes + 1 and sum(map(len, smallest.shape)) <= nodes + 3


def test_a_walk_that_circles_without_calling_parents_is_stopped(course_test):
    def circling(root, parents):
        while True:
            pass

    with pytest.raises(OverBudget):
        course_test("test_cycle_raises", circling)()
