"""A solution's verdict, its points and the name of its mistake. Every test that is not excused must report a pass."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from ..counterexample.findings import Behaviour, Examination
from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.model import Group
from ..exercise.policy import group_of
from ..process.outcomes import COLLECT, StepOutcome, StepResult
from ..source.code import Mutant
from ..source.doctests import PROMPT
from ..suite.confined.messages import CANARY
from ..suite.results import SuiteRun, Test, strictest
from ..suite.vetting import explain_load_failure
from ..text import count, share
from .results import CheckReport, CheckResult, GradedTest, GroupScore, Verdict

_RESEMBLANCE = 0.8  # Two programs are alike if they agree on this share of the cases that either gets wrong.


def label_of(mutant: Mutant) -> str:
    return mutant.id if mutant.name == mutant.id else f"{mutant.name} ({mutant.id})"


def likeness(one: Behaviour, other: Behaviour) -> float:
    """Returns the share of their wrong cases on which both answer the same. `one` must be wrong on some case."""
    return len(one.wrong.items() & other.wrong.items()) / len(one.wrong.keys() | other.wrong.keys())


def named(examined: Examination, mutants: Sequence[Mutant], behaviours: Mapping[str, Behaviour]) -> Examination:
    """Names the mistake if exactly one mutant answers the same on every case. Anything less is only a resemblance."""
    own = examined.behaviour
    scores = {mutant: likeness(own, behaviours[mutant.id]) for mutant in mutants}
    best = max(_RESEMBLANCE, *scores.values())
    closest = [mutant for mutant in mutants if scores[mutant] == best]
    if len(closest) != 1 or not own.is_whole or behaviours[closest[0].id] != own:
        return examined._replace(resembles=tuple(map(label_of, closest)))
    [twin] = closest
    name = {"pitfall": twin.id, "name": twin.name, "test": twin.designated}
    findings = (structs.replace(finding, hint=twin.hint or finding.hint, **name) for finding in examined.findings)
    return examined._replace(findings=tuple(findings))


def with_points(graded: Sequence[GradedTest], tests: Sequence[Test], rubric: Sequence[Group]) -> tuple[GradedTest, ...]:
    if not rubric:
        return tuple(graded)
    groups = {test.name: group_of(test, rubric) for test in tests}
    members = [(each, groups[each.name]) for each in graded]
    totals = {group: sum(each.weight for each, own in members if own == group and each.counted) for group in rubric}
    return tuple(
        structs.replace(
            each,
            weight=group.points * each.weight / totals[group] if each.counted and each.weight else 0,
            group=group.name,
            visibility=strictest([each.visibility, group.visibility]),
        )
        for each, group in members
    )


def group_scores(graded: Sequence[GradedTest], rubric: Sequence[Group]) -> tuple[GroupScore, ...]:
    scores = []
    for group in rubric:
        if members := [test for test in graded if test.group == group.name and test.counted]:
            earned, visibility = sum(test.earned for test in members), strictest(test.visibility for test in members)
            scores.append(GroupScore(group.name, round(earned, 4), group.points, visibility))
    return tuple(scores)


def tests_of_kind(exercise_id: str, tests: Sequence[Test], kind: str | None) -> list[Test]:
    if kind is None:
        return list(tests)
    wanted = {word.strip() for word in kind.split(",")}
    kinds = {word for test in tests for word in test.header.kind}
    if unknown := wanted - kinds:
        known = ", ".join(sorted(kinds)) or "none"
        raise UsageError(f"no test of {exercise_id} has the kind {min(unknown)!r}. Its kinds: {known}.")
    return [test for test in tests if wanted.intersection(test.header.kind)]


def without_forgery(run: SuiteRun) -> SuiteRun:
    """Discards a run in which the canary test passed. That test cannot pass, so the results must be forged."""
    if not run.passed(CANARY):
        return run
    return SuiteRun(
        {COLLECT: StepResult(COLLECT, StepOutcome.FAILED, "the solution changes how pytest reports results")}
    )


def _why_unrun(test: Test, run: SuiteRun) -> str:
    if failure := run.load_failure:
        return explain_load_failure(failure)
    if run.collected and all(each.id != test.id for each in run.collected):
        return "pytest does not collect this test on the solution, as it does on the reference"
    return "the run ended before this test"


def _excuse(test: Test, run: SuiteRun, reference: SuiteRun) -> str:
    """A skip may depend on the code under test, as for an optional function, so it does not excuse a failure."""
    excuse = reference.excuse(test.id)
    return "" if excuse.startswith("skipped") and run.outcome(test.id) is StepOutcome.FAILED else excuse


def grade_test(test: Test, run: SuiteRun, reference: SuiteRun) -> GradedTest:
    unrun = GradedTest(
        test.name,
        StepOutcome.NOT_RUN,
        why=test.header.why,
        weight=test.weight,
        visibility=test.visibility,
        failure_text=test.failure_text,
    )
    if excuse := _excuse(test, run, reference):
        return structs.replace(unrun, message=f"not counted: {excuse}", counted=False)
    result = run.steps.get(test.id)
    if result is None:
        return structs.replace(unrun, message=_why_unrun(test, run))
    message = result.with_advice(result.message)
    graded = structs.replace(unrun, outcome=result.outcome, message=message, where=result.where, output=result.output)
    return graded if run.passed(test.id) else structs.replace(graded, credit=result.earned)


def failed_tests(tests: Sequence[Test], run: SuiteRun, reference: SuiteRun) -> list[str]:
    return [test.id for test in tests if not run.passed(test.id) and not _excuse(test, run, reference)]


def decide(tests: Sequence[GradedTest], *, probe_objects: bool) -> Verdict:
    """The score is the weighted share of tests passed.

    If only the probe objects, it counts as one more failed test, so worse code never scores higher.
    """
    counted = [test for test in tests if test.counted]
    weights = [test.weight for test in counted if test.weight]
    if not weights or any(test.outcome is not StepOutcome.PASSED for test in counted):
        return Verdict(CheckResult.FAIL, share(sum(test.earned for test in counted), sum(weights)))
    if probe_objects:
        return Verdict(CheckResult.FAIL, share(sum(weights), sum(weights) + min(weights)))
    return Verdict(CheckResult.PASS, 1.0)


def _with_call(test: GradedTest, call: str) -> GradedTest:
    """A doctest's failure shows its own example."""
    return test if test.message.startswith(PROMPT) else structs.replace(test, call=call)


