"""What the name of a file or folder says: whose it is, and which module it holds."""

import re
from typing import NamedTuple

_CANVAS = re.compile(r"(?P<name>.+?)_(?P<late>LATE_|late_)?(?P<id>\d+)_\d+_(?P<file>.+\.\w+)")
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)")
_PAPERWORK = re.compile(r"readme(\..*)?|index\.html?|.*\.(csv|tsv|xlsx?|ya?ml|json|log)", re.IGNORECASE)
_EXTENSION = re.compile(r"\.tar\.\w+$|\.\w+$", re.IGNORECASE)
_DOWNLOAD_NUMBER = re.compile(r" \(\d+\)$")
# These match the name backwards. A search for the same endings takes quadratic or exponential time.
_PYTHON_SUFFIXES_REVERSED = re.compile(r"(txt\.)?(yp\.)+", re.IGNORECASE)
_COPY_MARKS_REVERSED = re.compile(
    r"""(?:
        \)\d+\( [ _-]*             # graph (1)
      | (?:\d+[ ])? ypoc [ _-]*    # graph copy, graph - copy 2
      | \d+ [ -]                   # graph-1, graph 2
    )*""",
    re.VERBOSE,
)


def _without_python_suffixes(name: str) -> str | None:
    """`Graph.PY.txt` gives Graph; None for a file that is not Python."""
    suffixes = _PYTHON_SUFFIXES_REVERSED.match(name[::-1])
    return name[: -suffixes.end()] if suffixes else None


def plain_stem(name: str) -> str | None:
    """`Graph (1).PY.txt` gives graph; None for a file that is not Python."""
    stem = _without_python_suffixes(name.strip())
    if stem is None:
        return None
    stem = stem.lower()
    marks = _COPY_MARKS_REVERSED.match(stem[::-1])
    return stem[: len(stem) - marks.end()] if marks else stem


class Identity(NamedTuple):
    student: str
    own_name: str  # what the student called the file or folder
    platform_id: str = ""
    late: bool = False


def identify(name: str, is_folder: bool) -> Identity:
    """Whose file or folder this is, going by its name at the top of a class."""
    if match := _MOODLE.fullmatch(name):
        return Identity(match["name"], match["file"] or match["name"], match["id"])
    if not is_folder and (match := _CANVAS.fullmatch(name)):
        return Identity(match["name"], match["file"], match["id"], late=bool(match["late"]))
    stem = name if is_folder else _without_python_suffixes(name)
    if stem is None:
        stem = _EXTENSION.sub("", name)
    return Identity(_DOWNLOAD_NUMBER.sub("", stem) or name, name)


def is_from_platform(name: str) -> bool:
    return bool(_MOODLE.fullmatch(name) or _CANVAS.fullmatch(name))


def is_paperwork(file_name: str) -> bool:
    """Whether this is a README, an index or a data file, and nobody's submission."""
    return bool(_PAPERWORK.fullmatch(file_name)) and not _CANVAS.fullmatch(file_name)
