"""The student that a file or folder belongs to."""

from typing import NamedTuple

from ...solution.files.handed_in import Part


class Identity(NamedTuple):
    part: Part
    student: str
    id: str = ""  # This is the platform's id for the student.
    late: bool = False
    aliases: tuple[str, ...] = ()  # Each is a full name or an email address.
    is_receipt: bool = False  # A receipt is a file that the platform wrote.