def check_report(
    exercise_id: str,
    tests: Sequence[Test],
    run: SuiteRun,
    reference: SuiteRun,
    examined: Examination,
    rubric: Sequence[Group] = (),
) -> CheckReport:
    """The reference must have passed or excused every test that the solution did not pass."""
    plain = [_with_call(grade_test(test, run, reference), examined.calls.get(test.id, "")) for test in tests]
    graded = with_points(plain, tests, rubric)
    if not any(test.counted and test.weight for test in graded):
        raise ExerciseError(
            f"{exercise_id} cannot be graded, as it has no test with a weight that is not skipped or expected to fail."
        )
    verdict = decide(graded, probe_objects=bool(examined.findings or examined.load_failure))
    if examined.unsent and verdict.result is CheckResult.PASS:
        raise HarnessError(
            f"{exercise_id}: no verdict, as an answer cannot be compared with the reference's: {examined.unsent}. "
            "Return built-in types, or have the author's observe() convert it."
        )
    notes: tuple[str, ...] = ()
    if excused := {test.name: excuse for test in tests if (excuse := _excuse(test, run, reference))}:
        groups = {excuse: [name for name in excused if excused[name] == excuse] for excuse in excused.values()}
        listed = "; ".join(f"{', '.join(names)}, {excuse}" for excuse, names in groups.items())
        notes = (f"{count(len(excused), 'test')} not counted: {listed}",)

    report = CheckReport(exercise_id, verdict, tests=graded, notes=notes, groups=group_scores(graded, rubric))
    if verdict.result is CheckResult.PASS:
        return structs.replace(report, coverage=examined.coverage, notes=examined.notes + notes, doubts=examined.doubts)
    failure = run.load_failure or examined.load_failure
    message = explain_load_failure(failure) if failure else ""
    return structs.replace(report, message=message, findings=examined.findings, resembles=examined.resembles)


def with_assisted_and_partial(report: CheckReport, lent: tuple[str, ...], kind: str | None) -> CheckReport:
    """A verdict is assisted if a reference was lent, and partial if only some kinds of test ran."""
    verdict = structs.replace(report.verdict, assisted=bool(lent), partial=kind is not None)
    return structs.replace(report, verdict=verdict, lent=lent)


def lookalikes(
    report: CheckReport, mutants: Sequence[Mutant], failures: Mapping[str, Sequence[str]]
) -> tuple[str, ...]:
    """Returns the named mutants that fail the same tests as the solution. `failures` has their failed tests, by id."""
    failed = {test.name for test in report.tests if test.outcome.is_failure}
    alike = [mutant for mutant in mutants if failed and set(failures[mutant.id]) == failed]
    return tuple(map(label_of, alike))
