"""The problems that `verify` can find in an exercise. Each function looks at one kind of claim."""

from collections.abc import Collection, Iterator, Sequence

from ..counterexample.findings import Examination
from ..exercise.signatures import differences, drift
from ..mutation.results import MatrixReport, MutantResult, MutantStatus, Rejection
from ..mutation.scores import catches, reference_rejections
from ..solution.results import LearnerTestsGrade
from ..source.code import LEARNED, Candidate, Mutant, Unit, is_generated_id
from ..suite.headers import Header
from ..suite.results import Baseline, SuiteRun, Test, by_function
from ..text import count, one_line
from .results import Problem


def contract_problems(units: Sequence[Unit], solutions: Sequence[Candidate]) -> Iterator[Problem]:
    for unit in units:
        if not (unit.is_superseded or unit.has_derived_contract):
            for message, *_ in differences(unit.contract, unit.reference).values():
                yield Problem("contract", f"{unit.reference_path}: {message}")
    for solution in solutions:
        texts = {source.module: source.text for source in solution.sources}
        for unit in (each for each in units if each.module in texts):
            for message in drift(unit, texts[unit.module]):
                yield Problem("contract", f"the right solution {solution.name}: {message}")


def survivors_caught_by_probe(matrix: MatrixReport, *, is_derived: bool) -> list[str]:
    """Returns the survivors that the probe still rejects, and that the author owes no test for."""
    return [
        result.id
        for result in matrix.mutants
        if result.status is MutantStatus.SURVIVED
        and (result.group == LEARNED or (is_derived and result.origin == "generated"))
        and not all(finding.is_guess for finding in result.findings)
    ]


def without_inputs(mutants: Sequence[Mutant], names: Collection[str]) -> list[str]:
    """Returns the generated mutants outside the functions and classes in `names`, which no input can judge."""
    generated = [mutant for mutant in mutants if mutant.origin == "generated"]
    return [mutant.id for mutant in generated if mutant.edits[0].function.split(".")[0] not in names]


def matrix_problems(
    matrix: MatrixReport, mutants: Sequence[Mutant], excused: Collection[str] = ()
) -> Iterator[Problem]:
    unbuilt = {mutant.id for mutant in mutants if mutant.defect}
    for each in matrix.rejects_right:
        solution = "the reference" if each.solution == "reference" else f"the right solution {each.solution}"
        yield Problem("rejects_right", f"{each.test} rejects {solution}: {each.message}")
    for name in matrix.flaky:
        yield Problem("flaky", f"{name} gives different outcomes on the same code")
    for name in matrix.not_run:
        yield Problem("not_run", f"{name} does not run on the reference, so it proves nothing")
    for result in matrix.mutants:
        if result.status is MutantStatus.INVALID and result.origin == "named":
            kind = "bad_patch" if result.id in unbuilt else "invalid_mutant"
            yield Problem(kind, f"mutant {result.id} is invalid, not killed: {one_line(result.reason, 300)}")
        elif result.status is MutantStatus.SURVIVED and not matrix.message and result.id not in excused:
            message = f"mutant {result.id} survives every test"
            if result.findings:
                message += f'; it breaks "{result.findings[0].clause}" on {result.findings[0].witness.text}'
            if result.unreached:
                message += "; the probe never runs its line either"
            yield Problem("survivor", message)
    for claim in matrix.false_claims:
        yield Problem("false_claim", claim.message)


def header_problems(tests: Sequence[Test], mutant_ids: Collection[str]) -> Iterator[Problem]:
    """A suite that has no headers at all is not required to have any."""
    if all(test.header == Header(test.header.name) for test in tests):
        return
    for name, cases in by_function(tests).items():
        header = cases[0].header
        if missing := [key for key, value in (("WHY", header.why), ("KIND", header.kind)) if not value]:
            yield Problem(
                "header", f"{name} has no {' and no '.join(missing)}. Add `# {missing[0]}: ...` under its def."
            )
        for claimed in header.catches:
            if claimed not in mutant_ids and not is_generated_id(claimed):
                yield Problem("false_claim", f"{name} claims CATCHES {claimed}, but there is no such mutant")


def setting_problems(key: str, names: Collection[str], tests: Sequence[Test]) -> Iterator[Problem]:
    for name in names:
        if not any(test.answers_to(name) for test in tests):
            yield Problem("settings", f"pyproject.toml: tool.mutagrade.{key} names {name}, which is not a test")


