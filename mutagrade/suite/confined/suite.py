"""Runs a suite in the sandbox: on the reference for a baseline, and on candidates within limits that follow from it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import structs

from ... import debug, timeouts
from ...process.outcomes import COLLECT, IMPORT, StepOutcome, StepResult, Stop
from ...process.session import Session
from ...project.model import Project, Suite
from ...sandbox.runner import Runner
from ...sandbox.transcript import JobBudgets
from ...source.code import Candidate, Mutant, Source
from ...source.outline import Definition
from ...source.scripts import script_kind
from ...timeouts import Budget
from ..budgets import SuiteBudgets, candidate_budgets, guessed_budgets, least_seconds, mutant_budgets, reference_budgets
from ..coverage import Coverage
from ..headers import HeaderIndex
from ..results import Baseline, SuiteRun, Test
from ..runner import ENDLESS, THREE_HANGS, Patience, SuiteRunner, run_to_the_end
from ..vetting import varying, with_deselected_excused, with_distinct_names
from ..worker.protocol import PLAIN, Job
from .messages import CANARY, Collected, RunTests, TopLevel
from .tracing import AnswerObserver, LineObserver

T = TypeVar("T")
R = TypeVar("R")
BudgetsAfter = Callable[[SuiteRun], SuiteBudgets]  # It gives the limits for the next child, from the results so far.

_MOST_FLAKE_ROUNDS = 60
_CHILD_SECONDS = 0.05  # A child takes about this long before its first test.


def _ids(tests: Iterable[Test] | None) -> tuple[str, ...] | None:
    return None if tests is None else tuple(test.id for test in tests)


def _observed_by(job: RunTests, observer: type, given: object) -> RunTests:
    name = f"{observer.__module__}:{observer.__name__}"
    return structs.replace(job, observer=name, observer_input=msgspec.json.encode(given))


class ConfinedSuite(SuiteRunner):
    starts_slowly = False

    def __init__(
        self,
        session: Session,
        project: Project,
        suite: Suite,
        choose: Callable[[Sequence[Test]], Sequence[Test]] = list,
    ) -> None:
        """`choose` picks the tests that count from among those that pytest collects, and weights them."""
        super().__init__()
        self._session, self._project, self._choose = session, project, choose
        self.is_isolated = session.options.sandbox
        self._runner = Runner(session, project, f"{__package__}.host:SuiteHost", suite, Collected | TopLevel, suite)
        own, given = set(project.suite.paths), set(suite.paths)
        has_course_tests = bool(own) and own <= given
        self._has_further_tests = has_course_tests and own != given
        self._replays = project.replay_examples and has_course_tests
        seconds = project.limits.reference_seconds if has_course_tests else timeouts.USER_TEST_ON_REFERENCE
        self._reference_budgets = reference_budgets(seconds)

    def close(self) -> None:
        self._runner.close()

    def share(self, work: Callable[[T], R], items: Iterable[T], stage: str = PLAIN) -> list[R]:
        return self._session.share(work, items)

    def _in_one_child(self, job: RunTests, budgets: SuiteBudgets, label: str) -> SuiteRun:
        job_budgets = JobBudgets(lambda seen: budgets.for_step(seen.open_step or COLLECT), budgets.total)
        transcript, exit_stop = self._runner.run(job, job_budgets, label)
        results, stop = transcript.results, None
        if transcript.open_step is not None:
            results, stop = [*results, exit_stop.as_result(transcript.open_step)], exit_stop
        elif results and results[-1].outcome is StepOutcome.CRASHED:  # It has run out of memory.
            stop = Stop(StepOutcome.CRASHED, results[-1].message)
        owed = None if job.tests is None else {IMPORT, COLLECT, CANARY, *job.tests}
        steps: dict[str, StepResult] = {}
        for result in (each for each in results if owed is None or each.step in owed):
            if result.step not in steps or not steps[result.step].outcome.is_failure:
                steps[result.step] = result
            if debug.is_on():
                taken = f"in {result.cpu:.3f} s (limit {budgets.for_step(result.step)})"
                debug.log(f"{label}: {result.step} {result.outcome} {taken} {result.message}")
        collected = transcript.first(Collected)
        return SuiteRun(steps, collected.tests if collected else (), stop)

    def _run_job(self, job: RunTests, budgets: BudgetsAfter, label: str, patience: Patience) -> SuiteRun:
        def run_child(tests: tuple[str, ...] | None, so_far: SuiteRun) -> SuiteRun:
            return self._in_one_child(structs.replace(job, tests=tests), budgets(so_far), label)

        return run_to_the_end(run_child, job.tests, patience, skips_costly=job.skips_costly)

    # The reference

    def _reference_job(self, tests: Iterable[Test] | None) -> RunTests:
        return RunTests(self._project.candidate().sources, self._session.options.seed, _ids(tests))

    def run_reference(self, tests: Iterable[Test] | None, **options: bool) -> SuiteRun:
        """Runs these tests on the reference. None stands for all the tests that pytest collects."""
        job = structs.replace(self._reference_job(tests), **options)
        return self._run_job(job, lambda _: self._reference_budgets, "reference", THREE_HANGS)

    def _as_baseline(self, run: SuiteRun, *, is_complete: bool) -> Baseline:
        headers = HeaderIndex()
        tests = [structs.replace(test, header=headers.lookup(test.file, test.name)) for test in run.collected]
        return Baseline(with_distinct_names(self._choose(tests)), run, is_complete)

    def collect(self) -> Baseline:
        """Returns a baseline in which no test has run."""
        return self._as_baseline(self.run_reference((), describes=True), is_complete=False)

    def measure_cheaply(self) -> Baseline:
        """Returns a baseline in which the costly tests have not run."""
        return self._as_baseline(self.run_reference(None, describes=True, skips_costly=True), is_complete=False)

    def _measure(self) -> Baseline:
        chosen = self.collect().tests if self._has_further_tests else None
        run = self.run_reference(chosen, describes=True, record_examples=self._replays)
        return self._as_baseline(with_deselected_excused(run), is_complete=True)

    @property
    def known_baseline(self) -> Baseline | None:
        return self._baseline.if_computed()

    def observe(
        self, observer: type, given: object, budgets: SuiteBudgets | None = None, sources: Sequence[Source] = ()
    ) -> SuiteRun:
        """Runs the reference under an `Observer`. A test that is too slow for that has no observation.

        The `sources` take the place of its own.
        """
        job = structs.replace(self._reference_job(None), sources=self._project.candidate(sources=sources).sources)
        job = _observed_by(job, observer, given)
        limits = budgets or guessed_budgets(timeouts.RECORDED_TEST, {})
        return self._run_job(job, lambda _: limits, f"the reference under {observer.__name__}", THREE_HANGS)

    def _trace(self) -> Coverage:
        baseline, units = self.baseline, self._project.units
        modules, scripts = [unit.module for unit in units], [unit.module for unit in units if script_kind(unit)]
        run = self.observe(LineObserver, (modules, scripts), self.budgets(timeouts.RIGHT_SOLUTION_TEST))
        places = {step: msgspec.json.decode(each.observed) for step, each in run.steps.items() if each.observed}
        # The tracer can fail a test that measures, and sees nothing of a process that a test starts.
        is_whole = COLLECT in places and all(run.passed(test.id) for test in baseline.passing)
        if not is_whole or any(test.starts_processes for test in baseline.tests):
            return Coverage(baseline)
        groups: dict[tuple[int, ...], list[str]] = {}
        for step, reached in places.items():
            if reached:
                groups.setdefault(tuple(reached), []).append(step)
        return Coverage(baseline, units, groups)

    def flaky_among(self, tests: Sequence[Test], reference: SuiteRun) -> set[str]:
        """Repeats those that read a clock or a source of randomness, and returns the names of the ones that vary."""
        steps, options = reference.steps, self._session.options
        # A test that hangs is no less broken for hanging every time, and is too costly to repeat.
        suspects = [test for test in tests if test.uses_entropy and test.id in steps and steps[test.id].wall]
        seconds = _CHILD_SECONDS + sum(steps[test.id].wall for test in suspects)
        most = _MOST_FLAKE_ROUNDS if options.forks else _MOST_FLAKE_ROUNDS // 4
        rounds = timeouts.rounds_within(timeouts.SEEKING_FLAKES, seconds, 3, most) if suspects else 0
        runs: list[SuiteRun] = []
        for run in self._session.map(self.run_reference, [suspects] * rounds):
            runs.append(run)
            if len(varying(suspects, runs)) == len(suspects):
                break
        return varying(suspects, runs)

    # Other code

    def budgets(self, seconds: float, baseline: Baseline | None = None) -> SuiteBudgets:
        """Returns the limits for code that may be another algorithm. Each test gets `seconds` at least."""
        baseline = baseline or self.baseline
        return candidate_budgets(baseline.run, least_seconds(baseline.tests, seconds, self._project.limits))

    def _job(
        self, candidate: Candidate, baseline: Baseline, tests: tuple[str, ...] | None, seed: int | None
    ) -> RunTests:
        """With a `seed` of its own, examples are drawn afresh and not replayed."""
        sizes = dict(Counter(test.function_id for test in baseline.run.collected))
        if seed is not None:
            return RunTests(candidate.sources, seed, tests, sizes=sizes)
        examples = {step: result.examples for step, result in baseline.run.steps.items() if result.examples}
        return RunTests(candidate.sources, self._session.options.seed, tests, sizes=sizes, examples=examples)

    def _run_child(self, stage: str, job: Job, mutant: Mutant | None, around: Definition | None) -> SuiteRun:
        project, baseline = self._project, self.baseline
        tests = [test.id for test in baseline.passing] if job.tests is None else list(job.tests)
        tests = tests[: tests.index(job.until) + 1] if job.until in tests else tests
        candidate = project.candidate(mutant.id, mutant.sources) if mutant else project.candidate()
        if mutant is None:
            budgets = self._reference_budgets
        elif job.watches:
            budgets = self.budgets(timeouts.WATCHED_TEST)
        elif mutant.origin == "generated":
            floors = least_seconds(baseline.tests, project.least_seconds_for(mutant), project.limits)
            budgets = mutant_budgets(baseline.run, floors)
        else:
            budgets = self.budgets(project.least_seconds_for(mutant))
        child_job = self._job(candidate, baseline, tuple(test for test in tests if test not in job.ignored), job.seed)
        child_job = _observed_by(child_job, AnswerObserver, job.described) if job.watches else child_job
        run = self._in_one_child(structs.replace(child_job, first_failure=job.first_failure), budgets, candidate.name)
        # The collected tests are those that a further child would have to take.
        return structs.replace(
            run, collected=tuple(test for test in run.collected if test.id in (child_job.tests or ()))
        )

    def run_solution(
        self,
        solution: Candidate,
        baseline: Baseline | None,
        tests: Sequence[Test] | None,
        budgets: BudgetsAfter,
        *,
        shrink: bool,
    ) -> SuiteRun:
        """Every test gets its turn. Without a baseline, that is every test that the solution collects."""
        if baseline is None or tests is None:
            job = RunTests(solution.sources, self._session.options.seed)
        else:
            job = self._job(solution, baseline, _ids(tests), None)
        return self._run_job(structs.replace(job, shrink=shrink), budgets, solution.name, ENDLESS)

    def run_apart(
        self,
        stand_ins: Candidate,
        baseline: Baseline,
        tests: tuple[str, ...] | None,
        budgets: SuiteBudgets,
        terms: object,
        shared: Path,
    ) -> SuiteRun:
        """Runs tests in one child that reaches a candidate in another, whose scratch folder is `shared`."""
        job = structs.replace(
            self._job(stand_ins, baseline, tests, None),
            observer="mutagrade.suite.apart.proxies:Solution",
            observer_input=msgspec.json.encode(terms),
            shared=str(shared),
        )
        return self._in_one_child(job, budgets, stand_ins.name)

    def run_right_solution(self, solution: Candidate, tests: Sequence[Test], seed: int | None = None) -> SuiteRun:
        if not tests:
            return SuiteRun()
        job = self._job(self._project.candidate(solution.name, solution.sources), self.baseline, _ids(tests), seed)
        budgets = self.budgets(timeouts.RIGHT_SOLUTION_TEST)
        return self._run_job(job, lambda _: budgets, solution.name, ENDLESS)

    def failing_statements(self, guarded: Candidate) -> tuple[dict[str, dict[int, str]], bool]:
        """Returns the cause for each, by module and position, and whether the import used up a limit."""
        limit = Budget.of(max(timeouts.LOADING, self._project.limits.cpu_seconds))
        job = RunTests(guarded.sources, self._session.options.seed, (), has_guards=True)
        transcript, stop = self._runner.run(
            job, JobBudgets(lambda _: limit, limit), "the solution, statement by statement"
        )
        statements = transcript.of_kind(TopLevel)
        was_stopped = bool(statements) and transcript.open_step == IMPORT
        if was_stopped:
            statements[-1].cause = "does not end" if stop.is_costly else "ends the process"
        failures: dict[str, dict[int, str]] = {}
        for each in (each for each in statements if each.cause):
            failures.setdefault(each.module, {})[each.position] = each.cause
        return failures, was_stopped and stop.is_costly
