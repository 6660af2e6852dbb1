"""Whose a file or folder is."""

from typing import NamedTuple

from ...solution.files.handed_in import Part


class Identity(NamedTuple):
    part: Part
    student: str
    id: str = ""  # the platform's
    late: bool = False
    aliases: tuple[str, ...] = ()  # a full name or an address
    is_receipt: bool = False  # the platform wrote it
