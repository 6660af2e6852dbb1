"""The probe names each planted mistake and no other, and the tests that it writes tell right from wrong."""

from pathlib import Path
from types import ModuleType

import pytest

import mutagrade
from impl import sweep as reference
from impl.solutions import condensed, roots_first
from impl.sweep import sweep
from mutagrade.probe.testing import run_trials
from strategies.oracle import demands
from strategies.probe import probe
from strategies.shapes import edges_of

MUTANTS = {mutant.id: mutant.sources[0].text for mutant in mutagrade.load(Path(__file__).parents[2]).known.mutants}
CASES = [case for case in probe.cases(6) if case.family != "large"]


def mutant_named(name):
    namespace = {}
    exec(MUTANTS[name], namespace)
    return namespace["sweep"]


def trials_of(candidate):
    module = ModuleType("candidate")
    module.sweep = candidate
    return run_trials(probe, module, reference, CASES)


def index_order(fan_out):
    return list(range(len(fan_out))), sweep(fan_out)[1]


def any_edge_is_a_cycle(fan_out):
    return sweep(fan_out)[0], any(fan_out)


def self_edges_ignored(fan_out):
    return sweep([[target for target in targets if target != node] for node, targets in enumerate(fan_out)])


def cycle_nodes_dropped(fan_out):
    order, has_cycle = sweep(fan_out)
    on_cycles = {a for a, _ in set(edges_of(fan_out)) - set(demands(fan_out).forward)}
    return [node for node in order if node not in on_cycles], has_cycle


def test_reference_gives_the_documented_order():
    assert sweep([[2], [2], [], [0, 1]]) == ([3, 0, 1, 2], False)


@pytest.mark.parametrize("solution", [condensed, roots_first])
def test_other_solutions_choose_other_orders(solution):
    assert any(solution.sweep(case.rows) != sweep(case.rows) for case in CASES)


@pytest.mark.parametrize("name", MUTANTS)
def test_mutant_gets_its_own_name_and_a_test_that_shows_it(name):
    mutant = mutant_named(name)
    trials = trials_of(mutant)
    blames = probe.diagnose(trials)
    assert {blame.pitfall for blame in blames} == {name}
    assert {blame.clause for blame in blames} == {clause for trial in trials for clause in trial.clauses}
    for blame in blames:
        script = probe.as_test(trials[blame.trial], blame.clause)
        for right in (sweep, condensed.sweep, roots_first.sweep):
            exec(script, {"sweep": right})
        with pytest.raises((AssertionError, RecursionError)):
            exec(script, {"sweep": mutant})


@pytest.mark.parametrize("wrong", [index_order, any_edge_is_a_cycle, self_edges_ignored, cycle_nodes_dropped])
def test_other_mistakes_fail_without_a_name(wrong):
    trials = trials_of(wrong)
    assert any(trial.clauses for trial in trials)
    assert probe.diagnose(trials) == []
