"""The job of a child that runs tests in the sandbox, and the events that only such a child writes."""

from collections.abc import Sequence
from types import ModuleType
from typing import Protocol

from msgspec import Struct, field

from ...sandbox.protocol import CandidateJob
from ..results import Test

CANARY = "canary"  # This step runs last and always fails, unless a candidate has patched pytest.
INSPECTS = "tests may call the code under test, but not inspect it"


class Observer(Protocol):
    """Notes something about each step of a run. It is made in the child, from the layout and the job's JSON."""

    def imported(self, units: Sequence[ModuleType]) -> None: ...

    def start_test(self, test: str, function: object) -> None: ...

    def end_step(self) -> object:
        """Returns what the step's result carries as `observed`."""


class RunTests(CandidateJob, frozen=True):
    tests: tuple[str, ...] | None = None  # The tests run in this order. With None, all do.
    first_failure: bool = False
    shrink: bool = False
    record_examples: bool = False
    examples: dict[str, bytes] = field(default_factory=dict)  # Each of these tests replays its examples.
    sizes: dict[str, int] = field(default_factory=dict)  # Each function has so many tests on the reference.
    skips_costly: bool = False
    describes: bool = False  # The child reports more than the id of each test.
    observer: str = ""  # This names an `Observer`, as in "package.module:Class".
    observer_input: bytes = b"null"
    has_guards: bool = False  # The top-level statements of the sources report how they end.


class Collected(Struct, tag=True):
    tests: tuple[Test, ...]


class TopLevel(Struct, tag=True):
    """Says that a guarded top-level statement begins or, if there is a cause, that it has failed."""

    module: str
    position: int
    cause: str = ""
