"""Confines a child for good. This file picks the platform; docs/security.md says what each layer stops."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from .outcomes import Layer
from .policy import Policy

if sys.platform == "win32":
    from .windows import is_running, kill_group, limit_resources, start_group
else:
    from .posix import is_running, kill_group, limit_resources, start_group

if sys.platform == "linux":
    from . import linux

__all__ = ["is_running", "kill_group", "limit_resources", "start_group"]  # These come from the platform's file.


def available_layers() -> tuple[Layer, ...]:
    if sys.platform == "linux":
        return linux.available_layers()
    return () if sys.platform == "win32" else (Layer.RLIMITS,)


def is_contained() -> bool:
    """Returns whether a child can be kept from the user's files and from the network."""
    return {Layer.LANDLOCK, Layer.SECCOMP} <= set(available_layers())


def can_isolate_network() -> bool:
    """Returns whether a child that may use sockets can be kept to a loopback interface of its own."""
    return sys.platform == "linux" and linux.can_isolate_network()


def can_switch_user(needed: Iterable[Path]) -> bool:
    """Returns whether a child can run as a user of its own, and still read Python and the `needed` folders."""
    return sys.platform == "linux" and linux.can_switch_user(needed)


def prepare_to_confine(policy: Policy) -> None:
    if sys.platform == "linux":
        linux.prepare(policy)


def confine(policy: Policy, scratch: Path, readable: Sequence[str] = (), writable: Sequence[str] = ()) -> None:
    """`readable` and `writable` are what this child gets on top of the policy."""
    if sys.platform == "linux":
        linux.confine(policy, scratch, readable, writable)


def die_with_parent() -> None:
    if sys.platform == "linux":
        linux.die_with_parent()


def can_limit_writes() -> bool:
    return sys.platform == "linux" and linux.can_limit_writes()
