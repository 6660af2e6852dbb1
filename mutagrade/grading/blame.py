"""What a solution's failed tests say about its calls."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..calls.model import MOST_STEPS, TestCall
from ..probe import Raised, Stalled


class Evidence(NamedTuple):
    """The tests' calls, by their text, as the solution answered them outside the tests."""

    wrong: Collection[str]
    tried: Collection[str]


def call_that_went_wrong(calls: Sequence[TestCall], evidence: Evidence) -> str:
    """Of a failed test. If no answer differs, the test checks something more, such as a message."""
    texts = [each.call.text for each in calls]
    wrong = [text for text in texts if text in evidence.wrong]
    if not wrong and len(texts) >= MOST_STEPS:
        return ""  # the test went on after the recording ended
    untried = [text for text in texts if text not in evidence.tried]
    return next(iter([*wrong, *untried, *reversed(texts)]), "")


def suspects(tests: Mapping[str, Sequence[TestCall]], failed: Collection[str], names: Collection[str]) -> set[str]:
    """Those of `names` that a solution is told about. If it fails tests, these are the ones that they call."""
    return {each.call.name for test in failed for each in tests.get(test, ())} or set(names)


def loosely_tested(tests: Mapping[str, Sequence[TestCall]], failed: Collection[str], evidence: Evidence) -> set[str]:
    """A test that passes although an answer differs shows that several answers are right."""
    passed = [each.call for test, calls in tests.items() if test not in failed for each in calls]
    return {call.name for call in passed if call.text in evidence.wrong}


def is_blatant(expected: object, got: object) -> bool:
    """Whether a difference would matter even where several answers are right."""
    if isinstance(got, Raised | Stalled):
        return not isinstance(expected, Raised)
    return isinstance(expected, bool) and expected != bool(got)
