"""Runs each candidate as a user of its own, where the judge is root on a machine that exists only to grade.

File modes then do what Landlock does elsewhere. They are changed for good, and only inside the guarded folders.
A child may read what was opened up for its own clearance or a lower one. Each clearance above 0 is a group.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

# Systems give these ids to no account, and even a container with one user namespace has them.
_FIRST_ID, _IDS = 20_000, 40_000
_FIRST_GROUP = 19_000
_HARNESS = Path(__file__).resolve()


def _everything_in(path: Path) -> Iterator[Path]:
    yield path
    for folder, folders, files in os.walk(path):
        yield from (entry for name in (*folders, *files) if not (entry := Path(folder, name)).is_symlink())


def _add_mode(path: Path, bits: int) -> None:
    path.chmod(stat.S_IMODE(path.stat().st_mode) | bits)


def close_off(path: Path) -> None:
    """Lets only their owner read or change the files in `path`."""
    for each in _everything_in(path):
        each.chmod(0o755 if each.is_dir() else stat.S_IMODE(each.stat().st_mode) & 0o700)


def _open_file(file: Path, clearance: int) -> None:
    status = file.stat()
    if not clearance:
        _add_mode(file, 0o044)
    elif not (status.st_mode & stat.S_IRGRP and _FIRST_GROUP < status.st_gid <= _FIRST_GROUP + clearance):
        os.chown(file, -1, _FIRST_GROUP + clearance)
        _add_mode(file, stat.S_IRGRP)


def open_up(readable: Iterable[str], guarded: Sequence[str], clearance: int) -> None:
    for path in map(Path, readable):
        for folder in filter(path.is_relative_to, guarded):
            for parent in (each for each in path.parents if each.is_relative_to(folder)):
                _add_mode(parent, 0o055)
            for each in _everything_in(path):
                if each.is_dir():
                    _add_mode(each, 0o055)
                else:
                    _open_file(each, clearance)


def _own_id() -> int:
    """Derives a user id from the process id, so that nothing which an earlier candidate left running shares it."""
    return _FIRST_ID + os.getpid() % _IDS


def _switch_user(clearance: int) -> None:
    user = _own_id()
    os.setgroups(range(_FIRST_GROUP + 1, _FIRST_GROUP + clearance + 1))
    os.setgid(user)
    os.setuid(user)


def become_own_user(scratch: Path, clearance: int) -> None:
    user = _own_id()
    for parent in scratch.parents[:3]:  # These are the folders of the job, its server and the run.
        parent.chmod(0o711)
    for each in _everything_in(scratch):
        os.chown(each, user, user)
    _switch_user(clearance)
    os.environ.update(USER="candidate", LOGNAME="candidate")  # The id has no account, so getpass needs these.


def try_own_user(needed: Iterable[Path]) -> None:
    """Switches user, so call it in a fork. Raises unless that user can read Python, the harness and `needed`."""
    _switch_user(1)
    for file in (os.__file__, _HARNESS, sys.executable):
        Path(file).open("rb").close()
    for folder in needed:
        next(folder.iterdir(), None)