def stub_problems(tests: Sequence[Test], stub: SuiteRun) -> Iterator[Problem]:
    if tests and all(stub.passed(test.id) for test in tests):
        yield Problem("stub_passes", "the untouched stub passes every test")


def order_problems(baseline: Baseline, in_reverse: SuiteRun) -> Iterator[Problem]:
    for test in baseline.tests:
        usual, other = baseline.run.outcome(test.id), in_reverse.outcome(test.id)
        if usual is not other:
            yield Problem("order", f"{test.name} depends on test order: {usual} as listed, {other} in reverse")


def regression_problems(baseline: Baseline) -> Iterator[Problem]:
    """`baseline` has the tests of earlier exercises too. No solution could pass one that the reference fails."""
    for each in reference_rejections(baseline):
        if any(test.dependency and test.name == each.test for test in baseline.tests):
            yield Problem("rejects_right", f"{each.test} rejects this module's reference: {each.message}")


def model_suite_summary(grade: LearnerTestsGrade | None) -> str:
    if grade is None:
        return "no model suite in ref/learner-tests, so the threshold is unproved"
    return f"the model suite kills {grade.caught} of {grade.caught + len(grade.missed)}"


def model_suite_problems(grade: LearnerTestsGrade | None) -> Iterator[Problem]:
    if grade is None or grade.passed:
        return
    causes = [f"{name} rejects right code" for name in (*grade.rejecting, *grade.inspecting)]
    causes += [f"the required mutant {bug.id} survives" for bug in grade.missed if bug.required]
    if grade.score < grade.threshold:
        causes.append(f"its score of {grade.score:.2f} is under the threshold of {grade.threshold:.2f}")
    yield Problem("model_suite", f"the model suite would not pass: {grade.message or '; '.join(causes)}")


def designation_problems(mutant: Mutant, alone: SuiteRun) -> Iterator[Problem]:
    """`alone` is the run of the mutant's designated test, without the others."""
    failures = [result.message for result in alone.steps.values() if result.outcome.is_failure]
    if not failures:
        yield Problem("order", f"{mutant.designated} kills {mutant.id} only after other tests have run")
    elif mutant.fails_with not in failures[0]:
        reason = f"with {one_line(failures[0])!r}, not with {mutant.fails_with!r} as its manifest says"
        yield Problem("false_claim", f"{mutant.designated} kills {mutant.id} {reason}")


def probe_problems(name: str, examined: Examination, *, is_right: bool) -> Iterator[Problem]:
    if examined.fault:
        yield Problem("probe", f"the probe raised {examined.fault} while describing {name}")
    certain = [finding for finding in examined.findings if not finding.is_guess]
    if is_right and certain:
        first = certain[0]
        yield Problem(
            "rejects_right", f"the probe rejects the right solution {name}: {first.clause} on {first.witness.text}"
        )


def seeded_rejections(seed: int, rejections: Sequence[Rejection]) -> Iterator[Problem]:
    for each in rejections:
        yield Problem("rejects_right", f"{each.test} rejects {each.solution} with --seed {seed}: {each.message}")


def luck_problems(
    mutant: Mutant, killed_by: Collection[str], randomised: Sequence[Test], runs: Sequence[SuiteRun]
) -> Iterator[Problem]:
    seeds = len(runs)
    for name, cases in by_function(randomised).items():
        hits = catches(cases, runs)
        if hits < seeds and any(test.claims(mutant) for test in cases):
            yield Problem("lucky_kill", f"{name} catches {mutant.id} on only {hits} of {seeds} seeds")
    is_killed_by_chance_alone = killed_by and set(killed_by) <= {test.name for test in randomised}
    if is_killed_by_chance_alone and (misses := seeds - catches(randomised, runs)):
        yield Problem("lucky_kill", f"{mutant.id} survives the whole suite on {misses} of {seeds} seeds")


def summary(name: str, tests: int, results: Sequence[MutantResult], right_solutions: int, excused: int = 0) -> str:
    killed = sum(result.status is MutantStatus.KILLED for result in results)
    tried = f"{count(tests, 'test')}, {count(right_solutions, 'right solution')}"
    text = f"{name}: {tried}, {killed} of {count(len(results), 'mutant')} killed"
    if harmless := [result.label for result in results if result.status is MutantStatus.NO_DIFFERENCE]:
        text += f"; no difference found for {', '.join(harmless)}"
    if excused:
        text += f"; {excused} more pass the tests, and fail on the probe's inputs"
    return text
