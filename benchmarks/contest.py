"""Times mutagrade and a peer in turns, and checks that both gave the same answer."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

Contestant = Callable[[], object]


class Contest(NamedTuple):
    work: str
    peer: str
    target: float | None  # how many times faster mutagrade should be
    ours: Contestant
    theirs: Contestant
    rounds: int = 3


def measure(contest: Contest) -> str:
    """One row of a Markdown table, from the medians."""
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(contest.rounds):
        answers = []
        for times, contestant in zip(seconds, (contest.ours, contest.theirs), strict=True):
            start = time.perf_counter()
            answers.append(contestant())
            times.append(time.perf_counter() - start)
        if answers[0] != answers[1]:
            raise SystemExit(
                f"{contest.work}: the answers differ\nmutagrade: {answers[0]}\n{contest.peer}: {answers[1]}"
            )
    ours, theirs = map(statistics.median, seconds)
    verdict = (
        "none"
        if contest.target is None
        else f"{contest.target:g}x, {'met' if theirs / ours >= contest.target else 'missed'}"
    )
    return f"| {contest.work} | {contest.peer} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.1f}x | {verdict} |"
