from functools import partial

import pytest

from mutagrade.grading.reach import Plan, Ranker, Reach, cases_that_reach, positions_in, union
from mutagrade.outcomes import ON_IMPORT, Traced

FILES = {"a.py": 0b0011, "b.py": 0b0100, ON_IMPORT: 0b1111}


def traced(by_place, **by_loader):
    by_tests = {}
    for place, tests in by_place.items():
        by_tests.setdefault(hex(tests), []).append(place)
    return Traced(by_tests, {f"{name}.py": places for name, places in by_loader.items()})


def reach(by_place, backwards=None, untraced=0, **by_loader):
    return Reach(traced(by_place, **by_loader), traced(by_place if backwards is None else backwards), FILES, untraced)


def test_a_set_of_tests_is_a_number():
    assert (union([]), union([0b01, 0b11])) == (0, 0b11)
    assert list(positions_in(0b10110)) == [1, 2, 4] and list(positions_in(0)) == []


def test_a_change_meets_the_tests_that_run_any_of_its_places():
    assert reach({1: 0b01, 2: 0b11, 3: 1 << 20}).plan([1, 2, 4]) == Plan(0b11, 0)
    assert reach({3: 1 << 20}).plan([3]) == Plan(1 << 20, 0)
    assert Plan(0b011, 0b110).tests == 0b111


def test_a_place_is_uncovered_only_if_nothing_runs_it():
    assert reach({1: 1}).plan([2]).is_uncovered
    assert not any(plan.is_uncovered for plan in (Plan(1), Plan(0, 1), Plan(0, 0, frozenset(["a.py"]))))


@pytest.mark.parametrize(("forwards", "backwards"), [({1: 0b01}, {1: 0b10}), ({1: 0b11}, {}), ({}, {1: 0b11})])
def test_a_place_that_depends_on_the_order_meets_every_test(forwards, backwards):
    assert reach(forwards, backwards).plan([1, 2]) == Plan(0b11, 0b1111)


@pytest.mark.parametrize(("forwards", "backwards"), [({1: 1}, {}), ({}, {1: 1})])
def test_that_holds_for_the_first_test_too(forwards, backwards):
    assert reach(forwards, backwards).plan([1]) == Plan(1, 0b1111)


def test_a_test_that_could_not_be_followed_meets_every_change():
    assert reach({1: 0b11}, {1: 0b01}, untraced=0b10).plan([1]) == Plan(0b11, 0b10)
    assert reach({}, untraced=0b10).plan([1]) == Plan(0, 0b10)


def test_what_runs_as_a_file_is_collected_meets_its_tests_or_all_if_others_import_it():
    known = reach({}, untraced=0b1, a=[1, 2], b=[2], imported=[3])
    assert known.plan([1]) == Plan(0, 0b0011, frozenset(["a.py"]))
    assert known.plan([2]) == Plan(0, 0b0111, frozenset(["a.py", "b.py"]))
    assert known.plan([3]) == Plan(0, 0b1111, frozenset([ON_IMPORT]))


def test_a_default_matters_only_if_its_function_is_called():
    plan = partial(reach({2: 0b10, 5: 0b11}, imported=[1, 4]).plan_for_default, shows_without_call=False)
    assert plan([1], [2]) == Plan(0b10, 0, frozenset([ON_IMPORT]))
    assert plan([5], [2]) == Plan(0b10)
    assert plan([5], [4]) == plan([1], [4]) == Plan(0, 0b1111, frozenset([ON_IMPORT]))
    assert plan([1], [3]).is_uncovered


def test_a_default_that_shows_without_a_call_matters_wherever_its_definition_does():
    plan = partial(reach({2: 0b10, 5: 0b11}, imported=[1]).plan_for_default, shows_without_call=True)
    assert plan([1], [2]) == Plan(0b10, 0b1111, frozenset([ON_IMPORT]))
    assert plan([5], [3]) == Plan(0, 0b11)


def test_each_test_function_gets_a_turn_before_any_gets_a_second():
    ranker = Ranker(["a", "a", "a", "b", "b", "c"], [3, 1, 2, 5, 4, 0])
    assert ranker.order(Plan(0b011111), ~0, []) == [1, 4, 2, 3, 0]
    assert ranker.order(Plan(0b011000, 0b100010), ~0, []) == [4, 3, 5, 1]
    assert ranker.order(Plan(0b011000, 0b100010), 0b001010, []) == [3, 1]


def test_the_nearest_and_latest_killers_go_first_if_they_may_run():
    ranker = Ranker(list("abcde"), range(5))
    for position, places in ((2, ["line", "file"]), (3, ["file"]), (4, ["file"]), (1, ["elsewhere"])):
        ranker.note_kill(position, places)
    assert ranker.order(Plan(0b11111), ~0, ["line", "file", "new"]) == [2, 4, 3, 0, 1]
    assert ranker.order(Plan(0b10111), 0b01111, ["file"]) == [2, 0, 1]


def test_only_the_last_eight_killers_are_remembered():
    ranker = Ranker(list("abcdefghij"), range(10))
    for position in (1, 2, 3, 4, 5, 6, 7, 8, 9, 9):
        ranker.note_kill(position, ["file"])
    assert ranker.order(Plan(0b1111111111), ~0, ["file"]) == [9, 8, 7, 6, 5, 4, 3, 2, 0, 1]


def test_a_change_needs_only_the_cases_that_run_one_of_its_places():
    by_cases = [({1, 2}, [4, 0]), ({1}, [1, 3]), ({3}, [2])]
    assert cases_that_reach({2, 3}, {9}, by_cases) == [0, 2, 4]
    assert cases_that_reach({7}, {9}, by_cases) == []
    assert cases_that_reach({2, 9}, {9}, by_cases) is None
