"""Hosts a written probe with its cases. `observe` runs beside a candidate, and the probe's other parts never do."""

import contextlib
import copy
import hashlib
import io
import pickle
import random
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time, timedelta
from functools import cache
from importlib import import_module
from pathlib import Path
from time import perf_counter
from types import ModuleType
from typing import Any
from uuid import UUID

import msgspec

from ..errors import ExerciseError, MutagradeError, UsageError
from ..probe import Blame, Illustration, Probe, Trial
from ..probe.codec import Codec, Member, Record, Unencodable
from ..sandbox.journal import Journal
from ..sandbox.protocol import Begin, Setup
from ..text import describe, one_line
from .findings import UNREADABLE, explained_trial, findings_of, plain_findings, stopped_trial
from .host import AuthorsHost, import_strategies
from .messages import DESCRIBE, CaseList, CheckReference, Explain, Explained, ListCases, Observe, Observed, ProbeSubject

AnyProbe = Probe[object, object]  # The harness never looks inside a case or an observation.
AnyTrial = Trial[object, object]

_REQUIRED = ("cases", "observe", "explain")
_PACKAGE = "_strategies"  # It needs a name of its own, since every exercise has a `strategies`.
_WORTH_TIMING = 0.01
_NAN = Codec().encode(float("nan"))


def _as_json_gave_it(value: Any) -> Any:
    """A module-style probe sees tuples and arrays as lists, records as dicts, and dates as text."""
    if type(value) in (int, str, float):
        return value
    match value:
        case list() | tuple():
            return [_as_json_gave_it(item) for item in value]
        case dict():
            mapping = value.copy()  # The copy keeps the class, which may compare in its own way.
            for key, item in value.items():
                mapping[key] = _as_json_gave_it(item)
            return mapping
        case Record():
            return _as_json_gave_it(value.fields)
        case Member():
            return _as_json_gave_it(value.value)
        case date() | time() | timedelta() | UUID():
            return msgspec.to_builtins(value)
    is_array = type(value).__name__ == "ndarray"
    return _as_json_gave_it(value.tolist()) if is_array else value


def _plain_trial(trial: AnyTrial) -> AnyTrial:
    return trial._replace(observed=_as_json_gave_it(trial.observed), reference=_as_json_gave_it(trial.reference))


class ModuleProbe(AnyProbe):
    """The probes of exercise format 1: functions in a module, all but three of them optional."""

    def __init__(self, module: Any) -> None:
        self._module = module
        self.survivor_bound = getattr(module, "SURVIVOR_BOUND", None)

    def _has(self, name: str) -> bool:
        return hasattr(self._module, name)

    def cases(self, bound: int | None) -> Iterable[object]:
        return list(self._module.cases() if bound is None else self._module.cases(bound))

    def observe(self, module: ModuleType, case: object) -> object:
        return self._module.observe(module, case)

    def explain(self, case: object, observed: object, reference: object) -> Iterable[str]:
        return list(self._module.explain(case, _as_json_gave_it(observed), _as_json_gave_it(reference)))

    def size(self, case: object) -> int:
        return int(self._module.size(case)) if self._has("size") else super().size(case)

    def cpu_seconds(self, case: object) -> float:
        return float(self._module.cpu_seconds(case)) if self._has("cpu_seconds") else super().cpu_seconds(case)

    def coverage(self, cases: Sequence[object]) -> str:
        return str(self._module.coverage(cases)) if self._has("coverage") else super().coverage(cases)

    def diagnose(self, trials: Sequence[AnyTrial]) -> Iterable[Blame]:
        if not self._has("diagnose"):
            return super().diagnose(trials)
        return msgspec.convert(self._module.diagnose([*map(_plain_trial, trials)]), list[Blame])

    def illustrate(self, trial: AnyTrial, clause: str, trials: Sequence[AnyTrial]) -> Illustration:
        trial = _plain_trial(trial)
        given = self._module.illustrate(trial, clause, [*map(_plain_trial, trials)]) if self._has("illustrate") else {}
        shown = msgspec.convert(given, Illustration)
        return msgspec.structs.replace(
            shown,
            expected=repr(trial.reference) if shown.expected is None else shown.expected,
            got=repr(trial.observed) if shown.got is None else shown.got,
        )

    def as_test(self, trial: AnyTrial, clause: str) -> str:
        if not self.writes_tests:
            return super().as_test(trial, clause)
        return str(self._module.as_test(_plain_trial(trial), clause) or "")

    def notes(self, trials: Sequence[AnyTrial]) -> Iterable[str]:
        return list(self._module.notes([*map(_plain_trial, trials)])) if self._has("notes") else super().notes(trials)

    @property
    def writes_tests(self) -> bool:
        return self._has("as_test")

    @property
    def diagnoses(self) -> bool:
        return self._has("diagnose")


