"""Loads an exercise's probe. A probe written as a module of functions is adapted to the `Probe` class."""

import contextlib
import copy
import hashlib
import io
import pickle
import random
import re
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import UUID

import msgspec

from ..errors import ExerciseError, UsageError
from ..probe import Blame, Illustration, Probe, Trial
from ..probe.codec import Member, Record
from ..text import describe
from .host import import_strategies

AnyProbe = Probe[object, object]  # the harness never looks inside a case or an observation
AnyTrial = Trial[object, object]

_REQUIRED = ("cases", "observe", "explain")
_PACKAGE = "_strategies"  # a name of its own, since every exercise has a `strategies`


def _as_json_gave_it(value: Any) -> Any:
    """A module-style probe sees tuples and arrays as lists, records as dicts, and dates as text."""
    if type(value) in (int, str, float):
        return value
    match value:
        case list() | tuple():
            return [_as_json_gave_it(item) for item in value]
        case dict():
            mapping = value.copy()  # of the same class, which may compare in its own way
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


def list_cases(probe: AnyProbe, path: Path, bound: int | None) -> tuple[list[object], int]:
    """The usual cases followed by those that `bound` adds, and how many the usual ones are."""
    random.seed(0)
    try:
        cases = list(probe.cases(None))
    except Exception as error:
        raise ExerciseError(f"{path}: cases() raised {describe(error)}") from error
    if not cases:
        raise ExerciseError(f"{path}: cases() gave no case. List at least one.")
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
    """Equal for equal lists of cases. The pickle is only hashed, and never loaded."""
    written = io.BytesIO()
    pickler = pickle.Pickler(written)
    pickler.fast = True  # no memo, so it does not matter which equal values are one object
    try:
        pickler.dump(cases)
    except Exception:  # functions and the like have only their repr
        return hashlib.sha256(re.sub(r" at 0x\w+", "", ascii(cases)).encode()).hexdigest()
    return hashlib.sha256(written.getvalue()).hexdigest()


def own_copy(case: object) -> object:
    """A candidate may change what it is given, and cases may share their parts."""
    try:
        hash(case)
    except TypeError:
        with contextlib.suppress(Exception):  # one that cannot be copied is used as it is
            return copy.deepcopy(case)
    return case
