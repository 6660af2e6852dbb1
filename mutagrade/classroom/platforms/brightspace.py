"""Reads Brightspace's folder and file names, which begin `<user id>-<folder id> - <Name> - Oct 10, 2025 1022 AM`."""

import re
from collections.abc import Sequence

from ...solution.files.handed_in import Item, Part
from .identity import Identity

_NAME = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<name>.+?) ?- (?P<month>[^\W\d]+)\.? (?P<day>\d\d?), (?P<year>\d{4})"
    r" (?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)(?:\s?(?P<half>[AP]M))?(?: - (?P<file>.+))?",
    re.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def claims(item: Item) -> bool:
    return bool(_NAME.fullmatch(item.name))


def _time(match: re.Match[str]) -> int:
    month, half, hour = match["month"][:3].lower(), (match["half"] or "").upper(), int(match["hour"])
    if half:
        hour = hour % 12 + (12 if half == "PM" else 0)
    number = _MONTHS.index(month) if month in _MONTHS else 0
    return int(f"{match['year']}{number:02}{int(match['day']):02}{hour:02}{match['minute']}")


def identify(items: Sequence[Item]) -> list[Identity]:
    matches = [(item, match) for item in items if (match := _NAME.fullmatch(item.name))]
    return [
        Identity(Part(item, each["file"] or ".", _time(each)), each["name"].strip(), each["id"])
        for item, each in matches
    ]
