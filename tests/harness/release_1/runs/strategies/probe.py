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


SURVIVOR_BOUND = 4


def size(text: str) -> int:
    return 10 * len(text)


def cpu_seconds(text: str) -> float:
    return 3


def coverage(texts: list[str]) -> str:
    return f"{len(texts)} short texts"


def diagnose(trials: Any) -> list[dict[str, Any]]:
    failing = [position for position, trial in enumerate(trials) if trial.clauses]
    if all(trial.observed == [[letter, 1] for letter in trial.case] for trial in trials):
        return [{"pitfall": "m02", "clause": "maximal", "trial": failing[0]}]
    return [{"hint": "Read the text in order.", "clause": trials[failing[0]].clauses[0], "trial": failing[0]}]


def illustrate(trial: Any, clause: str, trials: Any) -> dict[str, Any]:
    arrow = {"source": 0, "target": 1, "highlight": True, "label": clause}
    diagram = {"boxes": list(trial.case), "arrows": [arrow], "caption": "the text", "highlight": [0]}
    return {"text": f"the text {trial.case}", "consequence": f"stopped: {trial.stopped!r}", "diagram": diagram}


def notes(trials: Any) -> list[str]:
    return [f"the longest answer is {max((trial.observed for trial in trials), key=len)}"]
