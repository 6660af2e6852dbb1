"""Every time limit of the harness, in seconds, and how a limit follows from the reference's timings.

A limit counts CPU time, and separately time spent asleep. Time spent waiting for a core counts as
neither, so load does not change an outcome, short of the far longer `backstop`.
"""

from typing import NamedTuple, Self

# What an exercise gets unless its settings say otherwise.
TEST = 2.0
REFERENCE_TEST = 120.0
COURSE_TEST = 10.0  # `ol` allows a whole suite two minutes, and a learner's loops may be far slower than numpy
SHORTEST_COURSE_TEST = 1.0
PROJECT_TEST = 600.0  # for a test of an ordinary project, on the code as it is

# The least time for a test, by candidate. A right solution is someone else's algorithm, on sizes that a user chose.
MUTANT_TEST = 1.5  # one token can turn off a cache or make a loop quadratic, and still be right
NAMED_MUTANT_TEST = 1.0  # where an author has lowered that limit, since a named mutant is another algorithm too
KNOWN_WRONG_TEST = 0.4  # for a written test on a submission that it is meant to catch, and for a guessed call
RIGHT_SOLUTION_TEST = 10.0
USER_TEST_ON_REFERENCE = 20.0  # a longer one would take hours over all the mutants
LEARNER_SUITE = 30.0  # for all of a student's tests on the reference, where they are graded
MUTANT_ASLEEP = 2.0  # in an ordinary project, where a mutant may add a second to a sleep
PROJECT_SUITE = 86_400.0
EXITING = 5.0  # for an interpreter to go once pytest has returned, which a leftover thread prevents
LOADING = 5.0  # importing the candidate, and again collecting the tests
SUITE_SPARE = 300.0  # for a whole suite, on top of the sum of its tests' limits

PROBE_BASE = 40.0  # for all of a probe's cases together
PROBE_PER_CASE = 0.005  # on top of that
PREPARING_PROBE = 300.0  # for a probe to list its cases, and again to explain all of the reference's answers
EXPLAINING = 20.0  # for a probe to explain one answer, and again to describe its findings
PROBE_JOB_SPARE = 300.0  # for a whole job of a probe's, on top of the limit for one of its steps

RECORDED_TEST = 3.0  # for a test on the reference, while its calls are recorded
HURRIED_CALL = 0.1  # for a call, once the verdict is a fail; and for the reference on a guessed one
SLOW_CALL = 0.02  # a solution that takes longer over a call, and does answer, is never hurried for a witness
GUESSES = 1.0  # for the reference on all the guessed calls of one function
CALL_SPARE = 1.0  # for a child to stop a call itself, before it is stopped from outside

SEEKING_FLAKES = 4.0  # for all the repeats of the tests that may be flaky
REPEATING_A_KILL = 2.0  # the same for a test's first kill in an ordinary project

SERVER_START = 300.0  # importing the suite's libraries
PROCESS_EXIT = 5.0  # for a process to go, once it is told to
LEAVING = 3.0  # for the tests that are running at Ctrl-C to tear their fixtures down
REMOVING_FILES = 120.0
COMPILING_SOURCE, COMPILING_SUBMISSION = 2, 10  # a trial compilation of one file, and of all
GENERATING_MUTANTS = 1800.0
ASKING_GIT = 60.0
ASKING_PYTHON = 300.0
GRADESCOPE_SPARE = 30  # of the time that the instructor allows, for the container to start

# A step may take this many times what it takes on the reference.
MARGIN = 10
# The reference's timings raise a limit only if they exceed it by this factor, so that noise changes nothing.
_NOISE = 1.5


class Budget(NamedTuple):
    cpu: float
    asleep: float

    @classmethod
    def of(cls, seconds: float) -> Self:
        return cls(seconds, seconds)

    def exceeds(self, other: "Budget") -> bool:
        return self.cpu > other.cpu or self.asleep > other.asleep

    def __str__(self) -> str:
        return f"{self.cpu:.3g} s of CPU, {self.asleep:.3g} s asleep"


def at_least(floor: float, *needs: float) -> float:
    """`floor`, unless the reference shows that clearly more is needed."""
    return max(needs) if max(needs) > _NOISE * floor else floor


def rounds_within(total: float, seconds_each: float, fewest: int, most: int) -> int:
    """How often to repeat tests that may be flaky."""
    return min(max(int(total / max(seconds_each, 1e-6)), fewest), most)


def backstop(budget: Budget, clock_is_exact: bool) -> float:
    """The wall-clock time after which a step ends, whatever the process seems to be doing."""
    longest = max(budget)
    return 30 + 20 * longest if clock_is_exact else 5 + 4 * longest
