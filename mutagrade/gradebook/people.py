"""Finds one person among many by id or by name, however each file spells those."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .sheet import plain

_WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,. ']\d{3})+)(?:[.,]00?)?")


class Person(NamedTuple):
    label: str
    names: tuple[str, ...]  # a name may turn out to be a username or an address
    id: str = ""
    platform: str = ""


def id_key(text: str) -> str:
    """Without what Brightspace or a spreadsheet adds to an id, or takes from it."""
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
    """Gives positions."""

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
