"""Works out whose each file of a download is, from the way that each platform names its files."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from ...solution.files.handed_in import Item, Part
from ...solution.files.names import is_paperwork, student_in
from . import blackboard, brightspace, canvas, gradescope, moodle
from .identity import Identity

Platform = Literal["canvas", "moodle", "blackboard", "brightspace", "gradescope", "plain"]


class _Naming(Protocol):
    """A platform's module, where the names of the files tell whose they are."""

    def claims(self, item: Item, /) -> bool: ...

    def identify(self, items: Sequence[Item], /) -> list[Identity]: ...


# The more distinctive names come first, as most of them would pass for Canvas's too.
_BY_NAME: dict[Platform, _Naming] = {
    "blackboard": blackboard,
    "brightspace": brightspace,
    "moodle": moodle,
    "canvas": canvas,
}


def _is_claimed(item: Item) -> bool:
    return any(each.claims(item) for each in _BY_NAME.values())


def is_from_platform(item: Item) -> bool:
    return item.name == gradescope.METADATA or _is_claimed(item)


def is_unowned_file(item: Item) -> bool:
    """Returns whether the item is a README, an index or a data file that belongs to no student."""
    return not item.is_folder and is_paperwork(item.name) and not _is_claimed(item)


def _plainly(items: Sequence[Item]) -> list[Identity]:
    return [Identity(Part(item, item.name), student_in(item.name, item.is_folder)) for item in items]


def identify(
    items: Sequence[Item], chosen: Platform | None, holds_solution: Callable[[Item], bool]
) -> dict[Platform, list[Identity]]:
    """Identifies items by platform. Any that none claims are plain, and `chosen` rules out the other platforms."""
    metadata = next((item for item in items if item.name == gradescope.METADATA), None)
    claims = {name: each.claims for name, each in _BY_NAME.items() if chosen in (None, name)}
    if chosen == "gradescope" or (metadata and chosen is None):
        claims["gradescope"] = gradescope.claims
    claimed: dict[Platform, list[Item]] = {}
    for item in items:
        platform: Platform = next((name for name, each in claims.items() if each(item)), "plain")
        if not is_unowned_file(item):
            claimed.setdefault(platform, []).append(item)
    if chosen is None and canvas.are_lookalikes(claimed.get("canvas", []), holds_solution):
        lookalikes = claimed.pop("canvas")
        claimed.setdefault("plain", []).extend(item for item in lookalikes if not is_paperwork(item.name))
    if "canvas" in claimed and "plain" in claimed:
        claimed["canvas"] += filter(canvas.may_claim, claimed["plain"])
        claimed["plain"] = [item for item in claimed["plain"] if not canvas.may_claim(item)]
    readers = {name: each.identify for name, each in _BY_NAME.items()}
    readers |= {"plain": _plainly, "gradescope": lambda own: gradescope.identify(own, metadata)}
    return {platform: readers[platform](own) for platform, own in claimed.items()}
