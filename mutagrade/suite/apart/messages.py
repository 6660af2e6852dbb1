"""What the judge tells the two children of a pair, what they report, and the pipes between them."""

import os
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple, NoReturn

from msgspec import Struct

from ...sandbox.protocol import PIPES, CandidateJob

STAND_IN = "__mutagrade_stand_in__"  # A module that stands in for the solution's calls this built-in.
AS_A_SCRIPT = "it runs the solution as a script"
# If the solution changes one of these after a test has passed it, the test's own is changed too.
CHANGEABLE = (list, dict, set, bytearray, deque, OrderedDict, Counter, defaultdict, array)
LONGEST_RECORD = 60_000  # No more bytes than this are kept of a step's exchanges. They fit in a pipe.
_LENGTH_BYTES = 4


class Serve(CandidateJob, frozen=True):
    """The solution answers the tests' requests."""

    copies: tuple[str, ...] | None = ()  # Its working folder holds these files. With None it holds all, and it reports.


class Opened(Struct, tag=True):
    """The reference has opened a file of the suite: by its real path, or a copy by its place in the working folder."""

    path: str


class Terms(Struct, frozen=True):
    """What the tests' child needs to know."""

    folder: str  # The solution's scratch folder holds the pipes, and the tests' temporary files.
    seed: int
    # Each test has the guarded operations that the reference's objects did. With None, all are allowed and noted.
    operations: dict[str, tuple[str, ...]] | None


class Operation(StrEnum):
    IMPORT = auto()
    NAMES = auto()
    GET = auto()
    SPECIAL = auto()  # The arguments are the name of a special method, the object, and the method's own.
    VALUE = auto()
    DESCRIBE = auto()
    RECIPE = auto()
    SEED = auto()
    USED_CHANCE = auto()
    # These answer the solution's call of a test's function.
    RETURN = auto()
    RAISE = auto()


class Request(NamedTuple):
    operation: str  # This is an `Operation`.
    arguments: tuple[object, ...]
    keywords: dict[str, object]
    given: list[object]  # These objects among the arguments keep their identity.
    recursion_limit: int
    folder: str  # This is the tests' working folder if it is one that they share, and otherwise "".


# A request names these three, and the solution's child puts its own in their place.


def solutions_object(handle: int) -> NoReturn:
    raise NotImplementedError


def tests_function(handle: int, name: str, docstring: str | None) -> NoReturn:
    raise NotImplementedError


def tests_iterator(advance: object) -> NoReturn:
    raise NotImplementedError


def framed(data: bytes) -> bytes:
    return len(data).to_bytes(_LENGTH_BYTES) + data


def unframed(received: bytes) -> bytes:
    """Returns nothing unless `received` is one whole message."""
    data = received[_LENGTH_BYTES:]
    return data if framed(data) == received else b""


class Line:
    """One end of the pipes. Opening it waits for the other, and the process ends once the other has."""

    def __init__(self, folder: Path, *, is_asking: bool) -> None:
        requests, answers = (folder / name for name in PIPES)
        if is_asking:
            self._out, self._in = requests.open("wb"), answers.open("rb")
        else:
            self._in, self._out = requests.open("rb"), answers.open("wb")
        self._pid, self._exit_code = os.getpid(), int(is_asking)

    def send(self, data: bytes) -> None:
        if os.getpid() != self._pid:  # A fork has returned into our code.
            os._exit(self._exit_code)
        try:
            self._out.write(framed(data))
            self._out.flush()
        except OSError:
            os._exit(self._exit_code)

    def receive(self) -> bytes:
        length = int.from_bytes(self._in.read(_LENGTH_BYTES))
        if not length or len(data := self._in.read(length)) < length:
            os._exit(self._exit_code)
        return data
