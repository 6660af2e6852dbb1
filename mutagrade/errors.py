"""How a command ends: its exit codes, and the errors whose messages name a cause and a fix."""

from enum import IntEnum


class Exit(IntEnum):
    PASS = 0
    FAIL = 1
    NOT_STARTED = 2
    BLOCKED = 3
    DRIFT = 4
    ERROR = 5
    INTERRUPTED = 130


class MutagradeError(Exception):
    """The base of every error that mutagrade raises on purpose."""


class UsageError(MutagradeError):
    """An argument cannot be used."""


class ExerciseError(MutagradeError):
    """An exercise or course is malformed, or its reference does not work."""


class HarnessError(MutagradeError):
    """mutagrade or the machine failed. This is never the candidate's fault."""


def temporary_folder_error(action: str, error: OSError) -> HarnessError:
    return HarnessError(f"{action}: {error}. Free some space, or set TMPDIR to another folder.")
