"""Self-contained HTML pages. The templates escape everything, and the pages load nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import median

import jinja2

from ..classroom.results import ClassReport, StudentRow
from ..counterexample.findings import by_mistake
from ..exercise.model import Exercise
from ..groups import grouped
from ..mutation.results import MatrixReport, MutantResult
from ..process.outcomes import StepOutcome
from ..solution.results import CheckReport, CheckResult
from ..text import count, percent, printable, some
from .check_text import (
    DIFF_KEY,
    GUESS_CAVEAT,
    clauses_shown_by,
    deduction,
    distinct_witnesses,
    learner_tests_remarks,
    missed_bugs,
    needs_script,
    notation_of,
    resemblance,
    title_of,
)
from .diagram import as_drawing
from .gaps_text import remarks, shown_diff
from .matrix_text import (
    MARKS,
    NO_DIFFERENCE,
    STOPPED_EARLY,
    group_tally,
    groups_of,
    mark,
    remark_on,
    rows_of,
    status_label,
)
from .ranking import FileResults, by_file

_BINS = 10
_MOST_CELLS = 40_000


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    helpers = (
        as_drawing,
        by_mistake,
        clauses_shown_by,
        count,
        deduction,
        distinct_witnesses,
        group_tally,
        groups_of,
        learner_tests_remarks,
        mark,
        missed_bugs,
        needs_script,
        notation_of,
        remark_on,
        resemblance,
        rows_of,
        shown_diff,
        some,
        status_label,
        title_of,
    )
    environment.globals |= {helper.__name__: helper for helper in helpers}
    environment.globals |= {"guess_caveat": GUESS_CAVEAT, "diff_key": DIFF_KEY}
    environment.filters["percent"] = lambda score: "" if score is None else percent(score)
    return environment


def feedback_page(exercise: Exercise, row: StudentRow, report: CheckReport) -> str:
    return _environment().get_template("feedback.html").render(exercise=exercise, row=row, report=report)


def _solution_mistakes(report: CheckReport) -> list[str]:
    if report.findings:
        groups = by_mistake(report.findings)
        return [
            f"{group[0].name} ({group[0].pitfall})" if group[0].pitfall else title_of(group[:1]) for group in groups
        ]
    if report.forbidden:
        return ["uses what is ruled out"]
    if any(test.counted and test.outcome is not StepOutcome.PASSED for test in report.tests):
        return [f"resembles {name}" for name in report.resembles] or [
            "does not import" if report.message else "fails tests"
        ]
    return []


def _mistakes(report: CheckReport) -> list[str]:
    has_weak_tests = report.learner_tests is not None and not report.learner_tests.passed
    return list(dict.fromkeys(_solution_mistakes(report))) + (["own tests fall short"] if has_weak_tests else [])


def _largest_first(groups: dict[str, list[int]]) -> list[tuple[str, list[int]]]:
    return sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))


def class_page(exercise: Exercise, report: ClassReport, reports: Callable[[], Iterator[CheckReport]]) -> Iterator[str]:
    """Streams the class's page. `reports` is called twice, and yields each student's report in turn."""
    groups: dict[str, list[int]] = {}
    notation = ""
    for number, checked in enumerate(reports()):
        notation = notation or notation_of(checked.findings)
        for mistake in _mistakes(checked):
            groups.setdefault(mistake, []).append(number)
    counterexamples: dict[str, list[int]] = {}
    for number, row in enumerate(report.students):
        if row.counterexample:
            counterexamples.setdefault(row.counterexample, []).append(number)
    scores = sorted(row.score for row in report.students if row.score is not None)
    bins = Counter(int(score * _BINS + 1e-9) for score in scores)
    return (
        _environment()
        .get_template("class.html")
        .generate(
            exercise=exercise,
            report=report,
            students=zip(report.students, reports(), strict=True),
            results={
                result: n for result in CheckResult if (n := sum(row.result is result for row in report.students))
            },
            median=median(scores) if scores else None,
            bins=[bins[index] for index in range(_BINS + 1)],
            notation=notation,
            mistakes_of=_mistakes,
            mistakes=_largest_first(groups),
            counterexamples=_largest_first(counterexamples),
        )
    )


def _in_order_of_work(file: FileResults) -> list[MutantResult]:
    """Returns the mutants by function, with the most gaps first, and within each by line."""
    return sorted(file.mutants, key=lambda each: (-file.gaps_by_function[each.function], each.line))


def _gaps_by_line(mutants: Sequence[MutantResult]) -> dict[int, list[MutantResult]]:
    return grouped((each for each in mutants if each.status.is_gap), lambda each: each.line)


def _first_added_line(mutant: MutantResult) -> str:
    return next((line[1:] for line in shown_diff(mutant) if line.startswith("+")), "(removed)")


def matrix_page(sources: Mapping[str, str], report: MatrixReport) -> Iterator[str]:
    """Streams the page. `sources` has the text of each file."""
    is_small, files = len(report.mutants) * len(report.tests) <= _MOST_CELLS, by_file(report.mutants)
    return (
        _environment()
        .get_template("matrix.html")
        .generate(
            report=report,
            sources=sources,
            files=files,
            gaps=sum(file.gaps for file in files),
            statuses=Counter(mutant.status for mutant in report.mutants),
            remarks=list(remarks(report)) if report.is_project else [],
            has_table=is_small and not (report.is_project and report.first_kill),
            marks=MARKS,
            notation=notation_of(finding for mutant in report.mutants for finding in mutant.findings),
            no_difference=NO_DIFFERENCE,
            stopped_early=STOPPED_EARLY,
            first_added_line=_first_added_line,
            gaps_by_line=_gaps_by_line,
            in_order_of_work=_in_order_of_work,
        )
    )
