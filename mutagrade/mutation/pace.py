"""How long a project's mutants will take, and in which order and rounds they run."""

import random
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, zip_longest
from statistics import fmean

from ..suite.results import Baseline
from .confirming import LONG_SUITE_SECONDS
from .plans import Plan

MOST_IN_A_ROUND = 2000  # Only one round's mutants and results are in memory.
_FEWEST_IN_A_ROUND = 20
_SAMPLE = 200
# These figures fit runs on a dozen libraries.
_SECONDS_FOR_ANY, _SECONDS_FOR_AN_IMPORT, _SECONDS_TO_START = 0.02, 0.1, 0.5
_SURVIVING_SHARE, _RUNS_OF_A_KILLER, _RUNS_ON_A_SURVIVOR, _MUTANTS_PER_PLAIN_RUN, _MOST_PLAIN_RUNS = 0.12, 4, 4, 30, 25


def estimate(baseline: Baseline, plan_at: Callable[[int], Plan], positions: Sequence[int], workers: int) -> float:
    """Returns the seconds that the mutants may take. It cannot know how many will survive or hang."""

    def seconds_for(plan: Plan) -> float:
        all_tests = baseline.seconds_of(plan.reach.tests) / baseline.slowdown
        killing = _RUNS_OF_A_KILLER * all_tests / max(len(plan.reach.tests), 1)
        surviving = _SURVIVING_SHARE * _RUNS_ON_A_SURVIVOR * all_tests
        return _SECONDS_FOR_ANY + _SECONDS_FOR_AN_IMPORT * plan.needs_import + killing + surviving

    sample = positions[:: len(positions) // _SAMPLE + 1]
    finding = len(positions) * fmean([seconds_for(plan_at(position)) for position in sample] or [0])
    plain_run = _SECONDS_TO_START + min(baseline.seconds_of(baseline.run.steps) / baseline.slowdown, LONG_SUITE_SECONDS)
    rounds = len(positions) // MOST_IN_A_ROUND + 1
    return (finding + plain_run * min(1 + len(positions) / _MUTANTS_PER_PLAIN_RUN, rounds * _MOST_PLAIN_RUNS)) / workers


def spread(positions: Sequence[int], file_of: Callable[[int], int]) -> Sequence[int]:
    """Returns an order in which the files take turns, each with its own mutants shuffled."""
    by_file = [array("I", own) for _, own in groupby(positions, file_of)]
    for own in by_file:
        random.Random(0).shuffle(own)
    return array("I", (each for each in chain.from_iterable(zip_longest(*by_file)) if each is not None))


def rounds(positions: Sequence[int], deadline: float | None, seconds: float) -> Iterator[Sequence[int]]:
    """Before a deadline, each round should take half of the time that is left, since one that is cut confirms nothing.

    `seconds` is the estimate for all the positions.
    """
    done, each = 0, seconds / max(len(positions), 1)
    while (left := len(positions) - done) > 0:
        size = -(-left // -(-left // MOST_IN_A_ROUND))  # Rounds of one size leave no small last one.
        if deadline is not None:
            size = min(size, max(int((deadline - time.time()) / 2 / each), _FEWEST_IN_A_ROUND))
        start = time.time()
        yield positions[done : done + size]
        done, each = done + size, max(time.time() - start, 1e-3) / size
