"""Applying a mutant's unified diff to the reference, as `patch -p1` would, offsets tolerated."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..source.code import Source, unit_source
from ..source.syntax import split_lines

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile


class PatchError(Exception):
    """The patch cannot be applied. The message completes "it does not apply: ..."."""


def _find(lines: list[str], wanted: list[str], near: int, earliest: int) -> int | None:
    """The start of `wanted` that is closest to `near`. Trailing white space does not count."""
    have, want = [line.rstrip() for line in lines], [line.rstrip() for line in wanted]
    starts = [at for at in range(earliest, len(have) - len(want) + 1) if have[at : at + len(want)] == want]
    return min(starts, key=lambda start: abs(start - near), default=None)


def _apply_hunks(hunks: "PatchedFile", text: str, path: str) -> str:
    lines = split_lines(text)
    offset = 0  # how far the lines now lie from where the patch expects them
    earliest = 0  # hunks come in order and never overlap
    for number, hunk in enumerate(hunks, 1):
        old = [line.value for line in hunk.source_lines()]
        new = [line.value.rstrip("\n") + "\n" for line in hunk.target_lines()]
        # Lines count from 1, but a hunk that only inserts states the line before it.
        stated = hunk.source_start - 1 if old else hunk.source_start
        start = _find(lines, old, stated + offset, earliest)
        if start is None:
            raise PatchError(f"hunk {number} (line {hunk.source_start}) matches no lines of {path}")
        lines[start : start + len(old)] = new
        offset = start - stated + len(new) - len(old)
        earliest = start + len(new)
    return "".join(lines)


def apply_patch(patch: str, references: Mapping[str, str], default: str) -> tuple[Source, ...]:
    """The changed units. `references` maps unit paths to text; a file named otherwise means `default`."""
    from unidiff.errors import UnidiffParseError  # loaded only where there are patches
    from unidiff.patch import PatchSet

    try:
        files = [file for file in PatchSet(patch) if len(file)]
    except (UnidiffParseError, ValueError) as error:  # ValueError: a line number with too many digits
        raise PatchError(f"it is not a unified diff ({str(error).strip()})") from error
    changed: dict[str, str] = {}
    for file in files:
        path = file.path if file.path in references else default
        if path not in references:
            raise PatchError(f"it changes {path}, which is not a unit of this exercise")
        changed[path] = _apply_hunks(file, changed.get(path, references[path]), path)
    if not changed:
        raise PatchError("it has no hunks")
    return tuple(unit_source(path, text) for path, text in changed.items())
