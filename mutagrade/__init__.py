"""Test a contract from both sides: grade solutions with tests, and tests with mutants."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ExerciseError, HarnessError, MutagradeError, UsageError

if TYPE_CHECKING:
    from .api import (
        CheckReport,
        ClassReport,
        Exercise,
        Interrupted,
        LearnReport,
        MatrixReport,
        Options,
        VerifyReport,
        bind_dependencies,
        check,
        diff,
        grade,
        gradescope,
        learn,
        list_exercises,
        list_tests,
        load,
        matrix,
        mutate,
        new,
        start,
        status,
        verify,
    )

__version__ = "0.1.0"
__all__ = [
    "CheckReport",
    "ClassReport",
    "Exercise",
    "ExerciseError",
    "HarnessError",
    "Interrupted",
    "LearnReport",
    "MatrixReport",
    "MutagradeError",
    "Options",
    "UsageError",
    "VerifyReport",
    "bind_dependencies",
    "check",
    "diff",
    "grade",
    "gradescope",
    "learn",
    "list_exercises",
    "list_tests",
    "load",
    "matrix",
    "mutate",
    "new",
    "start",
    "status",
    "verify",
]


def __getattr__(name: str) -> Any:
    """The API loads on first use: `--help` and the runner's children import this package too."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)
