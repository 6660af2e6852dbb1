"""The survivors that a project has chosen to live with, in `mutagrade-accepted.toml`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import tomli_w
from msgspec import Struct, structs

from ..errors import UsageError
from ..files import write_atomically
from ..project.settings import convert, read_toml
from ..source.code import Mutant
from ..source.patches import changed_code
from ..source.syntax import read_text
from .results import Accepted

FILE = "mutagrade-accepted.toml"
_HEADING = "# `mutagrade mutate` does not score these mutants. `mutagrade accept` adds to them.\n"
_STRING_OR_SPACE = re.compile(r'("(?:\\.|[^"\\])*")|\s')
_ENTRY_START = re.compile(r"(?m)^(?=\[\[accepted\]\])")


class _File(Struct, forbid_unknown_fields=True):
    accepted: list[Accepted] = []


def _key(entry: Accepted) -> tuple[object, ...]:
    """A formatter may change the quotes, and the spaces outside strings."""
    before, after = (_STRING_OR_SPACE.sub(r"\1", text.replace("'", '"')) for text in (entry.before, entry.after))
    return entry.function, before, after, entry.occurrence


def entries_for(mutants: Iterable[Mutant]) -> Iterator[Accepted]:
    """Takes all the mutants of one file in order, since the same change may occur twice in a function."""
    seen: Counter[object] = Counter()
    for mutant in mutants:
        edit = mutant.edits[0]
        entry = Accepted(edit.unit.reference_path, edit.function, *changed_code(edit), reason="")
        seen[_key(entry)] += 1
        yield structs.replace(entry, occurrence=seen[_key(entry)])


class AcceptedFile:
    def __init__(self, root: Path) -> None:
        self.path = root / FILE
        self.entries = convert(read_toml(self.path), _File, self.path).accepted if self.path.exists() else []
        self._gone_files = {name for name in {each.file for each in self.entries} if not (root / name).exists()}
        self._by_key = {(self._home_of(each), _key(each)): each for each in self.entries}
        self._matched: set[Accepted] = set()
        self._seen_files: set[str] = set()

    def _home_of(self, entry: Accepted) -> str:
        """An entry whose file is gone holds in any file, as its function may have moved there."""
        return "" if entry.file in self._gone_files else entry.file

    def _like(self, own: Accepted) -> Accepted | None:
        return self._by_key.get((own.file, _key(own))) or self._by_key.get(("", _key(own)))

    def has(self, entry: Accepted) -> bool:
        return self._like(entry) is not None

    def among(self, mutants: Sequence[Mutant], file: str) -> dict[str, Accepted]:
        """Takes all the mutants of the file, and returns the entry of each accepted one by its id."""
        self._seen_files.add(file)
        found = {}
        for mutant, own in zip(mutants, entries_for(mutants), strict=True) if self.entries else ():
            if entry := self._like(own):
                found[mutant.id] = entry
        self._matched.update(found.values())
        return found

    def unmatched(self, *, has_seen_all: bool) -> list[Accepted]:
        """Returns the entries whose mutant no longer exists, as far as the files that `among` has seen can show."""
        files = self._seen_files | (self._gone_files if has_seen_all else set())
        return [each for each in self._by_key.values() if each.file in files and each not in self._matched]

    def _without(self, text: str, removed: Collection[Accepted]) -> str:
        heading, *blocks = _ENTRY_START.split(text)
        if len(blocks) != len(self.entries):
            raise UsageError(f"{self.path} cannot be edited. Start each entry with a line that says [[accepted]].")
        return heading + "".join(block for block, each in zip(blocks, self.entries, strict=True) if each not in removed)

    def update(self, added: Sequence[Accepted], removed: Collection[Accepted] = ()) -> None:
        """The other entries and the comments stay as they are."""
        old = read_text(self.path) if self.path.exists() else _HEADING
        text = self._without(old, set(removed)).rstrip("\n") + "\n"
        text += "".join(f"\n[[accepted]]\n{tomli_w.dumps(msgspec.to_builtins(each))}" for each in added)
        if added or removed:
            has_crlf = self.path.exists() and b"\r\n" in self.path.read_bytes()
            write_atomically(self.path.resolve(), text.replace("\n", "\r\n") if has_crlf else text)
