"""Finds the smallest input on which a candidate breaks the contract."""

from itertools import pairwise, product
from types import ModuleType
from typing import Any


def cases(bound: int = 5) -> list[str]:
    """Plain data, smallest first."""
    return ["".join(letters) for length in range(bound + 1) for letters in product("abA", repeat=length)]


def observe(module: ModuleType, text: str) -> Any:
    """Runs in a child process. The result travels as JSON, so tuples arrive as lists."""
    return module.encode(text)


def explain(text: str, runs: Any, reference: Any) -> list[str]:
    """The clauses that `runs` breaks."""
    broken = []
    if "".join(character * length for character, length in runs) != text:
        broken.append("lossless")
    if any(length < 1 for _, length in runs) or any(left[0] == right[0] for left, right in pairwise(runs)):
        broken.append("maximal")
    return broken


def as_test(trial: Any, clause: str) -> str:
    """The body of a test that shows the fault."""
    return f"assert encode({trial.case!r}) == {[tuple(run) for run in trial.reference]!r}"
