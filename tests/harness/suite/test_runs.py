import pytest
from builders import (
    CRASHED,
    FAILED,
    NOT_RUN,
    PASSED,
    TIMEOUT,
    baseline,
    cases,
    run,
    step,
)
from msgspec import structs

from mutagrade.process.outcomes import COLLECT, IMPORT, StepOutcome, StepResult
from mutagrade.suite import results
from mutagrade.suite.results import QUICK_TEST_SECONDS, SuiteRun, Test
from mutagrade.suite.worker.events import EXIT, FINISH


def test_only_failing_hanging_and_crashing_are_failures():
    assert [outcome for outcome in StepOutcome if outcome.is_failure] == [FAILED, TIMEOUT, CRASHED]


def test_a_step_without_a_report_did_not_run_and_has_no_excuse():
    assert (run().outcome("id:a"), run().passed("id:a"), run().excuse("id:a")) == (NOT_RUN, False, "")


@pytest.mark.parametrize("outcome", StepOutcome)
def test_a_step_keeps_its_report(outcome):
    one = run(a=step(outcome, excuse="why"))
    assert (one.outcome("id:a"), one.passed("id:a"), one.excuse("id:a")) == (outcome, outcome is PASSED, "why")


def test_a_load_failure_is_the_import_or_else_the_collection():
    assert run(collect=FAILED, **{IMPORT: TIMEOUT}).load_failure.step == IMPORT
    assert run(collect=NOT_RUN, **{IMPORT: PASSED}).load_failure.step == COLLECT
    assert run(collect=PASSED, a=FAILED).load_failure is None


def test_a_later_run_never_takes_a_failure_back():
    earlier, later = run(a=TIMEOUT, b=PASSED, c=NOT_RUN, d=PASSED), run(a=PASSED, b=FAILED, c=PASSED, e=PASSED)
    assert earlier.followed_by(later) == run(a=TIMEOUT, b=FAILED, c=PASSED, d=PASSED, e=PASSED)


def test_the_first_collection_stands():
    first, second = (SuiteRun({}, (Test(id),)) for id in "ab")
    assert first.followed_by(second) == run().followed_by(first) == first


def test_a_functions_id_lacks_only_the_position_of_the_parameters():
    assert Test("/c#/f.py::a#3").function_id == "/c#/f.py::a"


def test_the_failures_are_the_load_or_else_the_tests_or_else_what_follows_them():
    late = {step: StepResult(step, FAILED) for step in (FINISH, EXIT)}
    assert run(collect=FAILED, a=FAILED).failures == [COLLECT]
    assert SuiteRun(run(a=FAILED, b=PASSED, c=TIMEOUT).steps | late).failures == ["id:a", "id:c"]
    assert SuiteRun(run(a=PASSED).steps | late).failures == [FINISH]
    assert results.tests_among([IMPORT, COLLECT, "id:a", FINISH, EXIT]) == {"id:a"}


def test_a_baseline_times_and_orders_the_tests_that_it_has():
    known = baseline(cases(*"bac"), run(a=step(PASSED, wall=1), b=step(PASSED, wall=2)))
    assert known.seconds_of(["id:a", "id:b", "id:c"]) == 3
    timed = baseline([], run(a=step(PASSED, wall=QUICK_TEST_SECONDS), b=step(PASSED, wall=0.01)))
    assert timed.quick_among(["id:a", "id:b"]) == ("id:b",)
    assert known.in_order(["id:c", "other", "id:a", "id:b"]) == ("id:b", "id:a", "id:c")


def test_a_test_earns_all_for_a_pass_its_credit_for_a_failure_and_nothing_unreported():
    one = run(a=PASSED, b=step(FAILED, credit=0.5))
    assert [one.earned(f"id:{name}") for name in "abc"] == [1, 0.5, 0]


def test_a_test_runs_apart_if_the_reference_passes_it_there_with_no_obstacle():
    compares, blocked = (step(PASSED, observed=each) for each in (b'{"operations":["__eq__"]}', b'{"obstacle":"live"}'))
    known = results.Separation(run=run(a=compares, b=blocked, c=FAILED))
    assert [known.runs_apart(test) for test in cases(*"abcd")] == [True, False, False, False]
    assert known.operations == {"id:a": ("__eq__",), "id:b": (), "id:c": ()}
    assert known.run.account("id:d") == results.Account()


def test_nothing_is_assumed_of_a_test_or_a_run_until_it_is_seen():
    flags = {name for name, value in structs.asdict(Test("t")).items() if value is True}
    assert (flags, Test("t").weight) == ({"is_function"}, 1)
    assert not (results.Account().has_refused or results.Account().used_chance or SuiteRun().has_repeated)
    assert (results.NO_BASELINE.is_complete, results.NO_BASELINE.slowdown) == (True, 1)


def test_a_test_of_a_second_is_not_quick():
    assert baseline([], run(a=step(PASSED, wall=1))).quick_among(["id:a"]) == ()


def test_the_slowest_tests_take_over_a_tenth_of_the_time_and_are_not_quick():
    def kept(**seconds):
        known = baseline([], run(**{name: step(PASSED, wall=wall) for name, wall in seconds.items()}))
        return known.without_the_slowest([f"id:{name}" for name in seconds])

    assert kept(a=1, b=1.0625, c=7.9375) == ("id:a",)
    assert kept(a=0.04, b=0.06) == ("id:a",)
