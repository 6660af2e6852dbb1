import pytest
from builders import (
    RIGHT,
    STUB,
    refusal,
    unit,
)

from mutagrade.errors import UsageError
from mutagrade.solution.files.limits import TooLarge, Unusable
from mutagrade.solution.readiness import (
    UnitFile,
    blocked,
    check_ref_deps,
    drifted,
    lending,
    not_started,
    ruled_out,
    untested_dependency,
    untested_report,
    unusable_report,
)
from mutagrade.solution.results import CheckReport, CheckResult, Verdict
from mutagrade.source.code import Predecessor, Source


def files(*texts):
    return [UnitFile(unit(f"pkg/{name}.py"), f"my_{name}.py", text) for name, text in zip("abc", texts, strict=False)]


def test_a_verdict_without_tests_scores_nothing_and_is_safe_to_print():
    assert untested_report("x", CheckResult.DRIFT, "a\x1b") == CheckReport(
        "x", Verdict(CheckResult.DRIFT, 0.0), r"a\x1b"
    )


def test_one_touched_file_is_a_start():
    assert not_started("x", files(None, STUB, RIGHT), "") is None
    assert not_started("x", files("def f(y):\n    print(y)\n    raise NotImplementedError\n"), "") is None


@pytest.mark.parametrize(
    ("texts", "absence", "message"),
    [
        ((None, STUB, STUB), "no folder", "b.py is still the untouched stub"),
        ((None, None), "no folder", "no folder"),
        ((None, None), "", "pkg/a.py is missing. `mutagrade start x` writes it."),
    ],
)
def test_only_stubs_and_missing_files_is_not_started(texts, absence, message):
    assert not_started("x", files(*texts), absence) == CheckReport("x", Verdict(CheckResult.NOT_STARTED), message)


@pytest.mark.parametrize("ref_deps", [None, "failing", "all", [], ["a"]])
def test_ref_deps_may_be_a_keyword_or_a_list_of_dependencies(ref_deps):
    check_ref_deps("x", ["a", "b"], ref_deps)


@pytest.mark.parametrize(
    ("dependencies", "ref_deps", "message"),
    [
        (["a"], "a", "ref_deps='a' must be 'failing', 'all' or a list of ids."),
        (["a", "b"], ["a", "z"], "--ref-deps names z, which is not a dependency of x. Its dependencies are a, b."),
        ([], ["z"], "--ref-deps names z, which is not a dependency of x. It has none."),
    ],
)
def test_any_other_ref_deps_is_refused(dependencies, ref_deps, message):
    assert refusal(UsageError, check_ref_deps, "x", dependencies, ref_deps) == message


@pytest.mark.parametrize(
    ("ref_deps", "lent", "blocking", "checked"),
    [(None, "", "bc", "abc"), ("failing", "bc", "", "abc"), ("all", "abc", "", ""), (["a", "b"], "ab", "c", "c")],
)
def test_a_dependency_that_neither_passes_nor_is_lent_blocks(ref_deps, lent, blocking, checked):
    results = {"a": CheckResult.PASS, "b": CheckResult.FAIL, "c": CheckResult.NOT_STARTED}
    asked = []

    def result_of(dependency):
        asked.append(dependency)
        return results[dependency]

    assert lending(list(results), ref_deps, result_of) == (tuple(lent), tuple(blocking))
    assert asked == list(checked)


def test_a_blocked_exercise_names_what_it_needs():
    assert blocked("x", ()) is None
    assert blocked("x", ("a", "b")) == CheckReport("x", Verdict(CheckResult.BLOCKED), "x needs a, b", needs=("a", "b"))


def test_files_that_match_their_contracts_have_no_drift():
    assert drifted("x", files(RIGHT, RIGHT), lenient=False) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "it is missing. `mutagrade start x` writes it."),
        (STUB, "g() is missing. Define it as the contract does. (1 more like it)"),
        ("x = 1", "f(x) is missing. Define it as the contract does. (2 more like it)"),
    ],
)
def test_drift_names_the_first_problem_and_counts_the_rest(text, message):
    assert drifted("x", files(RIGHT, text, None), lenient=False) == CheckReport(
        "x", Verdict(CheckResult.DRIFT), f"my_b.py: {message}"
    )


