"""Times mutagrade and a peer in turns, and checks that both gave the same answer."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

HEADING = "| Work | Peer | mutagrade | Peer | Ratio | Target |\n|---|---|---|---|---|---|"

Contestant = Callable[[], object]


class Contest(NamedTuple):
    work: str
    peer: str
    target: float | None  # how many times faster mutagrade should be
    ours: Contestant
    theirs: Contestant
    rounds: int = 3


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def heading(*cells: str) -> str:
    return f"{row(*cells)}\n|{'---|' * len(cells)}"


def _timed(contestant: Contestant, times: list[float]) -> object:
    """The contestant's answer. The time that it took is added to `times`."""
    start = time.perf_counter()
    answer = contestant()
    times.append(time.perf_counter() - start)
    return answer


def verdict_on(ratio: float, target: float | None) -> str:
    if target is None:
        return "none"
    return f"{target:g}x, met" if ratio >= target else f"{target:g}x, missed"


def measure(contest: Contest) -> str:
    """One row of a Markdown table, from the medians."""
    our_times: list[float] = []
    their_times: list[float] = []
    for _ in range(contest.rounds):
        our_answer = _timed(contest.ours, our_times)
        their_answer = _timed(contest.theirs, their_times)
        if our_answer != their_answer:
            raise SystemExit(
                f"{contest.work}: the answers differ\nmutagrade: {our_answer}\n{contest.peer}: {their_answer}"
            )
    ours, theirs = statistics.median(our_times), statistics.median(their_times)
    ratio = theirs / ours
    verdict = verdict_on(ratio, contest.target)
    return f"| {contest.work} | {contest.peer} | {ours:.2f} s | {theirs:.2f} s | {ratio:.1f}x | {verdict} |"
