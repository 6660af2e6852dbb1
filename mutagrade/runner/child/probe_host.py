"""A probe with its cases. `observe` runs beside a candidate, and the probe's other parts never do."""

import sys
import time
from functools import cache
from pathlib import Path

import msgspec

from ...errors import ExerciseError, MutagradeError, UsageError
from ...grading.findings import UNREADABLE, explained_trial, findings_of, plain_findings, stopped_trial
from ...probe import Trial
from ...probe.codec import Codec
from ...text import describe
from ..protocol import (
    DESCRIBE,
    Begin,
    CaseList,
    CheckReference,
    Explain,
    Explained,
    Job,
    ListCases,
    Observe,
    Observed,
    ProbeSubject,
    Refused,
    Setup,
)
from .host import Host
from .journal import Journal
from .probe_adapter import AnyTrial, load_probe

_WORTH_TIMING = 0.01


class ProbeHost(Host):
    def __init__(self, setup: Setup, subject: ProbeSubject) -> None:
        self._path = Path(subject.path)
        self._refusal: MutagradeError | None = None
        try:
            self._load(subject.bound)
        except MutagradeError as error:
            self._refusal = error
        super().__init__(setup, readable=[str(self._path.parent)])

    def _load(self, bound: int | None) -> None:
        self._probe = load_probe(self._path)
        try:
            self._codec = Codec(self._probe.record_types)
            self._cases = list(self._probe.cases(None))
        except Exception as error:
            raise ExerciseError(f"{self._path}: cases() raised {describe(error)}") from error
        if not self._cases:
            raise ExerciseError(f"{self._path}: cases() gave no case. List at least one.")
        self._usual = len(self._cases)
        if bound is not None:
            known = set(map(repr, self._cases))
            try:
                self._cases += [case for case in self._probe.cases(bound) if repr(case) not in known]
            except Exception as error:
                raise UsageError(f"--bound {bound} does not suit this probe: {error}") from error

    def run(self, job: Job, journal: Journal) -> None:
        try:
            if self._refusal:
                raise self._refusal
            match job:
                case Observe():
                    self._observe(job, journal)
                case ListCases():
                    journal.write(self._case_list())
                case CheckReference():
                    self._check_reference(job)
                    journal.write(Explained())
                case Explain():
                    journal.write(self._explain(job, journal))
        except MutagradeError as error:
            journal.log_exception("the probe", error)
            journal.write(Refused(str(error), isinstance(error, UsageError)))

    def _observe(self, job: Observe, journal: Journal) -> None:
        module = sys.modules[self.setup.units[0]]
        for case in self._cases[job.start :]:
            try:
                start = time.perf_counter()
                event = Observed(msgspec.Raw(self._codec.encode(self._probe.observe(module, case))))
                if (seconds := time.perf_counter() - start) > _WORTH_TIMING:
                    event.seconds = seconds
            except MemoryError:
                raise
            except BaseException as error:
                journal.log_exception("observe()", error)
                event = Observed(stopped=f"raised {describe(error)}")
            journal.write(event)

    def _case_list(self) -> CaseList:
        probe = self._probe
        try:
            allowances = enumerate(map(probe.cpu_seconds, self._cases))
            return CaseList(
                usual=self._usual,
                count=len(self._cases),
                allowances={position: seconds for position, seconds in allowances if seconds},
                coverage=probe.coverage(self._cases[: self._usual]),
                survivor_bound=probe.survivor_bound,
                writes_tests=probe.writes_tests,
            )
        except Exception as error:
            raise ExerciseError(f"{self._path}: cpu_seconds() or coverage() raised {describe(error)}") from error

    def _check_reference(self, job: CheckReference) -> None:
        for case, answer in zip(self._cases[job.start :], job.answers, strict=False):
            try:
                fault = answer.stopped or self._objection(case, self._codec.decode(bytes(answer.data)))
            except Exception as error:
                raise self._wrong_reference(case, f"makes explain() raise {describe(error)}") from error
            if fault:
                raise self._wrong_reference(case, fault)

    def _objection(self, case: object, answer: object) -> str:
        return " and ".join(f"breaks {clause}" for clause in self._probe.explain(case, answer, answer))

    def _wrong_reference(self, case: object, fault: str) -> ExerciseError:
        return ExerciseError(f"{self._path}: on the case {repr(case)[:100]}, the reference {fault}")

    def _explain(self, job: Explain, journal: Journal) -> Explained:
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
