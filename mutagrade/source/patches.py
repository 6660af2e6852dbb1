"""Unified diffs: applies a mutant's patch as `patch -p1` would, and reads from git which lines have changed."""

import ast
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from .. import timeouts
from ..errors import UsageError
from .code import Source, Unit, unit_source
from .syntax import split_lines

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile


class PatchError(Exception):
    """The patch cannot be applied. The message completes "it does not apply: ..."."""


def _find(lines: list[str], wanted: list[str], near: int, earliest: int) -> int | None:
    """Returns the start of the match for `wanted` that is closest to `near`, ignoring trailing white space."""
    have, want = [line.rstrip() for line in lines], [line.rstrip() for line in wanted]
    starts = [at for at in range(earliest, len(have) - len(want) + 1) if have[at : at + len(want)] == want]
    return min(starts, key=lambda start: abs(start - near), default=None)


def _apply_hunks(hunks: "PatchedFile", text: str, path: str) -> str:
    lines = split_lines(text)
    offset = 0  # The lines now lie this far from where the patch expects them.
    earliest = 0  # Hunks come in order and never overlap.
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
    """Returns the patched units. `references` maps unit paths to text, and any other path stands for `default`."""
    from unidiff.errors import UnidiffParseError  # It is loaded only if there are patches.
    from unidiff.patch import PatchSet

    try:
        files = [file for file in PatchSet(patch) if len(file)]
    except (UnidiffParseError, ValueError) as error:  # A line number with too many digits raises ValueError.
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


def _git(root: Path, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    try:
        command = ["git", "-c", "core.quotePath=true", *arguments]
        return subprocess.run(command, cwd=root, capture_output=True, check=False, timeout=timeouts.ASKING_GIT)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"--since needs git, which did not run: {error}") from error


def _fork_point(root: Path, revision: str) -> str:
    """Returns the merge base with HEAD, so that later commits on `revision` do not count as changes here."""
    found = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if found.returncode:
        cause = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ") or "git has no such revision"
        raise UsageError(f"--since {revision}: {cause}. Give a branch, tag or commit; in CI, fetch its history first.")
    commit = found.stdout.decode().strip()
    return _git(root, "merge-base", commit, "HEAD").stdout.decode().strip() or commit


def _changed_lines(root: Path, commit: str) -> dict[str, set[int]]:
    from unidiff.patch import PatchSet  # A cached check starts sooner without it.

    options = [
        "-U0",
        "-M",
        "--relative",
        "--text",
        "--ignore-cr-at-eol",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
    ]
    diff = _git(root, "diff", *options, "--src-prefix=a/", "--dst-prefix=b/", commit, "--", "*.py").stdout
    return {
        _unquoted(file.target_file).removeprefix("b/"): {
            line.target_line_no or 0 for hunk in file for line in hunk if line.is_added
        }
        for file in PatchSet(diff.decode(errors="surrogateescape"))
    }


def _unquoted(name: str) -> str:
    """Undoes the C-style quoting that git gives to a name with unusual characters."""
    return os.fsdecode(ast.literal_eval(f"b{name}")) if name.startswith('"') else name


def only_changed(root: Path, units: Sequence[Unit], revision: str) -> tuple[Unit, ...]:
    """Restricts mutants to new or changed lines, committed or not. All the lines of an untracked file are new."""
    changed = _changed_lines(root, _fork_point(root, revision))
    tracked = set(os.fsdecode(_git(root, "ls-files", "-z").stdout).split("\0"))

    def narrowed(unit: Unit) -> Unit:
        if unit.reference_path not in tracked:
            return unit
        on_disk = changed.get(unit.reference_path, ())
        lines = range(1, unit.reference.count("\n") + 1) if unit.own_lines is None else unit.own_lines
        return structs.replace(unit, own_lines=frozenset(each for each in lines if unit.line_on_disk(each) in on_disk))

    return tuple(map(narrowed, units))
