"""The grade of a student's own tests, and its share of the score.

Those tests run beside the reference, and could put its text into a message or a name. So feedback repeats only words
that the student wrote.
"""

import re
from collections.abc import Collection, Iterable

from msgspec import structs

from ..mutation.results import MatrixReport, MutantStatus
from ..suite.confined.messages import INSPECTS
from ..suite.headers import without_parameters
from ..suite.results import SuiteRun
from ..text import share
from .results import CheckReport, CheckResult, LearnerTestsGrade, MissedBug, Unconfirmed

NOT_FOUND = "no tests were handed in. Put them in a file named like test_mine.py."
SHARE_A_PROCESS = "they share a process with the code that they test"
_IMPORT_FAILURE = "the suite does not import"
_USUAL_ERRORS = ("ModuleNotFoundError", "ImportError", "NameError", "SyntaxError", "AttributeError", "SystemExit")
_ADVICE = {
    "SyntaxError": "Run that file to see the line.",
    "SystemExit": 'Put a call such as unittest.main() under `if __name__ == "__main__":`.',
}


def _own_words(text: str, written: str) -> bool:
    return set(re.findall(r"\w+", text)).issubset(re.findall(r"\w+", written))


def _test_names(names: Iterable[str], written: str) -> tuple[str, ...]:
    functions = map(without_parameters, names)
    return tuple(dict.fromkeys(name if _own_words(name, written) else "a generated test" for name in functions))


def _safe_message(message: str, written: str) -> str:
    if not message.startswith(_IMPORT_FAILURE):
        return message
    errors = [name for name in _USUAL_ERRORS if name in message]
    quoted = [name for name in re.findall(r"'[\w.]+'", message) if _own_words(name, written)]
    cause = f" ({' for '.join(errors[:1] + quoted[:1])})" if errors else ""
    files = [name for name in re.findall(r"\w+\.py\b", message) if _own_words(name, written)]
    place = f" in {files[0]}" if files else ""
    advice = next((_ADVICE[name] for name in errors if name in _ADVICE), "They may use only the names in the task.")
    return f"your tests do not import{cause}{place}. {advice}"


def over_budget(on_reference: SuiteRun, seconds: float) -> str:
    is_slow = sum(step.wall for step in on_reference.steps.values()) > seconds
    return f"your tests take longer than the limit of {seconds:g} s on right code." if is_slow else ""


def ungraded(weight: float, message: str) -> LearnerTestsGrade:
    return LearnerTestsGrade(weight, 0.0, passed=False, message=message)


def tests_grade(report: MatrixReport, weight: float, decoys: Collection[str], written: str) -> LearnerTestsGrade:
    """Scores a student's tests. Those that reject right code earn no kills, and together count as one bug missed.

    `decoys` are the ids of right code that ran among the mutants. `written` is the student's files and their names.
    """
    if any(mutant.killed_by for mutant in report.mutants if mutant.id in decoys):
        return ungraded(weight, "your tests pass on right code in one run and fail on it in another.")
    scored = [each for each in report.mutants if each.id not in decoys and each.status is not MutantStatus.INVALID]
    missed = [each for each in scored if each.status is not MutantStatus.KILLED]
    caught = len(scored) - len(missed)
    inspecting = _test_names((each.test for each in report.rejects_right if INSPECTS in each.message), written)
    rejecting = _test_names((each.test for each in report.rejects_right if INSPECTS not in each.message), written)
    score = share(caught, len(scored) + 1 if report.rejects_right else len(scored))
    if not (scored or report.message or report.rejects_right):
        score = 1.0  # There was nothing to catch.
    is_enough = report.threshold is not None and score >= report.threshold
    return LearnerTestsGrade(
        weight,
        score,
        passed=is_enough and not (report.message or report.rejects_right or any(each.required for each in missed)),
        message=_safe_message(report.message, written),
        caught=caught,
        missed=tuple(MissedBug(each.id, each.name, each.symptom, each.required, each.reason) for each in missed),
        rejecting=rejecting,
        inspecting=inspecting,
        flaky=_test_names(report.flaky, written),
        threshold=report.threshold or 0.0,
    )


def with_own_failures(grade: LearnerTestsGrade, failed: Iterable[str], written: str) -> LearnerTestsGrade:
    """Records the tests that pass on right code and fail on the student's. They prevent a pass but cost no score."""
    names = _test_names(failed, written)
    return structs.replace(grade, fail_on_own=names, passed=grade.passed and not names)


def with_tests_grade(report: CheckReport, tests: LearnerTestsGrade) -> CheckReport:
    """A pass needs both solution and tests. With no weight, tests that fall short count as one failed course test."""
    verdict = report.verdict
    score = share((1 - tests.weight) * verdict.score + tests.weight * tests.score, 1)
    counted = sum(test.counted for test in report.tests)
    if not (tests.weight or tests.passed):
        score = share(verdict.score * counted, counted + 1)
    result = CheckResult.FAIL if verdict.result is CheckResult.PASS and not tests.passed else verdict.result
    marks = [structs.replace(each, share=share((1 - tests.weight) * each.share, 1)) for each in report.unconfirmed]
    if of_tests := share(tests.weight * tests.score, 1) if tests.weight else share(tests.passed, counted + 1):
        marks.append(Unconfirmed("own tests", SHARE_A_PROCESS, of_tests))
    return structs.replace(
        report,
        unconfirmed=tuple(marks),
        verdict=structs.replace(verdict, result=result, score=score),
        learner_tests=structs.replace(tests, solution_score=verdict.score),
    )


def shortfall(tests: LearnerTestsGrade | None) -> str:
    """Returns why a student's own tests do not pass, or an empty string if they do or were not graded."""
    if tests is None or tests.passed:
        return ""
    text = f"own tests catch {tests.caught} of {tests.caught + len(tests.missed)} bugs"
    if tests.rejecting or tests.inspecting:
        text += " and reject right code"
    if tests.fail_on_own:
        text += " and fail on own code"
    return tests.message or text
