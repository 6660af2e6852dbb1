"""Which calls can be held against a solution, given what the reference does on them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..calls.answers import Mark, Thing
from ..calls.model import Call, Rule
from ..calls.scripts import last_method
from ..errors import ExerciseError
from ..probe import Raised, Stalled
from ..text import one_line
from .comparison import is_same

_NEARLY_ALL = 0.95


class Sighting(NamedTuple):
    """The reference on one call."""

    call: Call
    answer: object
    shown: str = ""
    repeats: bool = True  # in another process, with another seed and after other calls
    is_early: bool = False  # a statement before the last one ended the call
    is_accident: bool = False  # it raised, but not by a `raise` statement


class KnownErrors(NamedTuple):
    """The exceptions that the tests meet."""

    calls: Collection[str] = ()  # the text of each call that raises
    kinds: Collection[tuple[str, str]] = ()  # a function or class, and an exception that it raises


def counts(call: Call, vouched: Collection[str]) -> bool:
    """Whether it can change a grade. `vouched` are the names that inputs.py has."""
    return call.name in vouched and call.origin != "guess"


def has_answer(answer: object) -> bool:
    if isinstance(answer, Raised):
        return not answer.is_a("RecursionError")  # that is a limit of the reference, and no part of the task
    return not isinstance(answer, Stalled) and answer not in (Mark.SKIPPED, Mark.OVERSIZED, Mark.UNREADABLE)


def is_usable(seen: Sighting, errors: KnownErrors) -> bool:
    call = seen.call
    if seen.is_early or not has_answer(seen.answer) or not seen.repeats:
        return False
    if call.origin == "test":
        # If not, the test had prepared something that the call alone lacks, such as a file or a mock.
        return isinstance(seen.answer, Raised) == (call.text in errors.calls)
    if call.origin == "guess" and isinstance(seen.answer, Raised):
        # Only a project's answers carry a message, and there every `raise` is behaviour to pin.
        return not seen.is_accident and (bool(seen.answer.message) or (call.name, seen.answer.name) in errors.kinds)
    return not (call.origin == "remix" and seen.is_accident)


def commands_among(sightings: Sequence[Sighting]) -> tuple[str, ...]:
    """The methods that return nothing whenever they return."""
    returned = [(last_method(seen.call.text), seen.answer) for seen in sightings if not isinstance(seen.answer, Raised)]
    queries = {method for method, answer in returned if answer is not None}
    return tuple(sorted({method for method, _ in returned if method} - queries))


def _is_lost_in_tolerance(answer: object, rule: Rule) -> bool:
    return isinstance(answer, float) and answer != 0 and is_same(0.0, answer, rule.tolerance)


def _is_blank(answer: object) -> bool:
    return answer is None or (isinstance(answer, Thing) and not (answer.attributes or answer.fields))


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


def require_sound(where: str, rule: Rule, drawn: Sequence[Sighting]) -> None:
    """Raises ExerciseError if one entry of the file `where` cannot tell right code from wrong."""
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
    if 2 * sum(_is_lost_in_tolerance(seen.answer, rule) for seen in drawn) > len(drawn):
        raise ExerciseError(
            f"{where}: most answers of {name} are too close to 0 to be told apart. "
            "Scale them up with `view`, or lower `tolerance`."
        )
