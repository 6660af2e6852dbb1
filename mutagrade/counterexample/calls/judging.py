"""Judges calls: which are usable, and which one explains a failed test."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...errors import ExerciseError
from ...probe import Raised, Stalled
from ...text import one_line
from .answers import Mark, Thing
from .equality import is_same
from .model import MOST_STEPS, PROGRAM, Call, Rule, TestCall, last_method

_NEARLY_ALL = 0.95


class Sighting(NamedTuple):
    """What the reference did on one call."""

    call: Call
    answer: object
    shown: str = ""
    repeats: bool = True  # The answer is the same in another process, with another seed and after other calls.
    is_early: bool = False  # A statement before the last one ended the call.
    is_accident: bool = False  # The call raised, but not by a `raise` statement.


class KnownErrors(NamedTuple):
    """The exceptions that the tests meet."""

    calls: Collection[str] = ()  # It has the text of each call that raises.
    kinds: Collection[tuple[str, str]] = ()  # Each pairs a function or class with an exception that it raises.


def counts(call: Call, vouched: Collection[str]) -> bool:
    """Returns whether the call can change a grade. `vouched` are the names that inputs.py has."""
    return call.name in vouched and call.origin != "guess"


def has_answer(answer: object) -> bool:
    if isinstance(answer, Raised):
        return not answer.is_a("RecursionError")  # That is a limit of the reference, and no part of the task.
    return not isinstance(answer, Stalled) and answer not in (Mark.SKIPPED, Mark.OVERSIZED, Mark.UNREADABLE)


def is_usable(seen: Sighting, errors: KnownErrors) -> bool:
    call = seen.call
    if seen.is_early or not has_answer(seen.answer) or not seen.repeats:
        return False
    if call.name == PROGRAM and isinstance(seen.answer, Raised):
        return False  # An input on which the reference crashes is outside the task.
    if call.origin == "test":
        # If they disagree, the test had prepared something that the call alone lacks, such as a file or a mock.
        return isinstance(seen.answer, Raised) == (call.text in errors.calls)
    if call.origin == "guess" and isinstance(seen.answer, Raised):
        # Only a project's answers carry a message, and there every `raise` is behaviour to pin.
        return not seen.is_accident and (bool(seen.answer.message) or (call.name, seen.answer.name) in errors.kinds)
    return not (call.origin == "remix" and seen.is_accident)


def commands_among(sightings: Sequence[Sighting]) -> tuple[str, ...]:
    """Returns the methods that never return a value."""
    returned = [(last_method(seen.call.text), seen.answer) for seen in sightings if not isinstance(seen.answer, Raised)]
    queries = {method for method, answer in returned if answer is not None}
    return tuple(sorted({method for method, _ in returned if method} - queries))


def _is_lost_in_tolerance(answer: object, rule: Rule) -> bool:
    return isinstance(answer, float) and answer != 0 and is_same(0.0, answer, rule.tolerance)


def _is_blank(answer: object) -> bool:
    return answer is None or (isinstance(answer, Thing) and not (answer.attributes or answer.fields))


def _blank_classes(answer: object) -> set[str]:
    if isinstance(answer, Thing):
        return {answer.kind} if _is_blank(answer) else set()
    parts = answer.values() if isinstance(answer, dict) else answer if isinstance(answer, list | tuple) else ()
    return set().union(*map(_blank_classes, parts))


def _objection(seen: Sighting, rule: Rule) -> str:
    if isinstance(seen.answer, Stalled):
        return f"gives {seen.shown}. Narrow the strategy, or raise cpu_seconds"
    if not seen.repeats:
        return "gives another answer each time: it is random, or keeps state. Say which answers are right with `accept`"
    if seen.answer is Mark.CHANGED:
        return "changes its arguments. Mend it, or drop `unchanged`"
    is_refused = rule.has_accept and not isinstance(seen.answer, Raised) and seen.answer is not Mark.ACCEPTED
    if is_refused or (rule.has_view and seen.answer is Mark.UNREADABLE):
        return f"gives {seen.shown}, which `accept` or `view` refuses. Mend one of them"
    return ""


def require_sound(where: str, rule: Rule, drawn: Sequence[Sighting], classes: Collection[str]) -> None:
    """Raises ExerciseError if one entry of the file `where` cannot tell right code from wrong. `classes` are owed."""
    name = drawn[0].call.name
    for seen in drawn:
        if objection := _objection(seen, rule):
            raise ExerciseError(f"{where}: on {one_line(seen.call.text)}, the reference {objection}.")
    raising = [seen for seen in drawn if isinstance(seen.answer, Raised)]
    if len(raising) >= _NEARLY_ALL * len(drawn):
        example = f"{one_line(raising[0].call.text)} raises {raising[0].shown}"
        raise ExerciseError(
            f"{where}: the reference raises on {len(raising)} of {len(drawn)} inputs for {name}: {example}. "
            "Make the strategy give arguments that it accepts."
        )
    if not raising and all(_is_blank(seen.answer) or not has_answer(seen.answer) for seen in drawn):
        raise ExerciseError(
            f"{where}: {name} gives nothing that can be compared. Use `in_place` if it changes its arguments, "
            "`view` to turn its answer into plain values, or `reads` for a class."
        )
    if rule.in_place and (blank := _blank_classes([seen.answer for seen in drawn]).intersection(classes)):
        raise ExerciseError(
            f"{where}: {name} changes a {min(blank)} in place, but the tests read none of its attributes, so nothing "
            "can be compared. Name those that count, as in calls(..., in_place=True, reads=('value',))."
        )
    if 2 * sum(_is_lost_in_tolerance(seen.answer, rule) for seen in drawn) > len(drawn):
        raise ExerciseError(
            f"{where}: most answers of {name} are too close to 0 to be told apart. "
            "Scale them up with `view`, or lower `tolerance`."
        )


class Evidence(NamedTuple):
    """The tests' calls, by their text, as the solution answered them outside the tests."""

    wrong: Collection[str]
    tried: Collection[str]


def call_that_went_wrong(calls: Sequence[TestCall], evidence: Evidence) -> str:
    """Picks the call to blame for a failed test. If no answer differs, the test checks more, such as a message."""
    texts = [each.call.text for each in calls]
    wrong = [text for text in texts if text in evidence.wrong]
    if not wrong and len(texts) >= MOST_STEPS:
        return ""  # The test went on after the recording ended.
    untried = [text for text in texts if text not in evidence.tried]
    blamed = next(iter([*wrong, *untried, *reversed(texts)]), "")
    return "" if any(each.call.text == blamed and each.has_gap for each in calls) else blamed


def suspects(tests: Mapping[str, Sequence[TestCall]], failed: Collection[str], names: Collection[str]) -> set[str]:
    """Returns the names that a solution is told about: those that its failed tests call, or else all of `names`."""
    return {each.call.name for test in failed for each in tests.get(test, ())} or set(names)


def loosely_tested(tests: Mapping[str, Sequence[TestCall]], failed: Collection[str], evidence: Evidence) -> set[str]:
    """Returns the names for which a test passes although an answer differs, so that several answers are right."""
    passed = [each.call for test, calls in tests.items() if test not in failed for each in calls]
    return {call.name for call in passed if call.text in evidence.wrong}


def is_blatant(expected: object, got: object) -> bool:
    """Returns whether a difference would matter even where several answers are right."""
    if isinstance(got, Raised | Stalled):
        return not isinstance(expected, Raised)
    return isinstance(expected, bool) and expected != bool(got)
