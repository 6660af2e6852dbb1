"""Mistakes are named from behaviour, with the smallest witness, and never falsely."""

import functools
import itertools
import shutil
import subprocess
import sys

import pytest
from support import ROOT, TOPOSORT, append, write

import mutagrade
from examples.sample_solutions import FAULTS, STYLES, mixes, solution
from mutagrade.exercise.judges import search_for
from mutagrade.exercise.mutating import MatrixRequest, select_mutants
from mutagrade.probe import Stalled
from mutagrade.process.session import Session
from mutagrade.report.diagram import as_drawing, as_text
from mutagrade.source.code import Edit, unit_source
from strategies import Graph, backward_edges, expected_order, has_cycle, rooted_shapes
from strategies.probe import probe
from strategies.probing.cases import Case
from strategies.probing.observations import Outcome, Variation

EXERCISE = mutagrade.load("M06.1")
MUTANTS = {mutant.id: mutant.sources[0].text for mutant in EXERCISE.known.mutants}


@pytest.fixture(scope="module")
def examine():
    """The probe's findings for each of several solutions."""
    with Session() as session:
        runner = search_for(session, EXERCISE)

        def findings(text):
            examined = runner.examine(
                EXERCISE.project.candidate("sample", [unit_source(EXERCISE.project.units[0].path, text)])
            )
            assert not examined.fault and not examined.load_failure
            return examined.findings

        yield lambda texts: dict(zip(texts, session.map(findings, texts.values()), strict=True))


@pytest.fixture(scope="module")
def on_mutants(examine):
    return examine(MUTANTS)


def named(findings):
    return {finding.pitfall for finding in findings} - {None}


@pytest.mark.parametrize("name", probe.diagnosed)
@pytest.mark.slow
def test_each_mutant_is_named_as_itself_and_nothing_else(name, on_mutants):
    assert {finding.pitfall for finding in on_mutants[name]} == {name}


def paste(text, script):
    """The exit code and the last line of errors. The limits stop a script that would run away."""
    limits = "import resource as r; r.setrlimit(r.RLIMIT_AS, (300 << 20,) * 2); r.setrlimit(r.RLIMIT_CPU, (20, 20))"
    done = subprocess.run([sys.executable, "-IS"], input=f"{limits}\n{text}\n{script}", capture_output=True, text=True)
    return done.returncode, done.stderr.strip().rpartition("\n")[2]


@functools.cache
def passes_on_right_code(script):
    return all(paste(text, script) == (0, "") for text in (TOPOSORT, EXERCISE.project.units[0].reference))


def assert_sound(text, findings):
    """What must hold for every finding on any solution."""
    assert findings
    for finding in findings:
        assert finding.expected != finding.got and finding.hint and finding.promise, finding
        assert "probe" not in repr(finding)
        code, error = paste(text, finding.reproduce)
        assert code == 1 and "MemoryError" not in error, (text, finding.reproduce, code, error)
        assert passes_on_right_code(finding.reproduce), finding.reproduce


@pytest.mark.parametrize("name", MUTANTS)
@pytest.mark.slow
def test_every_finding_on_a_mutant_is_sound(name, on_mutants):
    assert_sound(MUTANTS[name], on_mutants[name])


@pytest.mark.parametrize("name", ["s02", "s05", "s07", "f02", "f04", "f14", "f17"])
@pytest.mark.slow
def test_no_smaller_graph_than_the_witness_breaks_the_clause(name, on_mutants):
    namespace = {}
    exec(MUTANTS[name], namespace)
    smallest = {}
    for edges in range(5):
        for graph in map(Graph, rooted_shapes(edges)):
            if not has_cycle(graph):
                order = graph.indices(namespace["toposort"](graph.root, graph.parents))
                for clause, broken in {
                    "valid": backward_edges(graph, order),
                    "fixed order": order != expected_order(graph),
                }.items():
                    if broken:
                        smallest.setdefault(clause, edges)
    assert {each.clause: each.witness.size for each in on_mutants[name] if each.clause != "complete"} == smallest


@pytest.mark.slow
def test_a_valid_but_different_order_is_shown_to_change_gradient_bits(on_mutants):
    for name in ("s07", "f04", "f17"):
        assert "Floats round" in on_mutants[name][0].consequence


def tally(examine, mixtures):
    texts = {
        (faults, STYLES[number % 2]): solution(faults, STYLES[number % 2]) for number, faults in enumerate(mixtures)
    }
    found = examine(texts)
    for key, findings in found.items():
        assert_sound(texts[key], findings)
    false = {key: named(findings) - set(key[0]) for key, findings in found.items() if named(findings) - set(key[0])}
    hits = sum(len(named(findings) & set(faults)) for (faults, _), findings in found.items())
    return hits, sum(len(faults) for faults, _ in found), false


@pytest.mark.soak
def test_rewrites_in_another_style_are_named_too(examine):
    assert tally(examine, zip(FAULTS)) == (26, 26, {})


