"""The lines of a project that differ from a git revision."""

import subprocess
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import structs

from .. import timeouts
from ..errors import UsageError
from .code import Unit
from .syntax import decode, read_text, split_lines


def _git(root: Path, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    try:
        command = ["git", "--literal-pathspecs", *arguments]
        return subprocess.run(command, cwd=root, capture_output=True, check=False, timeout=timeouts.ASKING_GIT)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"--since needs git, which did not run: {error}") from error


def _fork_point(root: Path, revision: str) -> str:
    """So that what others have added to a branch since does not count as a change here."""
    found = _git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if found.returncode:
        cause = found.stderr.decode(errors="replace").strip().removeprefix("fatal: ") or "git has no such revision"
        raise UsageError(f"--since {revision}: {cause}. Give a branch, tag or commit; in CI, fetch its history first.")
    commit = found.stdout.decode().strip()
    return _git(root, "merge-base", commit, "HEAD").stdout.decode().strip() or commit


def _earlier_paths(root: Path, commit: str) -> dict[str, str]:
    """Of the files that were renamed."""
    listed = _git(root, "diff", "--relative", "--name-status", "--diff-filter=R", "--find-renames", "-z", commit)
    words = listed.stdout.decode(errors="surrogateescape").split("\0")
    return dict(zip(words[2::3], words[1::3], strict=False))


def _new_lines(before: Sequence[str], after: Sequence[str]) -> set[int]:
    kept = SequenceMatcher(None, before, after, autojunk=False).get_matching_blocks()
    return set(range(1, len(after) + 1)).difference(*(range(at + 1, at + 1 + size) for _, at, size in kept))


def only_changed(root: Path, units: Sequence[Unit], revision: str) -> tuple[Unit, ...]:
    """With mutants only on the lines that are new or changed, committed or not."""
    commit = _fork_point(root, revision)
    earlier = _earlier_paths(root, commit)

    def narrowed(unit: Unit) -> Unit:
        stored = _git(root, "show", f"{commit}:./{earlier.get(unit.reference_path, unit.reference_path)}")
        before, after = decode(stored.stdout), read_text(root / unit.reference_path)
        on_disk = set() if before == after else _new_lines(split_lines(before), split_lines(after))
        lines = range(1, unit.reference.count("\n") + 1) if unit.own_lines is None else unit.own_lines
        return structs.replace(unit, own_lines=frozenset(each for each in lines if unit.line_on_disk(each) in on_disk))

    return tuple(map(narrowed, units))
