"""The clauses iterative and linear."""

from promises import assert_right_at_scale

from impl.sweep import sweep
from strategies.meters import DEEP, DEPTH_SLACK, depths
from strategies.shapes import BUILDERS, chain, comb, necklace, pairs, ring, spindle


def test_stack_depth_does_not_grow():
    # WHY: With a higher recursion limit the crash only waits for a larger graph. Helpers count too.
    # KIND: boundary
    # CATCHES: s08
    for build in BUILDERS.values():
        shallow, deep = depths(sweep, build)
        assert deep <= shallow + DEPTH_SLACK, f"{shallow} frames deep on {DEEP // 2} nodes, but {deep} on {DEEP}"


def test_long_chain():
    # WHY: An unrolled model is far deeper than Python's stack, and too long to search once per node.
    # KIND: boundary
    # CATCHES: s08
    assert_right_at_scale(sweep, chain)


def test_long_cycle():
    # WHY: A cycle can be as long as the graph, so asking of each edge whether it leads back is
    #   quadratic.
    # KIND: boundary
    # CATCHES: s03, s08
    assert_right_at_scale(sweep, ring)


def test_wide_nodes():
    # WHY: Reading a long fan-out list from its start after each target is quadratic.
    # KIND: boundary
    assert_right_at_scale(sweep, spindle)


def test_many_components():
    # WHY: A pass over the whole graph for each component is quadratic.
    # KIND: boundary
    assert_right_at_scale(sweep, pairs)


def test_many_roots():
    # WHY: Finding out afresh what each root reaches is quadratic.
    # KIND: boundary
    assert_right_at_scale(sweep, comb)


def test_many_cycles():
    # WHY: A new search for each cycle is quadratic, and following every path is exponential.
    # KIND: boundary
    assert_right_at_scale(sweep, necklace)
