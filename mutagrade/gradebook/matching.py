"""Finds a student's row in a gradebook. Where two signs disagree, there is no one row."""

from collections.abc import Sequence
from typing import NamedTuple

from .people import Directory, Person, name_keys, name_words


class Entry(NamedTuple):
    """Whom a row is about."""

    label: str
    name: str
    own_id: str  # Canvas's or Moodle's
    other_ids: tuple[str, ...]  # student numbers, usernames and addresses
    groups: tuple[str, ...] = ()  # the cells that may name a Moodle team
    anonymous_name: str = ""  # Moodle's word for a participant


class Matcher:
    """Gives positions among `entries`. `platform` is the one whose downloads have their own ids, if any."""

    def __init__(self, entries: Sequence[Entry], platform: str | None) -> None:
        self._entries, self._platform = entries, platform
        self._own = Directory([[each.own_id] for each in entries], [[each.name] for each in entries])
        self._other = Directory([each.other_ids for each in entries], [each.groups for each in entries])

    def named(self, *names: str, also_id: str = "") -> set[int]:
        """A name may turn out to be an id."""
        by_name = self._own.by_name(*names)
        by_id = self._other.by_id(also_id, *names) | self._own.by_id(*names)
        return (by_id & by_name) or (by_id | by_name)

    def _in_moodle(self, student: Person) -> set[int]:
        """A team's id could pass for some participant's, so the name must agree."""
        name = student.names[0]

        def agrees(entry: Entry) -> bool:
            is_anonymous = not entry.name or not name_keys(name).isdisjoint(name_keys(entry.anonymous_name))
            return is_anonymous or not set(name_words(name)).isdisjoint(name_words(entry.name))

        return {row for row in self._own.by_id(student.id) if agrees(self._entries[row])}

    def _in_brightspace(self, student: Person) -> set[int]:
        """The id in a file's name is seldom the one in the gradebook, so it only settles what the name leaves open."""
        by_name, by_id = self._own.by_name(*student.names), self._other.by_id(student.id)
        return (by_name & by_id) or by_name or {row for row in by_id if not self._entries[row].name}

    def rows_of(self, student: Person) -> list[int]:
        """One, or a team's, or none if that is not certain."""
        if student.platform == self._platform == "moodle":
            if members := self._other.by_name(student.names[0]):
                return sorted(members)
            found = self._in_moodle(student)
        elif student.platform == self._platform:
            found = self._own.by_id(student.id)
        elif student.platform == "brightspace":
            found = self._in_brightspace(student)
        else:
            is_foreign_id = student.platform in ("canvas", "moodle")
            found = self.named(*student.names, also_id="" if is_foreign_id else student.id)
        return list(found) if len(found) == 1 else []
