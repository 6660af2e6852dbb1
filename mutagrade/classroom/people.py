"""Finds one person among many by id or by name, however each file spells those."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .sheet import plain

_WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,. ']\d{3})+)(?:[.,]00?)?")


class Person(NamedTuple):
    label: str
    names: tuple[str, ...]  # A name may turn out to be a username or an email address.
    id: str = ""
    platform: str = ""


def id_key(text: str) -> str:
    """Normalises an id, ignoring what Brightspace or a spreadsheet adds to it or takes from it."""
    text = plain(text).lstrip("#'")
    number = _WHOLE_NUMBER.fullmatch(text)
    return re.sub(r"\D", "", number[1]).lstrip("0") or "0" if number else text


def name_words(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.findall(r"[^\W_]+", "".join(each for each in letters if not unicodedata.combining(each)))


def name_keys(name: str) -> set[str]:
    """`Sample, José`, `jose sample` and Canvas's `samplejose` have a key in common."""
    words = name_words(name)
    return {"".join(words[turn:] + words[:turn]) for turn in range(len(words))}


class Directory:
    """An index from ids and names to the positions of the people who have them."""

    def __init__(self, ids: Sequence[Iterable[str]], names: Sequence[Iterable[str]]) -> None:
        self._ids: dict[str, set[int]] = {}
        self._names: dict[str, set[int]] = {}
        for position, (own_ids, own_names) in enumerate(zip(ids, names, strict=True)):
            for key in filter(None, map(id_key, own_ids)):
                self._ids.setdefault(key, set()).add(position)
            for key in (key for name in own_names for key in name_keys(name)):
                self._names.setdefault(key, set()).add(position)

    def by_id(self, *ids: str) -> set[int]:
        return {position for each in ids for position in self._ids.get(id_key(each), ())}

    def by_name(self, *names: str) -> set[int]:
        return {position for name in names for key in name_keys(name) for position in self._names.get(key, ())}


class Entry(NamedTuple):
    """The student that a row of the gradebook is about."""

    label: str
    name: str
    own_id: str  # This is Canvas's or Moodle's own id.
    other_ids: tuple[str, ...]  # These are student numbers, usernames and email addresses.
    groups: tuple[str, ...] = ()  # These cells may name the student's group.
    anonymous_name: str = ""  # This is Moodle's word for a participant.


class Matcher:
    """Finds students' positions among `entries`. `platform` is the one, if any, that their `own_id` comes from."""

    def __init__(self, entries: Sequence[Entry], platform: str | None) -> None:
        self._entries, self._platform = entries, platform
        self._own = Directory([[each.own_id] for each in entries], [[each.name] for each in entries])
        self._other = Directory([each.other_ids for each in entries], [each.groups for each in entries])
        self._joined = {key + each.own_id: row for row, each in enumerate(entries) for key in name_keys(each.name)}

    def named(self, *names: str, also_id: str = "") -> set[int]:
        """Returns the rows that match, trying each name as an id too."""
        by_name = self._own.by_name(*names)
        by_id = self._other.by_id(also_id, *names) | self._own.by_id(*names)
        return (by_id & by_name) or (by_id | by_name)

    def _in_moodle(self, student: Person) -> list[int]:
        """A team's id could pass for some participant's, so the name must agree."""
        name, by_id = student.names[0], self._own.by_id(student.id)
        for row in by_id if len(by_id) == 1 else ():
            entry = self._entries[row]
            if not name_keys(name).isdisjoint(name_keys(entry.name) | name_keys(entry.anonymous_name)):
                return [row]
            is_alike = not entry.name or not set(name_words(name)).isdisjoint(name_words(entry.name))
            if is_alike and not (self._other.by_name(name) or self._own.by_name(name)):
                return [row]
        return sorted(self._other.by_name(name))

    def _in_canvas(self, student: Person) -> list[int]:
        """A group's file has the group's name and one member's id. A quiz's joins the name, which may end in digits."""
        joined = self._joined.get("".join(name_words(student.names[0])) + student.id)
        found = self._own.by_id(student.id)
        if len(found) > 1 or (not found and joined is None):
            return []
        row, members = found.pop() if joined is None else joined, self._other.by_name(student.names[0])
        if row not in members:
            return [row]
        return [each for each in sorted(members) if self._entries[each].groups == self._entries[row].groups]

    def _in_brightspace(self, student: Person) -> set[int]:
        """The id in a file's name is seldom the one in the gradebook, so it only settles what the name leaves open."""
        by_name, by_id = self._own.by_name(*student.names), self._other.by_id(student.id)
        return (by_name & by_id) or by_name or {row for row in by_id if not self._entries[row].name}

    def rows_of(self, student: Person) -> list[int]:
        """Returns the student's row, or the rows of a team, or nothing if the match is not certain."""
        if student.platform == self._platform:
            return self._in_moodle(student) if self._platform == "moodle" else self._in_canvas(student)
        if student.platform == "brightspace":
            found = self._in_brightspace(student)
        else:
            is_foreign_id = student.platform in ("canvas", "moodle")
            found = self.named(*student.names, also_id="" if is_foreign_id else student.id)
        return list(found) if len(found) == 1 else []
