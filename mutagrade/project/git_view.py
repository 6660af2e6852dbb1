"""A copy's own repository, in which git sees the same files and history, and changes nothing of the user's."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..process.disk import copy_file

# These are large, or tie a repository to other work trees.
_LEFT_OUT = ("objects", "lfs", "modules", "worktrees", "annex", "commondir", "gitdir")
_OTHER_WORK_TREE = re.compile(rb"^\s*(worktree\s*=.*|bare\s*=\s*true\s*)$", re.MULTILINE | re.IGNORECASE)


def _followed(pointer: Path) -> Path:
    """The folder that a file such as `commondir` names."""
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()).resolve()


def copy_repository(dot_git: Path, target: Path) -> None:
    """`dot_git` is a folder, or the file that a linked work tree or a submodule has. The objects are borrowed."""
    own = dot_git if dot_git.is_dir() else _followed(dot_git)
    if not own.is_dir():
        copy_file(dot_git, target)
        return
    common = _followed(own / "commondir") if (own / "commondir").is_file() else own
    target.mkdir()
    for entry in (entry for folder in dict.fromkeys((common, own)) for entry in folder.iterdir()):
        if entry.name in _LEFT_OUT or entry.suffix == ".lock":
            continue
        if entry.is_dir():
            shutil.copytree(
                entry, target / entry.name, copy_function=copy_file, ignore_dangling_symlinks=True, dirs_exist_ok=True
            )
        elif entry.is_file():
            copy_file(entry, target / entry.name)
    (target / "objects/info").mkdir(parents=True)
    (target / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    for config in (target / "config", target / "config.worktree"):
        if config.is_file():
            config.write_bytes(_OTHER_WORK_TREE.sub(b"", config.read_bytes()))


def ignore(work_tree: Path, links: Iterable[Path]) -> None:
    """A pattern for a folder, such as `.venv/`, does not match the link that stands for it."""
    patterns = [re.sub(r"[][*?\\ ]", r"\\\g<0>", link.relative_to(work_tree).as_posix()) for link in links]
    if patterns and (work_tree / ".git").is_dir():
        (work_tree / ".git/info").mkdir(exist_ok=True)
        with (work_tree / ".git/info/exclude").open("ab") as file:
            file.writelines(b"\n/" + os.fsencode(pattern) + b"\n" for pattern in patterns)
