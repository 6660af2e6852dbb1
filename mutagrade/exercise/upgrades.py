"""What a module asks of a unit that it takes over, and whether a learner has begun on that."""

from .code import Unit
from .signatures import Departure, departures, differences
from .syntax import try_parse


def changes(unit: Unit) -> dict[str, Departure]:
    """The contract's names that the previous owner's version lacks, or defines otherwise."""
    return departures(unit, unit.predecessor.reference) if unit.predecessor else {}


def is_begun(unit: Unit, text: str) -> bool | None:
    """None where the text cannot tell: the upgrade changes only behaviour, or the file does not parse."""
    asked = changes(unit)
    if unit.predecessor is None or not asked or try_parse(text) is None:
        return None
    unmet, unlike_before = departures(unit, text), differences(unit.predecessor.reference, text)
    is_as_before = all(name in unmet and (unmet[name].is_missing or name not in unlike_before) for name in asked)
    return not is_as_before
