"""The clauses iterative and linear."""

from contract_steps import assert_handles_in_time, assert_walks_in_time

from impl.graph import toposort
from strategies import Graph, chain, diamonds, star
from strategies.large import long_comb, wide_star
from strategies.meters import DEPTH_SLACK, LARGE, LARGE_SECONDS, SHARED_SECONDS, peak_depth


def test_stack_depth_does_not_grow():
    # WHY: A raised recursion limit only moves the crash to a larger graph.
    # KIND: boundary
    # CATCHES: f01, s01
    for build in (chain, star):
        small, large = peak_depth(toposort, build(100)), peak_depth(toposort, build(200))
        assert large <= small + DEPTH_SLACK, f"{small} frames deep on 100 nodes, but {large} on 200"


def test_long_graph_takes_linear_time():
    # WHY: Thousands of time steps share one weight. A search per edge makes that take minutes.
    # KIND: boundary
    # CATCHES: f13
    assert_handles_in_time(toposort, long_comb, LARGE, LARGE_SECONDS)


def test_wide_node_takes_linear_time():
    # WHY: A sum over a batch has thousands of parents. Rescanning them on each return is quadratic.
    # KIND: boundary
    # CATCHES: f13
    assert_handles_in_time(toposort, wide_star, LARGE, LARGE_SECONDS)


def test_shared_inputs_take_linear_time():
    # WHY: Forty residual blocks have 121 nodes but a trillion paths. No walk may follow them all.
    # KIND: boundary
    # CATCHES: f19, s04
    assert_walks_in_time(toposort, Graph(diamonds(40)), SHARED_SECONDS)