@pytest.mark.parametrize("size", [10, 150])
@pytest.mark.soak
def test_combined_faults_are_named_and_never_falsely(examine, size):
    hits, planted, false = tally(examine, itertools.islice(mixes(), size))
    print(f"named {hits} of {planted} faults, {len(false)} false accusations")
    assert false == {} and hits >= 0.9 * planted


@pytest.mark.parametrize("size", [pytest.param(0, marks=pytest.mark.slow), pytest.param(150, marks=pytest.mark.soak)])
def test_the_sample_for_generated_survivors_loses_no_difference(size):
    """It takes the named mutants. At full size it also takes the generated ones, the rewrites and the mixes."""
    project, unit = EXERCISE.project, EXERCISE.project.units[0]
    planted = [*zip(FAULTS), *itertools.islice(mixes(), size)] if size else []
    texts = [*MUTANTS.values(), *(solution(faults, STYLES[at % 2]) for at, faults in enumerate(planted))]
    with Session() as session:
        search, anywhere = search_for(session, EXERCISE), Edit.between(unit, unit.reference.replace("reverse()", ""))
        generated = select_mutants(session, project, (), MatrixRequest(project.suite, "generated")) if size else []
        texts += [mutant.sources[0].text for mutant in generated]

        def is_lost(text):
            candidate = project.candidate("sample", [unit_source(unit.path, text)])
            sampled = search.sample_survivor(candidate, anywhere)
            return sampled and not sampled.findings and search.examine_survivor(candidate, None).findings

        assert [text for text, lost in zip(texts, session.map(is_lost, texts), strict=True) if lost] == []


def changed(old, new):
    assert old in TOPOSORT
    return TOPOSORT.replace(old, new)


UNLISTED = {
    "gives up on long graphs": (changed("while todo:", "while todo and len(order) < 60_000:"), "complete"),
    "copies the nodes": (
        changed("return list(order)", "return [__import__('copy').copy(n) for n in order]"),
        "complete",
    ),
    "drops the root": (changed("return list(order)", "return list(order)[1:]"), "complete"),
    "unpacks tuples": (
        changed("on_path.add(id(node))", "on_path.add(id(node)); isinstance(node, tuple) and node and 1 / 0"),
        "identity",
    ),
    "returns nothing for a cycle": (changed('raise ValueError("not a DAG")', "return []"), "cycles"),
    "loops on a self-edge": (
        changed('raise ValueError("not a DAG")', "while todo[-1][1] is node: pass\n            raise ValueError"),
        "cycles",
    ),
    "never ends": (
        "def toposort(root, parents):\n    order = []\n    while True:\n        order.append(root)",
        "complete",
    ),
    "caps the width": (changed("tuple(parents(node))", "tuple(parents(node))[:256]"), "complete"),
}


@pytest.mark.soak
def test_faults_of_unlisted_kinds_break_their_clause_and_get_no_name(examine):
    for name, findings in examine({name: text for name, (text, _) in UNLISTED.items()}).items():
        (finding,) = (each for each in findings if each.clause == UNLISTED[name][1])
        assert finding.pitfall is None, name
        assert_sound(UNLISTED[name][0], findings)
        assert "cycle" not in name or finding.witness.text == "r:[r]"


ENDLESS = {
    "asks again": solution(["f18"], "pairs"),
    "loops in place": changed('raise ValueError("not a DAG")', "todo.append((action, node))"),
    "grows its stack": MUTANTS["f19"].replace('raise ValueError("cycle")', "pass").replace("remove", "discard"),
    "recurses": "def toposort(r, parents):\n    return [r] + [n for p in parents(r) for n in toposort(p, parents)]",
}


@pytest.mark.soak
@pytest.mark.parametrize("name", ENDLESS)
def test_a_walk_with_no_cycle_check_is_named_and_its_script_stops_it(name, examine):
    [finding] = (each for each in examine({name: ENDLESS[name]})[name] if each.clause == "cycles")
    assert (finding.pitfall, finding.witness.text) == ("f18", "r:[r]") and "never ends" in finding.hint
    assert paste(ENDLESS[name], finding.reproduce)[1].startswith("AssertionError")


@pytest.mark.slow
def test_a_second_call_to_see_if_there_are_parents_needs_no_sequence(examine):
    text = changed("tuple(parents(node))", "tuple(parents(node) if parents(node) else ())")
    findings = examine({"asks first": text})["asks first"]
    assert [finding.pitfall for finding in findings] == ["f05"]
    assert_sound(text, findings)


def test_beside_a_false_cycle_reversed_parents_are_named_and_pre_order_is_not_taken_for_them(examine):
    found = examine({fault: solution([fault, "f03"], "pairs") for fault in ("s07", "s02")})
    assert named(found["s07"]) == {"s07", "f03"} and named(found["s02"]) <= {"s02", "f03"}


