"""What all the runners of one project share."""

import threading
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field

from ..project.interpreter import Interpreter
from ..project.model import Project
from ..project.snapshot import Snapshot
from ..timeouts import SuiteBudgets
from .outside import Outside


class Terms(Struct):
    """The baseline revises the limits, and settles what follows them."""

    project: Project
    interpreter: Interpreter
    snapshot: Snapshot
    shared_folder: Path  # for caches that outlast a mutant
    variables: Mapping[str, str]  # on top of the user's
    seed: int
    forks: bool
    has_sandbox: bool
    budgets: SuiteBudgets
    memory_mb: int
    outside: Outside | None = None  # None until the baseline has run
    exits: bool = True  # the interpreter goes by itself once pytest has returned
    libraries: list[str] = field(default_factory=list)
    waits_in_session: bool = True  # as in `Launch`
    unavailable: set[str] = field(default_factory=set)  # the stages at which no server works
    outside_lock: threading.Lock = field(default_factory=threading.Lock)
    is_interrupted: threading.Event = field(default_factory=threading.Event)
