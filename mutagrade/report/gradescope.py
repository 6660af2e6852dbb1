"""A verdict as Gradescope's results.json."""

import json
from typing import Any

import click

from ..grading.results import CheckReport, CheckResult
from ..outcomes import StepOutcome
from .check_text import check_lines


def results_json(report: CheckReport, points: float, seconds: float) -> str:
    counted = [test for test in report.tests if test.counted]
    per_weight = points / (sum(test.weight for test in counted) or 1)
    tests: list[dict[str, Any]] = []
    for test in counted:
        has_passed, worth = test.outcome is StepOutcome.PASSED, round(test.weight * per_weight, 4)
        tests.append(
            {
                "name": test.name,
                "score": worth if has_passed else 0,
                "max_score": worth,
                "status": "passed" if has_passed else "failed",
                "output": "\n".join(filter(None, (test.call, test.message, test.where, test.why))),
                "output_format": "text",
                "visibility": "visible",
            }
        )
    output = click.unstyle("\n".join(check_lines(report)))
    if report.verdict.result is CheckResult.ERROR:
        output = (
            f"NOT GRADED: the autograder failed. This is not a verdict on your work; tell the course staff.\n{output}"
        )
    # "text" everywhere: the default format would render a learner's words as HTML.
    formats = dict.fromkeys(("output_format", "test_output_format", "test_name_format"), "text")
    score = round(report.verdict.score * points, 4)
    return json.dumps(
        {
            "score": score,
            "output": output,
            **formats,
            "execution_time": round(seconds),
            "visibility": "visible",
            "tests": tests,
        },
        indent=2,
    )