def load_probe(path: Path) -> AnyProbe:
    module = import_strategies(path, _PACKAGE)
    if isinstance(probe := getattr(module, "probe", None), Probe):
        return probe
    if missing := [name for name in _REQUIRED if not hasattr(module, name)]:
        raise ExerciseError(
            f"{path} does not define {', '.join(missing)}. A probe needs {', '.join(_REQUIRED)}, "
            "or an instance of mutagrade.probe.Probe under the name `probe`."
        )
    return ModuleProbe(module)


def list_cases(probe: AnyProbe, path: Path, bound: int | None, is_sample: bool = False) -> tuple[list[object], int]:
    """Returns the usual cases followed by those that `bound` adds, and the number of usual ones."""
    random.seed(0)
    try:
        cases = list(probe.cases(None))
        sample = list(probe.sample(cases)) if is_sample else []
    except Exception as error:
        raise ExerciseError(f"{path}: cases(){' or sample()' * is_sample} raised {describe(error)}") from error
    if not cases:
        raise ExerciseError(f"{path}: cases() gave no case. List at least one.")
    cases = sample if is_sample else cases
    usual = len(cases)
    if bound is not None:
        known = set(map(repr, cases))
        random.seed(0)
        try:
            cases += [case for case in probe.cases(bound) if repr(case) not in known]
        except Exception as error:
            raise UsageError(f"--bound {bound} does not suit this probe: {error}") from error
    return cases, usual


def fingerprint(cases: Sequence[object]) -> str:
    """Returns a hash that is equal for equal lists of cases. The pickle is only hashed, and never loaded."""
    written = io.BytesIO()
    pickler = pickle.Pickler(written)
    pickler.fast = True  # Without a memo, it does not matter which equal values are one object.
    try:
        pickler.dump(cases)
    except Exception:  # Functions and the like have only their repr.
        return hashlib.sha256(re.sub(r" at 0x\w+", "", ascii(cases)).encode()).hexdigest()
    return hashlib.sha256(written.getvalue()).hexdigest()


def own_copy(case: object) -> object:
    """Copies a mutable case, since a candidate may change what it is given, and cases may share their parts."""
    try:
        hash(case)
    except TypeError:
        with contextlib.suppress(Exception):  # A case that cannot be copied is used as it is.
            return copy.deepcopy(case)
    return case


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
        random.seed(0)  # A probe may draw its cases as it is imported.
        try:
            self._probe = load_probe(self._path)
            self._codec = _codec_of(self._probe, self._path)
            self._cases, self._usual = list_cases(self._probe, self._path, subject.bound, subject.is_sample)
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
        module = import_module(self.layout.installed_name(self.setup.units[0]))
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
                measured=frozenset(at for at, case in enumerate(self._cases) if probe.is_measured(case)),
                coverage=probe.coverage(self._cases[: self._usual]) if self._cases else "",
                survivor_bound=probe.survivor_bound,
                writes_tests=probe.writes_tests,
                diagnosed=None if probe.diagnoses and probe.diagnosed is None else tuple(probe.diagnosed or ()),
            )
        except Exception as error:
            culprit = "cpu_seconds(), is_measured() or coverage()"
            raise ExerciseError(f"{self._path}: {culprit} raised {describe(error)}") from error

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
            return ""  # NaN is unequal even to itself, which is no fault of the reference's.
        answer = self._codec.decode(data)
        return " and ".join(f"breaks {clause}" for clause in self._probe.explain(case, answer, answer))

    def _wrong_reference(self, case: object, fault: str) -> ExerciseError:
        return ExerciseError(f"{self._path}: on the case {repr(case)[:100]}, the reference {fault}")

    def _explain(self, job: Explain, journal: Journal) -> Explained:
        if hasattr(sys, "set_int_max_str_digits"):  # The Python 3.11 of Ubuntu 22.04 has no such limit.
            sys.set_int_max_str_digits(0)  # A wrong answer may be a huge number, and must still be shown.
        decode = cache(self._codec.decode)  # Many cases have the same answer.

        def reference(position: int) -> object:
            return decode(bytes(job.reference[position]))

        def trial(position: int, answer: Observed) -> AnyTrial:
            case, expected = self._cases[position], reference(position)
            if answer.stopped:
                return stopped_trial(case, expected, answer.stopped)
            journal.write(Begin(str(position)))
            try:
                return explained_trial(self._probe, case, decode(bytes(answer.data)), expected)
            except Exception as error:  # A wrong or forged answer can have any shape.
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
            # The round trip checks the probe's types.
            return msgspec.json.decode(msgspec.json.encode(explained), type=Explained)
        except Exception as error:  # The verdict stands, and only names, pictures and scripts are lost.
            journal.log_exception("an optional part of the probe", error)
            return Explained(plain_findings(self._probe, trials), fault=describe(error))
