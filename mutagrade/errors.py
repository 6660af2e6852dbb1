"""What mutagrade raises. Each message names the cause and the fix; the CLI prints it and exits 5."""


class MutagradeError(Exception):
    """The base of every error that mutagrade raises on purpose."""


class UsageError(MutagradeError):
    """An argument cannot be used."""


class ExerciseError(MutagradeError):
    """An exercise or course is malformed, or its reference does not work."""


class HarnessError(MutagradeError):
    """mutagrade or the machine failed. This is never the candidate's fault."""
