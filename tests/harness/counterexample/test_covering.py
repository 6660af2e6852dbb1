"""The tests that are written from the reference's answers alone."""

from mutagrade.counterexample.calls.search import Sample
from mutagrade.counterexample.covering import covering_tests
from mutagrade.probe.protocol import Finding, Witness


def finding(call, answer):
    check = f"assert {call} == {answer}"
    return Finding("answer", None, Witness(call, 1), answer, "", reproduce=check, summary="double gives a wrong answer")


def test_a_check_of_something_else_than_the_answer_is_no_example():
    samples = [Sample("double", f"double({n})", (1,), finding(f"double({n})", str(2 * n))) for n in range(5)]
    tests = covering_tests(samples, [], [finding("double(7)", "14"), finding("abs(double(-8))", "16")])
    assert [line for test in tests for line in test.decorators if "example" in line] == ["example(((7,), 14))"]
