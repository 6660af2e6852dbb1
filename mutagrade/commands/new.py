"""`new`: a copy of the template exercise."""

import re
from pathlib import Path

from ..bundled import TEMPLATE
from ..errors import UsageError
from ..files import files_under, write_new

_IGNORED = "__pycache__/\n.mutmut/\n.hypothesis/\n.pytest_cache/\n"


def new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(path.name != ".git" for path in folder.iterdir())):
        raise UsageError(f"{folder} exists and is not an empty folder. Nothing is overwritten; choose another.")
    name = re.sub(r"[^\w.-]+", "-", folder.resolve().name).lstrip(".-") or "exercise"
    for file in files_under(TEMPLATE):
        text = file.read_text(encoding="utf-8").replace('id = "template"', f'id = "{name}"')
        write_new(folder / file.relative_to(TEMPLATE), text)
    write_new(folder / ".gitignore", _IGNORED)
