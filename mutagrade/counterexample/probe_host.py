"""A probe with its cases. `observe` runs beside a candidate, and the probe's other parts never do."""

import random
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from time import perf_counter
from types import ModuleType

import msgspec

from ..errors import ExerciseError, MutagradeError
from ..probe import Trial
from ..probe.codec import Codec, Unencodable
from ..probe.findings import UNREADABLE, explained_trial, findings_of, plain_findings, stopped_trial
from ..sandbox.journal import Journal
from ..sandbox.protocol import Begin, Setup
from ..text import describe, one_line
from .host import AuthorsHost
from .messages import DESCRIBE, CaseList, CheckReference, Explain, Explained, ListCases, Observe, Observed, ProbeSubject
from .probe_loading import AnyProbe, AnyTrial, fingerprint, list_cases, load_probe, own_copy

_WORTH_TIMING = 0.01
_NAN = Codec().encode(float("nan"))


def _codec_of(probe: AnyProbe, path: Path) -> Codec:
    try:
        return Codec(probe.record_types)
    except TypeError as error:
        raise ExerciseError(f"{path}: {error}") from error


class ProbeHost(AuthorsHost):
    subject = "the probe"
    subject_type, job_type = ProbeSubject, Observe | ListCases | CheckReference | Explain

    def __init__(self, setup: Setup, subject: ProbeSubject) -> None:
        self._path = Path(subject.path)
        self._cases: list[object] = []
        random.seed(0)  # a probe may draw its cases as it is imported
        try:
            self._probe = load_probe(self._path)
            self._codec = _codec_of(self._probe, self._path)
            self._cases, self._usual = list_cases(self._probe, self._path, subject.bound)
        except MutagradeError as error:
            self.refusal = error
        super().__init__(setup, readable=[str(self._path.parent)])
        self.fingerprint = fingerprint(self._cases)

    def do(self, job: Observe | ListCases | CheckReference | Explain, journal: Journal) -> None:
        match job:
            case Observe():
                self.observe_all(job, journal, lambda: self._observations(job, journal))
            case ListCases():
                journal.write(self._case_list())
            case CheckReference():
                self._check_reference(job)
                journal.write(Explained())
            case Explain():
                journal.write(self._explain(job, journal))

    def _observation(self, module: ModuleType, case: object, journal: Journal) -> Observed:
        start = perf_counter()
        try:
            answer = self._probe.observe(module, own_copy(case))
        except MemoryError:
            raise
        except BaseException as error:
            journal.log_exception("observe()", error)
            return Observed(stopped=f"raised {describe(error)}")
        try:
            data = msgspec.Raw(self._codec.encode(answer))
        except Unencodable as error:
            return Observed(unsent=one_line(f"on the case {case!r:.100}, {error}"))
        seconds = perf_counter() - start
        return Observed(data, seconds=seconds if seconds > _WORTH_TIMING else 0.0)

    def _observations(self, job: Observe, journal: Journal) -> Iterator[Observed]:
        module = sys.modules[self.layout.installed_name(self.setup.units[0])]
        return (self._observation(module, case, journal) for case in self._cases[job.start :])

    def _case_list(self) -> CaseList:
        probe = self._probe
        try:
            allowances = enumerate(map(probe.cpu_seconds, self._cases))
            return CaseList(
                usual=self._usual,
                usual_fingerprint=fingerprint(self._cases[: self._usual]),
                count=len(self._cases),
                allowances={position: seconds for position, seconds in allowances if seconds},
                coverage=probe.coverage(self._cases[: self._usual]),
                survivor_bound=probe.survivor_bound,
                writes_tests=probe.writes_tests,
                diagnoses=probe.diagnoses,
            )
        except Exception as error:
            raise ExerciseError(f"{self._path}: cpu_seconds() or coverage() raised {describe(error)}") from error

    def _check_reference(self, job: CheckReference) -> None:
        for case, answer in zip(self._cases[job.start :], job.answers, strict=False):
            if answer.unsent:
                fix = "Make observe() turn it into plain values."
                raise ExerciseError(f"{self._path}: an answer of the reference cannot be sent: {answer.unsent}. {fix}")
            try:
                fault = answer.stopped or self._objection(case, bytes(answer.data))
            except Exception as error:
                raise self._wrong_reference(case, f"makes explain() raise {describe(error)}") from error
            if fault:
                raise self._wrong_reference(case, fault)

    def _objection(self, case: object, data: bytes) -> str:
        if _NAN in data:
            return ""  # it is unequal even to itself, which is no fault of the reference's
        answer = self._codec.decode(data)
        return " and ".join(f"breaks {clause}" for clause in self._probe.explain(case, answer, answer))

    def _wrong_reference(self, case: object, fault: str) -> ExerciseError:
        return ExerciseError(f"{self._path}: on the case {repr(case)[:100]}, the reference {fault}")

    def _explain(self, job: Explain, journal: Journal) -> Explained:
        sys.set_int_max_str_digits(0)  # a wrong answer may be a huge number, and must still be shown
        decode = cache(self._codec.decode)  # many cases have the same answer

        def reference(position: int) -> object:
            return decode(bytes(job.reference[position]))

        def trial(position: int, answer: Observed) -> AnyTrial:
            case, expected = self._cases[position], reference(position)
            if answer.stopped:
                return stopped_trial(case, expected, answer.stopped)
            journal.write(Begin(str(position)))
            try:
                return explained_trial(self._probe, case, decode(bytes(answer.data)), expected)
            except Exception as error:  # a wrong or forged answer can have any shape
                journal.log_exception("explain()", error)
                return stopped_trial(case, expected, UNREADABLE)

        differing = {position: trial(position, answer) for position, answer in job.differing.items()}
        if not job.wants_notes and not any(each.clauses for each in differing.values()):
            return Explained()
        journal.write(Begin(DESCRIBE))
        trials = [
            differing.get(position) or Trial(case, reference(position), reference(position))
            for position, case in enumerate(self._cases[: len(job.reference)])
        ]
        if job.plain:
            return Explained(plain_findings(self._probe, trials), fault="a hang or a crash")
        try:
            findings = findings_of(self._probe, trials, job.pitfalls)
            notes = () if findings else tuple(map(str, self._probe.notes(trials)))
            explained = Explained(findings, notes)
            return msgspec.json.decode(msgspec.json.encode(explained), type=Explained)  # to check the probe's types
        except Exception as error:  # the verdict stands; only names, pictures and scripts are lost
            journal.log_exception("an optional part of the probe", error)
            return Explained(plain_findings(self._probe, trials), fault=describe(error))
