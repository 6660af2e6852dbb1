"""Graphs with cycles, as the loops of a dataflow graph make them."""

from promises import assert_right

from impl.sweep import sweep


def test_self_edge():
    # WHY: The shortest cycle has one node.
    # KIND: boundary
    # CATCHES: s06
    assert_right(sweep, [[0]])
    assert_right(sweep, [[1], [1, 2], []])


def test_cycle_behind_a_root():
    # WHY: A loop is reported, not refused, and still follows what feeds it.
    # KIND: unit, smoke
    # CATCHES: s06
    assert_right(sweep, [[1], [2], [1]])


def test_cycle_that_no_root_reaches():
    # WHY: Every node of such a cycle has an input, so a search for roots finds none of them.
    # KIND: boundary
    # CATCHES: s03
    assert_right(sweep, [[1], [0]])
    assert_right(sweep, [[], [2], [3], [1]])


def test_edge_out_of_a_cycle():
    # WHY: What a loop feeds must wait for it. Breaking the deadlock at just any node gets this wrong.
    # KIND: boundary
    # CATCHES: s03
    assert_right(sweep, [[], [2], [1, 0]])
    assert_right(sweep, [[1], [0, 2], []])
    assert_right(sweep, [[1], [], [3], [2, 0]])


def test_edge_between_two_cycles():
    # WHY: Both ends of the edge lie on cycles, but the edge does not, so it must point forward.
    # KIND: boundary
    # CATCHES: s03
    assert_right(sweep, [[1], [0, 2], [3], [2]])
    assert_right(sweep, [[1], [0], [3], [2, 0]])


def test_cycle_stays_with_its_component():
    # WHY: A second pass for leftover nodes must not leave them far from the nodes they feed.
    # KIND: boundary
    # CATCHES: s04
    assert_right(sweep, [[], [4], [], [3, 4], []])


def test_cycle_in_any_component():
    # WHY: One cycle anywhere sets the flag, and a later component must not clear it.
    # KIND: boundary
    # CATCHES: s06
    assert_right(sweep, [[0], [], []])
    assert_right(sweep, [[], [1], []])
    assert_right(sweep, [[], [], [2]])
