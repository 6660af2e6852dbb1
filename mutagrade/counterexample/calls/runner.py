"""Has a candidate make calls, and reads its answers."""

import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import msgspec

from ... import timeouts
from ...probe import Raised, Stalled
from ...process.session import Session
from ...project.model import Project
from ...sandbox.runner import Runner
from ...source.code import Candidate, Edit, Source
from ...store import cache_folder
from .. import observing
from ..messages import CallsSubject, Detail, DrawCalls, DrawnCalls, MakeCalls, Observed, Pace, ShrinkCall
from ..observing import Observations, ProbeBudgets
from .answers import LONGEST_ANSWER, AnswerCodec, Mark, pack
from .interface import class_helpers
from .model import Call, Interface

_IMPORT = re.compile(r"(?:^|; )import ([\w.]+)")
_CODEC = AnswerCodec()
SKIPPED = _CODEC.encode(Mark.SKIPPED)
STALLED = _CODEC.encode(Stalled("time"))


def decode(data: bytes) -> object:
    try:
        answer = _CODEC.decode(data) if len(data) <= LONGEST_ANSWER else Mark.OVERSIZED
        if isinstance(answer, Raised):  # A candidate can write anything in its fields.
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
    packed: tuple[bytes, ...]  # The candidate is imported afresh for each part.
    allowances: dict[int, float]
    imports: frozenset[str] = frozenset()

    @classmethod
    def of(cls, calls: Sequence[Call], usual_seconds: Sequence[float] = ()) -> "Batch":
        allowances = {position: timeouts.MARGIN * seconds for position, seconds in enumerate(usual_seconds) if seconds}
        imports = frozenset(module for call in calls for module in _IMPORT.findall(call.text))
        return cls(len(calls), (pack(calls),), allowances, imports)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        starts = list(accumulate((batch.size for batch in batches), initial=0))
        pairs = zip(starts, batches, strict=False)
        allowances = {start + at: seconds for start, batch in pairs for at, seconds in batch.allowances.items()}
        packed = tuple(part for batch in batches for part in batch.packed)
        return cls(starts[-1], packed, allowances, frozenset().union(*(batch.imports for batch in batches)))


class CallRunner:
    def __init__(self, session: Session, project: Project, interface: Interface, inputs: Path | None) -> None:
        self._seed, self._project = session.options.seed, project
        self._helpers = [] if interface.is_of_project else class_helpers(project)
        self.equated: tuple[str, ...] = ()  # It is known once the tests' calls are, which is after the server starts.
        self.printers: tuple[str, ...] | None = () if interface.is_of_project else None  # The reference settles it.
        storage = str(cache_folder() / "hypothesis") if session.options.cache else None
        # An exercise's reference must never be in a server, whose children would inherit it.
        shared = tuple(source.text for source in project.candidate().sources) if interface.is_of_project else ()
        subject = CallsSubject(interface, str(inputs) if inputs else None, storage, shared)
        self._runner = Runner(session, project, f"{__package__}.host:CallsHost", subject, Observed | DrawnCalls)

    def _sources(self, candidate: Candidate, batch: Batch) -> tuple[Source, ...]:
        """Adds the tests' helpers whose objects the calls rebuild."""
        lacking = batch.imports - {source.module for source in candidate.sources}
        return (*candidate.sources, *(helper for helper in self._helpers if helper.module in lacking))

    def close(self) -> None:
        self._runner.close()

    def draw(self, job: DrawCalls | ShrinkCall) -> DrawnCalls:
        return observing.draw_calls(self._runner, job)

    def make(
        self,
        candidate: Candidate,
        batch: Batch,
        pace: Pace,
        *,
        describes: bool = False,
        traces: bool = False,
        reseeds: bool = False,
    ) -> Observations:
        """Returns an answer for each call, unless the candidate does not load."""
        job = MakeCalls(
            self._sources(candidate, batch),
            self._seed + 1 if reseeds else self._seed,
            batch.packed,
            pace,
            allowances=batch.allowances,
            describes=describes,
            traces=traces,
            equated=self.equated,
            printers=self.printers,
        )
        outer = {position: allowed + timeouts.CALL_SPARE for position, allowed in batch.allowances.items()}
        budgets = ProbeBudgets(pace.seconds + timeouts.CALL_SPARE, outer, {}, self._project.limits.cpu_seconds)
        seen = observing.observe(self._runner, job, batch.size, budgets, candidate.name)
        if seen.load_failure:
            return seen
        unreached = [Observed(msgspec.Raw(SKIPPED))] * (batch.size - len(seen.answers))
        return seen._replace(answers=seen.answers + unreached)

    def reaches(self, edit: Edit, batch: Batch) -> bool:
        seconds = self._project.limits.reference_seconds
        job = MakeCalls(self._sources(self._project.candidate(), batch), self._seed, batch.packed, Pace(seconds))
        return observing.reaches(self._runner, job, edit, seconds)
