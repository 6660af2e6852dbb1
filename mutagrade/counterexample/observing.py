"""Runs a probe's jobs from the judge's side: listing or drawing cases, observing a candidate, and explaining it."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct, structs

from .. import timeouts
from ..errors import ExerciseError, HarnessError, UsageError
from ..process.outcomes import IMPORT, StepOutcome, StepResult, Stop
from ..sandbox.runner import Runner
from ..sandbox.transcript import JobBudgets, Transcript
from ..source.code import Edit
from ..source.outline import TOP_LEVEL
from ..source.statements import lines_that_run
from ..timeouts import Budget, at_least
from .findings import UNREADABLE
from .messages import (
    DESCRIBE,
    REACH,
    CaseList,
    CheckReference,
    DrawCalls,
    DrawnCalls,
    Explain,
    Explained,
    ListCases,
    Observe,
    Observed,
    ShrinkCall,
)

_MAX_STOPS = 2  # The second hang or crash ends the search.


_ALLOWANCES_IN_A_TOTAL = 10


class ProbeBudgets(NamedTuple):
    """`allowances` are the probe's own limits, and `usual` the reference's timings, both by case and sparse."""

    floor: float
    allowances: Mapping[int, float]
    usual: Mapping[int, float]
    usual_import: float = 0.0

    @property
    def for_import(self) -> Budget:
        return Budget.of(at_least(max(self.floor, timeouts.LOADING), timeouts.MARGIN * self.usual_import))

    def for_case(self, position: int) -> Budget:
        floor = max(self.floor, self.allowances.get(position, 0))
        return Budget.of(at_least(floor, timeouts.MARGIN * self.usual.get(position, 0)))

    def total(self, cases: int) -> Budget:
        # Only the largest allowances count, since a probe may give each of thousands of cases a generous one.
        allowed = sum(sorted(self.allowances.values())[-_ALLOWANCES_IN_A_TOTAL:])
        needed = timeouts.MARGIN * (self.usual_import + sum(self.usual.values()))
        return Budget.of(timeouts.PROBE_BASE + self.floor + allowed + needed + timeouts.PROBE_PER_CASE * cases)

    @property
    def is_long(self) -> bool:
        return timeouts.MARGIN * sum(self.usual.values()) > timeouts.PROBE_BASE


class Observations(NamedTuple):
    answers: list[Observed]  # They follow the order of the job's cases, and are too few if the search was given up.
    load_failure: StepResult | None = None
    import_seconds: float = 0.0


def observe(runner: Runner, job: Observe, count: int, budgets: ProbeBudgets, label: str) -> Observations:
    answers: list[Observed] = []
    import_seconds = 0.0

    def step_budget(seen: Transcript) -> Budget:
        if seen.open_step == IMPORT or not seen.results:
            return budgets.for_import
        return budgets.for_case(job.start + len(answers) + len(seen.events))

    for _ in range(_MAX_STOPS):
        start = job.start + len(answers)
        if start >= count:
            break
        job_budgets = JobBudgets(step_budget, budgets.total(count), answers=count - start)
        described = f"{label}, cases {start} to {count}, at least {budgets.floor:g} s each"
        transcript, stop = runner.run(structs.replace(job, start=start), job_budgets, described)
        imported = transcript.results[0] if transcript.results else stop.as_result(IMPORT)
        if imported.outcome is not StepOutcome.PASSED:
            return Observations([], imported)
        import_seconds = imported.wall
        answers += transcript.of_kind(Observed)
        answers.append(Observed(stopped=stop.message))  # This is for the case that was under way, if any.
    return Observations(answers[: count - job.start], import_seconds=import_seconds)


def reaches(runner: Runner, job: Observe, edit: Edit, seconds: float) -> bool:
    """Returns whether any case of the job makes the reference run the code that `edit` changes."""
    module, lines = edit.unit.module, tuple(lines_that_run(edit))
    scripts = (module,) if edit.function == TOP_LEVEL else ()
    job = structs.replace(job, sought_module=module, sought_lines=lines, sought_scripts=scripts)
    budget, label = Budget.of(seconds), f"do the cases reach line {edit.line} of {edit.unit.module}?"
    transcript, _ = runner.run(job, JobBudgets(lambda _: budget, budget), label)
    return any(result.step == REACH for result in transcript.results)


def _ask_probe(runner: Runner, job: Struct, seconds: float, label: str) -> tuple[Transcript, Stop]:
    budgets = JobBudgets(lambda _: Budget.of(seconds), Budget.of(seconds + timeouts.PROBE_JOB_SPARE))
    transcript, stop = runner.run(job, budgets, label)
    if refused := transcript.refusal:
        raise UsageError(refused.message) if refused.is_usage else ExerciseError(refused.message)
    return transcript, stop


def list_cases(runner: Runner) -> CaseList:
    transcript, stop = _ask_probe(runner, ListCases(), timeouts.PREPARING_PROBE, "the probe lists its cases")
    if listed := transcript.first(CaseList):
        return listed
    raise ExerciseError(f"the probe does not finish listing its cases: {stop.message}")


def draw_calls(runner: Runner, job: DrawCalls | ShrinkCall) -> DrawnCalls:
    transcript, stop = _ask_probe(runner, job, timeouts.PREPARING_PROBE, "drawing from inputs.py")
    if drawn := transcript.first(DrawnCalls):
        return drawn
    raise ExerciseError(f"the strategies in inputs.py do not finish drawing: {stop.message}")


def check_reference(runner: Runner, job: CheckReference) -> None:
    """Raises ExerciseError if the probe objects to the reference."""
    transcript, stop = _ask_probe(runner, job, timeouts.PREPARING_PROBE, "the probe checks the reference")
    if not transcript.first(Explained):
        raise ExerciseError(f"the probe does not finish explaining the reference: {stop.message}")


def explain(runner: Runner, job: Explain, label: str) -> Explained:
    """An answer that makes the probe itself hang or crash counts as one that it cannot read."""
    stops = 0
    while True:
        transcript, stop = _ask_probe(runner, job, timeouts.EXPLAINING, f"the probe explains {label}")
        if explained := transcript.first(Explained):
            return explained
        if transcript.open_step == DESCRIBE and not job.plain:
            job = structs.replace(job, plain=True)
            continue
        if transcript.open_step in (None, DESCRIBE):
            raise HarnessError(f"the probe does not finish explaining {label}: {stop.message}")
        position, stops = int(transcript.open_step), stops + 1
        count = position + 1 if stops >= _MAX_STOPS else len(job.reference)
        differing = {at: answer for at, answer in job.differing.items() if at < count}
        differing[position] = Observed(stopped=UNREADABLE)
        job = structs.replace(job, reference=job.reference[:count], differing=differing)
