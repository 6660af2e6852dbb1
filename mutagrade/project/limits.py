"""The table [tool.mutagrade.limits]."""

from typing import Annotated

from msgspec import Meta, Struct, field

from .. import timeouts

Seconds = Annotated[float, Meta(gt=0)]
LIMITS_TABLE = "[tool.mutagrade.limits]"


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """As an exercise has it."""

    cpu_seconds: Seconds = timeouts.TEST
    reference_seconds: Seconds = timeouts.REFERENCE_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 512
    slow_tests: dict[str, Seconds] = field(default_factory=dict)
    processes: bool = False  # also allowed when the suite or the reference imports a module that starts them
    loopback: bool = False  # sockets on 127.0.0.1, for tests that start a server
    disk_mb: Annotated[int, Meta(ge=1)] = 256
    readable: tuple[str, ...] = ()  # files and folders that the tests read without naming them
    mutant_seconds: Seconds | None = None

    @property
    def on_a_mutant(self) -> float:
        """The least time for a test."""
        return self.mutant_seconds or min(self.cpu_seconds, timeouts.MUTANT_TEST)


class ProjectLimits(Limits, frozen=True, forbid_unknown_fields=True):
    """As an ordinary project has it, where the only code besides the project's own is a mutant."""

    cpu_seconds: Seconds = timeouts.MUTANT_TEST
    reference_seconds: Seconds = timeouts.PROJECT_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 2048
    disk_mb: Annotated[int, Meta(ge=1)] = 4096
    writable: tuple[str, ...] = ()  # what its tests change unseen outside the project, or in a large folder of it

    @property
    def on_a_mutant(self) -> float:
        return self.mutant_seconds or self.cpu_seconds
