"""The clauses deterministic and read-only."""

from promises import answer_of, assert_right

from impl.sweep import sweep


def loose_graph():
    """It has thousands of right orders, so chance will not repeat one."""
    return [[5, 2, 4, 1, 3], [], [], [], [], [], [8], [6], [7, 9], [], [], []]


def test_same_graph_gives_same_answer():
    # WHY: An optimiser must build the same program each time, whatever it handled in between.
    # KIND: property
    first = answer_of(sweep, loose_graph())
    for other in ([], [[0]], [[1], []], [[1], [2], [0]]):
        answer_of(sweep, other)
        assert answer_of(sweep, loose_graph()) == first, "the same graph gave another answer on a later call"


def test_graph_is_left_as_it_was():
    # WHY: The caller's next pass reads the same lists.
    # KIND: property
    fan_out = [*loose_graph(), [12, 0, 0]]
    answer_of(sweep, fan_out)
    assert fan_out == [*loose_graph(), [12, 0, 0]], "sweep changed its argument"


def test_graph_made_of_tuples():
    # WHY: The signature promises sequences, which need not be lists.
    # KIND: boundary
    assert_right(sweep, ((1,), (2,), ()))
