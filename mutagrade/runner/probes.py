"""A probe's jobs: list its cases, observe a candidate, and explain what was observed."""

from typing import NamedTuple

from msgspec import structs

from .. import timeouts
from ..errors import ExerciseError, HarnessError, UsageError
from ..grading.findings import UNREADABLE
from ..outcomes import IMPORT, StepOutcome, StepResult
from ..process.meter import Stop
from ..timeouts import Budget, ProbeBudgets
from .protocol import (
    DESCRIBE,
    REACH,
    CaseList,
    CheckReference,
    DrawCalls,
    DrawnCalls,
    Explain,
    Explained,
    ListCases,
    MakeCalls,
    Observe,
    Observed,
    ProbeJob,
    Reached,
    Refused,
    ShrinkCall,
    Trace,
)
from .runner import Runner
from .transcript import Transcript
from .watch import JobBudgets

_MAX_STOPS = 2  # the second hang or crash ends the search


class Observations(NamedTuple):
    answers: list[Observed]  # to the job's cases in order; too few if the search was given up
    load_failure: StepResult | None = None
    import_seconds: float = 0.0
    reached: Reached | None = None  # only for marked code


def observe(runner: Runner, job: Observe | MakeCalls, count: int, budgets: ProbeBudgets, label: str) -> Observations:
    """Observe the candidate on the cases from `job.start` up to `count`."""
    answers: list[Observed] = []
    import_seconds, reached = 0.0, None

    def step_budget(seen: Transcript) -> Budget:
        if seen.open_step == IMPORT or not seen.events:
            return budgets.for_import
        return budgets.for_case(job.start + len(answers) + len(seen.observed))

    for _ in range(_MAX_STOPS):
        start = job.start + len(answers)
        if start >= count:
            break
        job_budgets = JobBudgets(step_budget, budgets.total(count), answers=count - start)
        described = f"{label}, cases {start} to {count}, at least {budgets.floor:g} s each"
        transcript, stop = runner.run(structs.replace(job, start=start), job_budgets, described)
        imported = transcript.first(StepResult) or stop.as_result(IMPORT)
        if imported.outcome is not StepOutcome.PASSED:
            return Observations([], imported)
        import_seconds, reached = imported.wall, transcript.first(Reached)
        answers += transcript.observed
        answers.append(Observed(stopped=stop.message))  # for the case that was under way, if any
    return Observations(answers[: count - job.start], import_seconds=import_seconds, reached=reached)


def reaches(runner: Runner, job: Trace | MakeCalls, seconds: float, label: str) -> bool:
    budget = Budget.of(seconds)
    transcript, _ = runner.run(job, JobBudgets(lambda _: budget, budget), f"do the cases reach {label}?")
    return any(result.step == REACH for result in transcript.of_kind(StepResult))


def _ask_probe(runner: Runner, job: ProbeJob, seconds: float, label: str) -> tuple[Transcript, Stop]:
    budgets = JobBudgets(lambda _: Budget.of(seconds), Budget.of(seconds + timeouts.PROBE_JOB_SPARE))
    transcript, stop = runner.run(job, budgets, label)
    if refused := transcript.first(Refused):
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
