"""How one call of a candidate ended: it returned, it raised, or it stalled."""

import dis
import re
from collections.abc import Callable
from typing import Generic, Self, TypeVar

from msgspec import Struct

from .meters import CpuBudget, OverBudget

T = TypeVar("T")

_MESSAGE_LENGTH = 120
_ADDRESS = re.compile(r" at 0x\w+|\d{9,}")


class MissingFromSolution(BaseException):
    """The stand-in for a name that a solution lacks raises this. No test that expects any Exception passes on it."""


class Returned(Struct, Generic[T], frozen=True):
    value: T


class Raised(Struct, frozen=True):
    classes: tuple[str, ...]  # These are the names of the exception's class and then its bases.
    message: str = ""  # Addresses are removed, as they vary from run to run.
    on_purpose: bool = True  # It came from a `raise` statement, and not from an accident such as a missing key.

    @classmethod
    def of(cls, error: BaseException) -> Self:
        classes = tuple(kind.__name__ for kind in type(error).__mro__ if issubclass(kind, BaseException))
        try:
            message = _ADDRESS.sub("", str(error))[:_MESSAGE_LENGTH]
        except BaseException:  # Its __str__ is the candidate's code too.
            message = ""
        return cls(classes, message, _came_from_raise(error))

    @property
    def name(self) -> str:
        return self.classes[0]

    def is_a(self, name: str) -> bool:
        """Returns whether `except <name>` would have caught it."""
        return name in self.classes

    def __str__(self) -> str:
        return f"{self.name}: {self.message}" if self.message else self.name


class Stalled(Struct, frozen=True):
    limit: str  # This is "time", "memory", or a limit of the probe's own.

    def __str__(self) -> str:
        limit = "CPU budget" if self.limit == "time" else f"{self.limit} limit"
        return f"no answer within the {limit}"


Answer = Returned[T] | Raised | Stalled


def _came_from_raise(error: BaseException) -> bool:
    innermost = error.__traceback__
    if innermost is None:
        return False
    while innermost.tb_next:
        innermost = innermost.tb_next
    instruction = innermost.tb_frame.f_code.co_code[innermost.tb_lasti]
    return dis.opname[instruction] == "RAISE_VARARGS"


def attempt(call: Callable[[], T], seconds: float | None = None) -> Answer[T]:
    """Makes the call, within a CpuBudget of `seconds` if that is given. It never raises."""
    try:
        if seconds is None:
            return Returned(call())
        with CpuBudget(seconds):
            return Returned(call())
    except OverBudget:
        return Stalled("time")
    except MemoryError:
        return Stalled("memory")
    except BaseException as error:
        return Raised.of(error)
