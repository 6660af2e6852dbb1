import pytest
from builders import (
    CRASHED,
    FAILED,
    PASSED,
    SKIPPED,
    TIMEOUT,
    run,
    step,
)

from mutagrade.counterexample.observing import ProbeBudgets
from mutagrade.process.outcomes import COLLECT, IMPORT
from mutagrade.suite.budgets import (
    SuiteBudgets,
    budgets_after_hangs,
    candidate_budgets,
    guessed_budgets,
    mutant_budgets,
    reference_budgets,
)
from mutagrade.timeouts import LOADING, PROBE_BASE, PROBE_PER_CASE, SUITE_SPARE, Budget, at_least, backstop


def timed(cpu, wall, outcome=PASSED, **fields):
    return step(outcome, cpu=cpu, wall=wall, **fields)


def test_a_budget_exceeds_another_if_either_part_does():
    assert [Budget(*parts).exceeds(Budget.of(2)) for parts in ((3, 1), (1, 3), (2, 2))] == [True, True, False]


def test_a_budget_reads_in_three_digits():
    assert str(Budget(1.2345, 2.0)) == "1.23 s of CPU, 2 s asleep"


def test_a_step_gets_its_own_budget_or_its_names_or_the_default():
    budgets = SuiteBudgets({"f.py::K::a#0": Budget.of(1)}, Budget.of(4), {"K": Budget.of(2), "b": Budget.of(3)})
    steps = ["f.py::K::a#0", "f.py::K::a#1", "f.py::b#0", "f.py::c#0"]
    assert [budgets.for_step(each).cpu for each in steps] == [1, 2, 3, 4]
    assert budgets.total == Budget.of(SUITE_SPARE + 10)


def test_noise_does_not_raise_a_limit():
    assert [at_least(2, 0, need) for need in (1, 3, 3.1)] == [2, 2, 3.1]


def test_the_reference_always_has_time_to_load():
    assert [reference_budgets(seconds).default for seconds in (1, 60)] == [Budget.of(LOADING), Budget.of(60)]


def test_a_guess_gives_each_step_at_least_the_floor():
    loading = dict.fromkeys((IMPORT, COLLECT), Budget.of(LOADING))
    assert guessed_budgets(2, {"a": 1, "b": 9}) == (loading, Budget.of(2), {"a": Budget.of(2), "b": Budget.of(9)})
    assert guessed_budgets(60, {}).for_step(IMPORT) == Budget.of(60)


def test_a_candidate_gets_the_floor_where_the_reference_is_quick():
    budgets = candidate_budgets(run(a=timed(0.01, 0.02)), {"id:a": 1, "id:b": 2})
    assert [budgets.for_step(each) for each in ("id:a", "id:b", IMPORT, "other")] == [
        *map(Budget.of, (1, 2, LOADING, LOADING))
    ]
    assert candidate_budgets(run(), {"id:a": 60, "id:b": 90}).for_step(COLLECT) == Budget.of(60)


def test_a_slow_test_that_passes_raises_its_own_limit_and_less_so_the_others():
    budgets = candidate_budgets(run(a=timed(2, 3), c=timed(99, 99, TIMEOUT)), {"id:a": 1, "id:b": 1})
    assert [budgets.for_step(each) for each in ("id:a", "id:b")] == [Budget(20, 10), Budget(6, 9)]


def test_on_a_generated_mutant_a_slow_test_raises_only_its_own_limit_and_shared_work_raises_all():
    original, floors = run(a=timed(2, 3), b=timed(0, 0), collect=timed(0.25, 1)), {"id:a": 0.5, "id:b": 0.5}
    budgets = mutant_budgets(original, floors)
    assert [budgets.for_step(each) for each in (*floors, COLLECT)] == [Budget(30, 10), Budget(0.5, 2), Budget(5, 5)]
    with_fixture = mutant_budgets(run(a=timed(2, 3, setup=1), b=timed(0, 0)), floors)
    assert [with_fixture.for_step(each) for each in floors] == [Budget(33, 13), Budget(3, 3)]


def hung(times):
    return run(ok=PASSED, wrong=FAILED, **{f"h{n}": (TIMEOUT, CRASHED)[n % 2] for n in range(times)})


def test_hangs_in_tests_that_do_not_count_shorten_nothing():
    usual = SuiteBudgets({"id:a": Budget.of(9)}, Budget.of(9))
    assert budgets_after_hangs(usual, run(a=timed(0, 0), h0=SKIPPED), hung(1)) == usual


@pytest.mark.parametrize(
    ("hangs", "expected"),
    [(0, (2, 2)), (1, (1.25, 0.5)), (2, (1.25, 0.5)), (3, (1.25, 0.2)), (5, (1.25, 0.2)), (6, (0.5, 0.05))],
)
def test_hangs_shorten_the_limits_of_tests_but_never_lengthen_them_or_touch_loading(hangs, expected):
    usual = SuiteBudgets(dict.fromkeys(("id:a", "id:b", "id:c", COLLECT), Budget.of(2)), Budget.of(5))
    reference = run(a=timed(0.125, 0.125), b=timed(9, 18), collect=PASSED, other=PASSED)
    assert budgets_after_hangs(usual, reference, hung(hangs)) == SuiteBudgets(
        {**usual.by_step, "id:a": Budget(*expected)}, usual.default
    )


def test_after_hangs_each_test_has_time_to_set_up_slow_fixtures_again():
    reference = run(a=timed(0, 0, setup=0.01), b=timed(1, 1, setup=1))
    assert budgets_after_hangs(SuiteBudgets({"id:a": Budget.of(9)}, Budget.of(9)), reference, hung(1)).for_step(
        "id:a"
    ) == Budget.of(3.5)


def test_the_backstop_is_further_off_where_the_clock_is_exact():
    assert (backstop(Budget(1, 2), True), backstop(Budget(2, 1), False)) == (70, 13)


def test_a_probes_case_gets_the_most_of_the_floor_its_allowance_and_the_references_need():
    budgets = ProbeBudgets(2, {1: 7, 2: 1}, {3: 0.5})
    assert [budgets.for_case(position) for position in range(4)] == [*map(Budget.of, (2, 7, 2, 5))]
    assert budgets.total(1000) == Budget.of(PROBE_BASE + 2 + 8 + 5 + 1000 * PROBE_PER_CASE)
    assert (budgets.for_import, ProbeBudgets(60, {}, {}).for_import) == (Budget.of(LOADING), Budget.of(60))


def test_a_probe_is_long_once_the_references_timings_outweigh_the_base():
    assert [ProbeBudgets(2, {}, {0: PROBE_BASE / 10, 1: more}).is_long for more in (0, 1)] == [False, True]
