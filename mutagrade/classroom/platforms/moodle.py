"""Reads Moodle's names of folders and files, which begin `<Full Name>_<participant id>_assignsubmission_file`."""

import re
from collections.abc import Sequence

from ...solution.files.handed_in import Item, Part
from .identity import Identity

# The default group has no id.
_NAME = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)")


def claims(item: Item) -> bool:
    return bool(_NAME.fullmatch(item.name))


def identify(items: Sequence[Item]) -> list[Identity]:
    matches = [(item, match) for item in items if (match := _NAME.fullmatch(item.name))]
    return [
        Identity(Part(item, each["file"] or each["name"]), each["name"], each["id"] or "") for item, each in matches
    ]