def test_a_dependency_without_tests_passes():
    assert untested_dependency("x") == CheckReport(
        "x", Verdict(CheckResult.PASS), "it has no tests; its signatures match"
    )


def test_under_leniency_one_sound_function_is_enough():
    assert drifted("x", files("def f(other): ..."), lenient=True) is None
    assert drifted("x", files("def f(): ..."), lenient=True).verdict.result is CheckResult.DRIFT


def test_a_forbidden_use_fails_with_its_file_and_line():
    solution = "def f(x):\n    return sorted(x)\ndef demo():\n    return sorted([])\n"
    helper = Source("util\x1b", "def any_name(x):\n    x.sort()\n")
    uses = ("my_a.py, line 2: sorted is ruled out in this task", "util\\x1b.py, line 2: sort is ruled out in this task")
    assert ruled_out("x", files(solution, None), [helper], ["sorted", "sort"]) == CheckReport(
        "x", Verdict(CheckResult.FAIL), f"{uses[0]} (1 more like it)", forbidden=uses
    )
    assert ruled_out("x", files(solution), [helper], ["max"]) is None
    assert len(ruled_out("x", files("def f(x):\n" + "    sorted(x)\n" * 30), [], ["sorted"]).forbidden) == 20


BEFORE = "def f(x):\n    return x\n"


def upgraded(text, before=BEFORE):
    return UnitFile(unit(predecessor=Predecessor("w", before)), "a.py", text)


def test_an_upgrade_is_started_once_the_file_has_something_that_it_adds():
    assert not_started("x", [upgraded(BEFORE + "def g(): ...")], "") is None
    for others in ([], files(None)):
        assert not_started("x", [upgraded(BEFORE), *others], "no folder").message.startswith("nothing that x adds")
    assert not_started("x", [upgraded(BEFORE), *files(STUB)], "").message == "a.py is still the untouched stub"


def test_an_upgrade_that_adds_no_name_is_tested_unless_its_new_files_are_missing():
    assert not_started("x", [upgraded(RIGHT, before=RIGHT)], "") is None
    assert not_started("x", [upgraded(RIGHT, before=RIGHT), *files(None)], "").exit == 2


def test_work_that_is_only_too_large_is_an_error_and_not_a_zero():
    assert unusable_report("x", TooLarge("big")) == untested_report("x", "error", "not graded: big")
    assert unusable_report("x", Unusable("a PDF")) == untested_report("x", "not_started", "a PDF")


def test_a_file_that_is_given_is_no_start_and_cannot_drift():
    given = UnitFile(unit("given.py", is_optional=True), "given.py", "def f(y, z):\n    return 1\n")
    assert not_started("x", [given, *files(STUB)], "").message == "a.py is still the untouched stub"
    assert drifted("x", [given], lenient=False) is None
    assert drifted("x", [given, *files(None)], lenient=False).message.startswith("my_a.py: it is missing")


@pytest.mark.parametrize(
    ("text", "lenient", "has_derived_contract", "drifts"),
    [(None, True, True, False), (None, False, True, True), (None, True, False, True), ("def (", True, True, True)],
)
def test_a_missing_file_is_let_off_only_by_a_lenient_check_without_a_pyi(text, lenient, has_derived_contract, drifts):
    file = UnitFile(unit(has_derived_contract=has_derived_contract), "a.py", text)
    assert bool(drifted("x", [file], lenient=lenient)) is drifts


def test_the_main_block_is_graded_only_in_a_program():
    text = RIGHT + "if __name__ == '__main__':\n    sorted([])\n"
    assert ruled_out("x", [UnitFile(unit(is_program=True), "a.py", text)], [], ["sorted"])
    assert ruled_out("x", files(text), [Source("util", text)], ["sorted"]) is None
