"""Assertions that the course tests share. They judge by the clauses, since many orders are right."""

from strategies.clauses import abridged, faults, well_formed
from strategies.meters import LARGE, LARGE_SECONDS, SMALL_SECONDS, cpu_budget
from strategies.oracle import demands


def answer_of(sweep, fan_out, seconds=SMALL_SECONDS):
    with cpu_budget(seconds):
        answer = sweep(fan_out)
    is_well_formed = well_formed(answer)
    assert is_well_formed, f"expected a tuple of a list of ints and a bool, not {answer!r:.80}"
    return list(answer[0]), answer[1]


def assert_right(sweep, fan_out):
    wanted, nodes, shown = demands(fan_out), list(range(len(fan_out))), repr(fan_out)
    order, has_cycle = answer_of(sweep, fan_out)
    said = f"sweep({shown}) gave ({abridged(order)}, {has_cycle})"
    assert sorted(order) == nodes, f"{said}, which does not hold every node once"
    for a, b in wanted.forward:
        assert order.index(a) < order.index(b), f"{said}, but {a}->{b} lies on no cycle and points backward"
    for component in wanted.components:
        places = sorted(map(order.index, component))
        assert places[-1] - places[0] == len(component) - 1, f"{said}, which splits the component {component}"
    assert has_cycle is wanted.has_cycle, f"{said}, but there is {'a' if wanted.has_cycle else 'no'} cycle"


def assert_right_at_scale(sweep, build):
    order, has_cycle = answer_of(sweep, build(LARGE), LARGE_SECONDS)
    # networkx would take longer over these graphs than all the other tests together.
    unmet = [fault.expected for fault in faults(build(LARGE), order, has_cycle)]
    assert not unmet, f"on {LARGE:,} nodes ({build.__doc__}), expected {unmet[0]}"
