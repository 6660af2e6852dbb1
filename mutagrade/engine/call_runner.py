"""Has a candidate make calls, and reads its answers."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from .. import timeouts
from ..calls.answers import LONGEST_ANSWER, AnswerCodec, Mark
from ..calls.compiled import pack
from ..calls.model import Call, Interface
from ..exercise.model import Exercise
from ..outcomes import StepResult
from ..probe import Raised, Stalled
from ..runner import probes
from ..runner.protocol import CallsSubject, Detail, DrawCalls, DrawnCalls, MakeCalls, Observed, Pace, ShrinkCall
from ..source.code import Candidate, Edit
from ..source.statements import lines_that_run
from ..store import cache_folder
from .servers import start_runner
from .session import Session

_CODEC = AnswerCodec()
SKIPPED = _CODEC.encode(Mark.SKIPPED)
STALLED = _CODEC.encode(Stalled("time"))


def decode(data: bytes) -> object:
    try:
        answer = _CODEC.decode(data) if len(data) <= LONGEST_ANSWER else Mark.OVERSIZED
        if isinstance(answer, Raised):  # a candidate can write anything in its fields
            classes, message = msgspec.convert((answer.classes, answer.message), tuple[tuple[str, ...], str])
            return Raised(classes or ("BaseException",), message)
        return answer
    except (ValueError, msgspec.ValidationError):
        return Mark.UNREADABLE


def data_of(observed: Observed) -> bytes:
    """A call that ended its process counts as one that never answered."""
    return STALLED if observed.stopped else bytes(observed.data)


def detail_of(observed: Observed) -> Detail:
    return observed.detail or Detail(observed.stopped)


class Batch(NamedTuple):
    """Calls that are ready to be made, as often as needed."""

    size: int
    packed: tuple[bytes, ...]  # the candidate is imported afresh for each part
    allowances: dict[int, float]

    @classmethod
    def of(cls, calls: Sequence[Call], usual_seconds: Sequence[float] = ()) -> "Batch":
        allowances = {position: timeouts.MARGIN * seconds for position, seconds in enumerate(usual_seconds) if seconds}
        return cls(len(calls), (pack(calls),), allowances)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        whole = cls(0, (), {})
        for batch in batches:
            allowances = {whole.size + position: seconds for position, seconds in batch.allowances.items()}
            whole = cls(whole.size + batch.size, whole.packed + batch.packed, whole.allowances | allowances)
        return whole


class Answers(NamedTuple):
    observed: list[Observed]  # one for each call, unless the candidate does not load
    load_failure: StepResult | None


class CallRunner:
    def __init__(self, session: Session, exercise: Exercise, interface: Interface) -> None:
        self._seed, self._project = session.options.seed, exercise.project
        inputs = str(exercise.known.inputs) if exercise.known.inputs else None
        storage = str(cache_folder() / "hypothesis") if session.options.cache else None
        self._runner = start_runner(session, self._project, CallsSubject(interface, inputs, storage))

    def close(self) -> None:
        self._runner.close()

    def draw(self, job: DrawCalls | ShrinkCall) -> DrawnCalls:
        return probes.draw_calls(self._runner, job)

    def make(
        self,
        candidate: Candidate,
        batch: Batch,
        pace: Pace,
        *,
        describes: bool = False,
        finds_branches: bool = False,
        reseeds: bool = False,
    ) -> Answers:
        job = MakeCalls(
            candidate.sources,
            self._seed + 1 if reseeds else self._seed,
            batch.packed,
            pace,
            allowances=batch.allowances,
            describes=describes,
            finds_branches=finds_branches,
        )
        outer = {position: allowed + timeouts.CALL_SPARE for position, allowed in batch.allowances.items()}
        budgets = timeouts.ProbeBudgets(pace.seconds + timeouts.CALL_SPARE, outer, {}, self._project.limits.cpu_seconds)
        seen = probes.observe(self._runner, job, batch.size, budgets, candidate.name)
        if seen.load_failure:
            return Answers([], seen.load_failure)
        unreached = [Observed(msgspec.Raw(SKIPPED))] * (batch.size - len(seen.answers))
        return Answers(seen.answers + unreached, None)

    def reaches(self, edit: Edit, batch: Batch) -> bool:
        limits, module = self._project.limits, edit.unit.module
        job = MakeCalls(
            self._project.candidate().sources,
            self._seed,
            batch.packed,
            Pace(limits.reference_seconds),
            sought_module=module,
            sought_lines=tuple(lines_that_run(edit)),
        )
        return probes.reaches(self._runner, job, limits.reference_seconds, f"line {edit.line} of {module}")
