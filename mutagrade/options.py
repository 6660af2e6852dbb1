"""The options that every run shares."""

import os
from typing import Literal

from msgspec import Struct

from .errors import UsageError


class Options(Struct, frozen=True, kw_only=True):
    seed: int = 0
    jobs: int | None = None  # None for every usable core
    cache: bool = True
    isolation: Literal["fork", "spawn"] | None = None  # None for fork where there is one
    sandbox: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**63:
            raise UsageError(f"seed={self.seed} must be from 0 to 2**63 - 1.")
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs={self.jobs} must be at least 1.")
        if self.isolation not in (None, "fork", "spawn"):
            raise UsageError(f"isolation={self.isolation!r} must be fork or spawn.")
        if self.isolation == "fork" and not hasattr(os, "fork"):
            raise UsageError("this system cannot fork. Use --isolation spawn.")

    @property
    def forks(self) -> bool:
        return self.isolation != "spawn" and hasattr(os, "fork")

    @property
    def workers(self) -> int:
        usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.jobs or usable or 1
