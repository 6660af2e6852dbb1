"""Confines a child for good. This file picks the platform; docs/security.md says what each layer stops."""

import os
import signal
import sys
from pathlib import Path

from ...outcomes import Layer
from .policy import Policy

if sys.platform == "win32":

    def kill_group(pid: int) -> None:
        os.kill(pid, signal.SIGTERM)

    def is_running(pid: int) -> bool:
        return True

    def limit_resources(memory_mb: int) -> None: ...
else:
    from .posix import is_running, kill_group, limit_resources

__all__ = ["Policy", "available_layers", "confine", "die_with_parent", "is_running", "kill_group", "limit_resources"]


def available_layers() -> tuple[Layer, ...]:
    if sys.platform == "linux":
        from . import linux

        return linux.available_layers()
    return () if sys.platform == "win32" else (Layer.RLIMITS,)


def confine(policy: Policy, scratch: Path, processes: bool) -> None:
    if sys.platform == "linux":
        from . import linux

        linux.confine(policy, scratch, processes)


def die_with_parent(*, gently: bool = False) -> None:
    if sys.platform == "linux":
        from . import linux

        linux.die_with_parent(signal.SIGTERM if gently else signal.SIGKILL)
