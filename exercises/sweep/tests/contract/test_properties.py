"""Generated graphs, judged by networkx."""

from hypothesis import given, settings
from promises import assert_right

from impl.sweep import sweep
from strategies.generate import dags, graphs, islands, linked_cycles


@settings(max_examples=50)
@given(graphs())
def test_random_graphs(fan_out):
    # WHY: The clauses hold together on graphs that nobody picked.
    # KIND: property, differential
    # CATCHES: s06
    assert_right(sweep, fan_out)


@settings(max_examples=50)
@given(dags())
def test_random_dags(fan_out):
    # WHY: Without cycles, every edge must point forward and the flag must stay down.
    # KIND: property, differential
    # CATCHES: s05, s07
    assert_right(sweep, fan_out)


@settings(max_examples=50)
@given(linked_cycles())
def test_random_linked_cycles(fan_out):
    # WHY: Edges into, out of and between cycles are where a sort that tolerates cycles goes wrong.
    # KIND: property, differential
    # CATCHES: s03, s06
    assert_right(sweep, fan_out)


@settings(max_examples=50)
@given(islands())
def test_random_islands(fan_out):
    # WHY: Components stand together however their node numbers are mixed.
    # KIND: property, differential
    assert_right(sweep, fan_out)
