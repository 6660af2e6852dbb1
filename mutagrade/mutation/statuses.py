"""From the runs of a project's mutants to their results and its report."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import structs

from ..grading.kills import mutant_result, mutation_score, redundant_tests, sole_killers
from ..grading.results import MatrixReport, MutantResult, MutantStatus
from ..grading.suite_grade import suite_passes
from ..outcomes import StepOutcome, SuiteRun
from ..suite.refusals import name_of
from ..suite.transcript import Test, Transcript
from ..suite.worker.events import FINISH
from ..text import one_line
from .plans import Plan

_NO_TESTS_COLLECTED = "exit code 5"


def _result(plan: Plan, status: MutantStatus, **fields: object) -> MutantResult:
    return structs.replace(mutant_result(plan.mutant, SuiteRun(), ()), status=status, symptom="", **fields)


def unnoticed(plan: Plan) -> MutantResult:
    return _result(plan, MutantStatus.SURVIVED if plan.reach.is_anything else MutantStatus.UNCOVERED)


def noticed(plan: Plan, run: Transcript, tests: Mapping[str, Test], row: Iterable[str]) -> MutantResult:
    """`row` has the tests that were to run. A mutant with which none can be collected says nothing about them."""
    if failure := run.load_failure:
        return _result(plan, MutantStatus.INVALID, reason=one_line(failure.message))
    if run.failures == [FINISH] and run.steps[FINISH].message.endswith(_NO_TESTS_COLLECTED):
        return _result(plan, MutantStatus.INVALID, reason="pytest finds no tests")
    killers = {
        tests[step].name if step in tests else name_of(step, run): run.steps[step].outcome for step in run.failures
    }
    without_turn = {tests[test].name: StepOutcome.NOT_RUN for test in row if not run.run.passed(test)}
    reason = f"it was kept from changing {one_line(refused)}" if (refused := run.refusals.get(run.failures[0])) else ""
    return _result(plan, MutantStatus.KILLED, killed_by=tuple(killers), outcomes=without_turn | killers, reason=reason)


def with_unseen_lines(settled: Sequence[tuple[Plan, MutantResult]]) -> list[MutantResult]:
    """A kill shows that a test depends on its line, even where the tracer cannot see it run, as in compiled code."""

    def line_of(plan: Plan) -> tuple[str, int]:
        return plan.edit.unit.path, plan.edit.reference_line

    unreached = [(plan, result) for plan, result in settled if not plan.reach.is_anything]
    noticed_lines = {line_of(plan) for plan, result in unreached if result.status is MutantStatus.KILLED}
    return [
        structs.replace(result, status=MutantStatus.SURVIVED)
        if result.status is MutantStatus.UNCOVERED and line_of(plan) in noticed_lines
        else result
        for plan, result in settled
    ]


def project_report(draft: MatrixReport, results: Sequence[MutantResult]) -> MatrixReport:
    """`draft` has all that does not follow from the results."""
    is_scored = any(result.status is not MutantStatus.INVALID for result in results)
    report = structs.replace(draft, mutants=tuple(results), score=mutation_score(results) if is_scored else 1.0)
    if not draft.first_kill:
        report = structs.replace(
            report, sole_killers=sole_killers(results), redundant=redundant_tests(results, draft.tests)
        )
    return structs.replace(report, passed=not draft.is_unfinished and suite_passes(report))
