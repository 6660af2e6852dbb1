"""Every time limit of the harness, in seconds, and how a limit follows from the reference's timings.

A limit counts CPU time, and separately time spent asleep. Time spent waiting for a core counts as
neither, so load does not change an outcome, short of the far longer `backstop`.
"""

from typing import NamedTuple, Self

# These are the limits for one test, unless the settings say otherwise.
TEST = 2.0
REFERENCE_TEST = 120.0
COURSE_TEST = 10.0  # `ol` allows a whole suite two minutes, and a learner's loops may be far slower than numpy.
SHORTEST_COURSE_TEST = 1.0
PROJECT_TEST = 600.0  # This limits a test in an ordinary project's baseline.

# A test gets at least this long, depending on the kind of candidate.
MUTANT_TEST = 1.5  # One token can turn off a cache or make a loop quadratic, and still be right.
FIRST_TRY = 0.3  # A test that hangs after other mutants in its process is tried again in a new one anyway.
NAMED_MUTANT_TEST = 1.0  # It holds even if an author lowers the limit, as a named mutant is another algorithm.
KNOWN_WRONG_TEST = 0.4  # This limits a written test on a submission that it should catch, and a guessed call.
RIGHT_SOLUTION_TEST = 10.0
WATCHED_TEST = 10.0  # A test may need this much more while its calls are compared.
TEST_APART = 20.0  # This limits a test that has passed, as it runs again apart from the solution.
REPLAY = 5.0  # A solution that takes longer to repeat known answers runs apart from the real tests.
USER_TEST_ON_REFERENCE = 20.0  # A longer test would take hours over all the mutants.
LEARNER_SUITE = 30.0  # This limits a student's whole graded suite on the reference.
MUTANT_ASLEEP = 2.0  # In an ordinary project, a mutant may add a second to a sleep.
PROJECT_SUITE = 86_400.0
EXITING = 5.0  # An interpreter gets this long to exit after pytest returns. A leftover thread prevents that.
LOADING = 5.0  # This limits importing the candidate, and separately collecting the tests.
SUITE_SPARE = 300.0  # A whole suite gets this on top of the sum of its tests' limits.

PROBE_BASE = 40.0  # This limits all of a probe's cases together.
PROBE_PER_CASE = 0.005  # Each case adds this to PROBE_BASE.
PREPARING_PROBE = 300.0  # A probe gets this long to list its cases, and again to explain the reference's answers.
EXPLAINING = 20.0  # A probe gets this long to explain one answer, and again to describe its findings.
PROBE_JOB_SPARE = 300.0  # A probe's whole job gets this on top of the limit for one of its steps.

RECORDED_TEST = 3.0  # This limits a test on the reference while its calls are recorded.
HURRIED_CALL = 0.1  # This limits a call once the verdict is a fail, and a guessed call on the reference.
SLOW_CALL = 0.02  # If a solution answers a call more slowly than this, it is never hurried for a witness.
WORTH_TIMING = 0.005  # A call that takes less is never called slow.
MOST_TIMED = 10.0  # No call is timed that a solution could fairly take longer over.
GUESSES = 1.0  # This limits the reference on all the guessed calls of one function.
CALL_SPARE = 1.0  # A child gets this long to stop a call itself, before it is stopped from outside.

SEEKING_FLAKES = 4.0  # This limits all the repeats of the tests that may be flaky.
REPEATING_A_KILL = 2.0  # This limits the repeats of a test's first kill in an ordinary project.

SERVER_START = 300.0  # A server has to import the suite's libraries.
PROCESS_EXIT = 5.0  # A process gets this long to exit once it is told to.
TEARDOWN = 3.0  # After Ctrl-C, running tests get this long to tear their fixtures down.
REMOVING_FILES = 120.0
COMPILING_SOURCE, COMPILING_SUBMISSION = 2, 10  # These limit a trial compilation of one file, and of all files.
COMPILING_A_MEGABYTE = 6  # Both limits grow by this much with the text.
GENERATING_MUTANTS = 1800.0
REACHING_A_CLUSTER = 20.0  # This limits connecting to a scheduler, and then waiting for its first worker.
ASKING_GIT = 60.0
ASKING_PYTHON = 300.0
GRADESCOPE_SPARE = 30  # This much of the time that the instructor allows is left for the container to start.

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
    """Returns `floor`, unless the reference's timings show that clearly more is needed."""
    return max(needs) if max(needs) > _NOISE * floor else floor


def rounds_within(total: float, seconds_each: float, fewest: int, most: int) -> int:
    """Returns how often to repeat tests that may be flaky."""
    return min(max(int(total / max(seconds_each, 1e-6)), fewest), most)


def backstop(budget: Budget, clock_is_exact: bool) -> float:
    """Returns the wall-clock time after which a step ends, whatever the process seems to be doing."""
    longest = max(budget)
    return 30 + 20 * longest if clock_is_exact else 5 + 4 * longest