ODD = {
    "lazy": (
        "def toposort(r, parents):\n    yield r\n    for p in parents(r):\n        yield from toposort(p, parents)",
        {"s01", "s02", "s04", "f10", "f18"},
    ),
    "one list for all calls": (
        changed("return list(order)", "every[:0] = order\n    return every") + "every = []\n",
        {"f09"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD)
def test_a_generator_and_a_global_result_get_true_names_and_scripts(name, examine):
    text, faults = ODD[name]
    findings = examine({name: text})[name]
    assert named(findings) == faults
    assert_sound(text, findings)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["s03", "s04"])
def test_a_script_passes_once_its_own_fault_is_mended_though_the_result_is_still_no_list(fault, examine):
    as_generator = "\neager = toposort\ndef toposort(root, parents):\n    yield from eager(root, parents)\n"
    findings = examine({fault: MUTANTS[fault] + as_generator})[fault]
    assert named(findings) == {fault, "f10"}
    for finding in findings:
        assert paste(MUTANTS[fault] + as_generator, finding.reproduce)[0] == 1
        assert paste(TOPOSORT + as_generator, finding.reproduce)[0] == (finding.pitfall == "f10")


@pytest.mark.slow
def test_a_set_is_not_blamed_for_the_order_that_it_happens_to_have(examine):
    text = TOPOSORT + "\nordered = toposort\ndef toposort(root, parents):\n    return set(ordered(root, parents))\n"
    findings = examine({"set": text})["set"]
    assert named(findings) == {"f10", "s03"}
    assert not {each.clause for each in findings} & {"valid", "fixed order"}
    assert_sound(text, findings)


def test_a_result_of_none_comes_first(examine):
    first, *others = examine({"none": solution(["s03", "s01"]).replace("return out", "pass")})["none"]
    assert (first.pitfall, first.got) == ("f10", "None") and others


@pytest.mark.slow
def test_a_repeated_edge_is_drawn_twice(on_mutants):
    diagram = on_mutants["f03"][0].diagram
    assert on_mutants["f03"][0].witness.text == "r:[a,a]"
    assert len({curve.path for curve in as_drawing(diagram).curves}) == len(as_text(diagram)[1:]) == 2


@pytest.mark.soak
def test_an_exponential_walk_that_keeps_its_parents_fails_a_course_test(tmp_path):
    report = mutagrade.check("M06.1", write(tmp_path / "graph.py", solution(["f19"], "pairs")))
    assert [test.name for test in report.tests if test.outcome != "passed"] == ["test_shared_inputs_take_linear_time"]
    assert report.pitfalls == ["f19"]


def test_an_order_that_depends_on_addresses_or_unpacked_nodes_brings_no_false_charge(examine):
    found = examine(
        {
            "by address": changed("tuple(parents(node))", "sorted(parents(node), key=id)"),
            "unpacks": changed("return list(order)", "return [n for n in order if type(n) is not tuple]"),
        }
    )
    assert {finding.clause for finding in found["by address"]} <= {"fixed order", "valid"}
    assert found["by address"] and found["unpacks"] and not named(found["unpacks"])


def test_a_swallowed_recursion_error_is_not_taken_for_a_raised_limit(examine):
    assert tally(examine, [("f16", "s01")]) == (2, 2, {})


def test_whether_time_or_memory_runs_out_first_breaks_no_further_clause():
    outcome = Variation(Outcome(Stalled("time")), plain=Outcome(Stalled("memory")))
    assert probe.explain(Case("kind", ((),), "tensor"), outcome, Outcome([0])) == ["complete"]


@pytest.mark.soak
def test_recursion_in_a_thread_with_a_huge_stack_is_named(examine):
    threaded = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
recursive = toposort
def toposort(root, parents):
    sys.setrecursionlimit(10**6)
    threading.stack_size(512 << 20)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(recursive, root, parents).result()
"""
    assert named(examine({"threaded": MUTANTS["s01"] + threaded})["threaded"]) == {"f01"}


@pytest.mark.slow
def test_a_new_mutant_is_named_without_a_rule(tmp_path):
    for entry in ("impl", "mutants", "strategies", "tests/contract"):
        shutil.copytree(ROOT / entry, tmp_path / "own" / entry)
    shutil.copy(ROOT / "pyproject.toml", tmp_path / "own")
    fault = "    finished.reverse()\n    return finished[:4]\n"
    mutant = (ROOT / "impl/graph.py").read_text().replace("    finished.reverse()\n    return finished\n", fault)
    write(tmp_path / "own/mutants/x01_cut.py", mutant)
    append(tmp_path / "own/mutants/manifest.toml", '\n[[mutant]]\nid = "x01"\nname = "cut short"\n')
    report = mutagrade.check(tmp_path / "own", write(tmp_path / "graph.py", mutant.replace("finished", "done")))
    assert {finding.name for finding in report.findings} == {"cut short"}
