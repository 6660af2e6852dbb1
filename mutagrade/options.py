"""The options that every run shares, and the marks that describe a parameter of the API to the command line."""

import os
from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from msgspec import Struct

from .errors import UsageError

Progress = Callable[[int, int], None]  # It gets how many are done, and how many there are.


class Argument(NamedTuple):
    metavar: str | None = None


class Flag(NamedTuple):
    metavar: str
    help: str
    names: str = ""  # By default, the flag has the parameter's name.
    variable: str | None = None  # This environment variable gives its default.
    parse: Callable[[str], object] | None = None


Seed = Annotated[int, Flag("N", "Seed for randomised tests (default 0).")]


class Options(Struct, frozen=True, kw_only=True):
    seed: Seed = 0
    jobs: Annotated[int | None, Flag("N", "Children at once (default: every core).", "--jobs -j")] = None
    cache: Annotated[bool, Flag("", "Neither read nor store results.", "--no-cache")] = True
    isolation: Annotated[Literal["fork", "spawn"] | None, Flag("", "How children start (default: fork).")] = None
    sandbox: Annotated[bool, Flag("", "For trusted tests that need files or the network.", "--no-sandbox")] = True

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise UsageError(f"seed={self.seed} must be from 0 to 2**63 - 1.")
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs={self.jobs} must be at least 1.")
        if self.isolation not in (None, "fork", "spawn"):
            raise UsageError(f"isolation={self.isolation!r} must be fork or spawn.")
        if self.isolation == "fork" and not hasattr(os, "fork"):
            raise UsageError("this system cannot fork. Use --isolation spawn.")

    def seeds(self, count: int) -> range:
        return range(self.seed, self.seed + count)

    @property
    def forks(self) -> bool:
        return self.isolation != "spawn" and hasattr(os, "fork")

    @property
    def workers(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or usable or 1


def no_progress(done: int, total: int) -> None:
    pass
