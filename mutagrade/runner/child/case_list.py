"""A probe's cases, listed so that every process means the same case by the same position."""

import contextlib
import copy
import hashlib
import io
import pickle
import random
import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import ExerciseError, UsageError
from ...text import describe
from .probe_adapter import AnyProbe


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
