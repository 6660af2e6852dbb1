"""What a module asks of a unit that it takes over, and whether a learner has begun on that."""

from enum import Enum, auto

from ..source.code import Unit
from ..source.syntax import try_parse
from .signatures import Departure, departures, differences
from .stubs import is_untouched


class Progress(Enum):
    UNTOUCHED = auto()
    BEGUN = auto()
    UNCLEAR = auto()  # the upgrade changes only behaviour, or the file does not parse


def changes(unit: Unit) -> dict[str, Departure]:
    """The contract's names that the previous owner's version lacks, or defines otherwise."""
    return departures(unit, unit.predecessor.reference) if unit.predecessor else {}


def names_to_come(unit: Unit) -> list[str]:
    """Those of the contract that only a later owner's version has."""
    unmet = differences(unit.contract, unit.reference) if unit.is_superseded else {}
    return [name for name, departure in unmet.items() if departure.is_missing]


def _upgrade_progress(unit: Unit, text: str) -> Progress:
    asked = changes(unit)
    if unit.predecessor is None or not asked or try_parse(text) is None:
        return Progress.UNCLEAR
    unmet, unlike_before = departures(unit, text), differences(unit.predecessor.reference, text)

    def is_as_before(name: str) -> bool:
        if name not in unmet:
            return False
        return unmet[name].is_missing or not (asked[name].is_missing or name in unlike_before)

    return Progress.UNTOUCHED if all(map(is_as_before, asked)) else Progress.BEGUN


def progress_in(unit: Unit, text: str | None) -> Progress:
    if text is None or is_untouched(text, unit):
        return Progress.UNTOUCHED
    return _upgrade_progress(unit, text) if unit.predecessor else Progress.BEGUN
