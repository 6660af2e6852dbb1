"""A verdict as Gradescope's results.json."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import click
import msgspec
from msgspec import structs

from ..classroom.rows import as_shown, for_student
from ..process.outcomes import Layer, StepOutcome
from ..solution.results import CheckReport, CheckResult
from ..suite.results import Visibility, strictest
from ..text import count
from .check_text import check_lines, detail_lines, learner_tests_lines

_NOT_GRADED = "NOT GRADED: the autograder failed. This is not a verdict on your work; tell the course staff."


class Protection(NamedTuple):
    layers: Sequence[Layer]
    why_no_user: str  # This is empty if candidates run as separate users.

    @property
    def is_weak(self) -> bool:
        return bool(self.why_no_user) and Layer.LANDLOCK not in self.layers

    @property
    def summary(self) -> str:
        on = [*self.layers, *([] if self.why_no_user else ["separate user"])]
        off = [str(layer) for layer in Layer if layer not in self.layers]
        off += [f"separate user, as {self.why_no_user}"] if self.why_no_user else []
        text = f"Sandbox layers on: {', '.join(on)}." + (f" Off: {'; '.join(off)}." if off else "")
        warning = " WARNING: submissions can read the reference and write the results. Check high scores by hand."
        return text + warning if self.is_weak else text


def _text(lines: Iterable[str]) -> str:
    return click.unstyle("\n".join(lines)).strip("\n")


def _entry(name: str, output: str, visibility: Visibility) -> dict[str, Any]:
    # The format is always "text", as the default would render a learner's words as HTML.
    return {"name": name, "output": output, "output_format": "text", "visibility": visibility}


def _scored(earned: float, worth: float, has_passed: bool) -> dict[str, Any]:
    return {"score": round(earned, 4), "max_score": round(worth, 4), "status": "passed" if has_passed else "failed"}


def _tests(report: CheckReport, points: float) -> Iterator[dict[str, Any]]:
    own, counted = report.learner_tests, [test for test in report.tests if test.counted]
    for_own = points * own.weight if own else 0
    per_weight = (points - for_own) / (sum(test.weight for test in counted) or 1)
    for test in map(as_shown, counted):
        has_passed, worth = test.outcome is StepOutcome.PASSED, test.weight * per_weight
        name = f"{test.group}: {test.name}" if test.group else test.name
        output = "\n".join(filter(None, (test.call, test.message, test.where, test.why)))
        yield _entry(name, output, test.visibility) | _scored(test.earned * per_weight, worth, has_passed)
    if own:
        entry = _entry("Your tests", _text(learner_tests_lines(own)), "visible")
        yield entry | _scored(own.score * for_own, for_own, own.passed)


def _before_due_date(shown: CheckReport) -> Iterator[str]:
    """Yields a summary with no verdict or score, as either would give the withheld tests away."""
    counted = [test for test in shown.tests if test.counted]
    passed = sum(test.outcome is StepOutcome.PASSED for test in counted)
    yield f"{passed} of {count(len(counted), 'visible test')} passed. Not shown: {count(shown.withheld, 'test')}."
    groups = tuple(group for group in shown.groups if group.visibility == "visible")
    yield from detail_lines(structs.replace(shown, groups=groups))


def results_json(report: CheckReport, points: float, seconds: float, protection: Protection) -> str:
    tests, shown = list(_tests(report, points)), for_student(report, is_after_due_date=False)
    output = _text(check_lines(shown))
    if shown.withheld:
        visibility = strictest(test.visibility for test in report.tests)
        whole = report if visibility == "hidden" else for_student(report, is_after_due_date=True)
        tests.append(_entry("The whole report", _text(check_lines(whole)), visibility))
        output = _text(_before_due_date(shown))
    if report.verdict.result is CheckResult.ERROR:
        output = f"{_NOT_GRADED}\n{output}"
    if protection.is_weak:  # It is added only when needed, as any hidden entry keeps the score from students.
        tests.append(_entry("WARNING for the staff: no sandbox", protection.summary, "hidden"))
    results = {
        "score": round(report.verdict.score * points, 4),
        "output": output,
        **dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text"),
        "execution_time": round(seconds),
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {"sandbox": protection.summary, "unconfirmed": msgspec.to_builtins(report.unconfirmed)},
        "tests": tests,
    }
    return json.dumps(results, indent=2)
