"""What the name of a file or folder says: whose it is, and which module it holds."""

import re

_PAPERWORK = re.compile(r"readme(\..*)?|index\.html?|.*\.(csv|tsv|xlsx?|ya?ml|json|log)", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(tar|ipynb)\.\w+$|\.\w+$", re.IGNORECASE)
_NOTEBOOK_SUFFIX = re.compile(r"\.ipynb(\.txt)?$", re.IGNORECASE)
_UUID = re.compile(r"-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")  # Canvas adds this after the seventh upload.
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
    """Returns `Graph` for `Graph.PY.txt`, and None for a file that is not Python."""
    suffixes = _PYTHON_SUFFIXES_REVERSED.match(name[::-1])
    return name[: -suffixes.end()] if suffixes else None


def _without_marks(stem: str) -> str:
    stem = _UUID.sub("", stem.lower())
    marks = _COPY_MARKS_REVERSED.match(stem[::-1])
    return stem[: len(stem) - marks.end()] if marks else stem


def plain_stem(name: str) -> str | None:
    """Returns `graph` for `Graph (1).PY.txt`, and None for a file that is not Python."""
    stem = _without_python_suffixes(name.strip())
    return None if stem is None else _without_marks(stem)


def notebook_stem(name: str) -> str | None:
    """Returns `graph` for `Graph (1).ipynb`, and None for a file that is not a notebook."""
    suffix = _NOTEBOOK_SUFFIX.search(name.strip())
    return _without_marks(name.strip()[: suffix.start()]) if suffix else None


def without_copy_marks(name: str) -> str:
    """Returns the same name for every upload of one file, such as `graph.py` for `Graph-1.py`."""
    stem, dot, suffix = name.rpartition(".")
    return f"{_without_marks(stem)}{dot}{suffix.lower()}"


def is_test_file(stem: str) -> bool:
    return stem.startswith("test_") or stem.endswith(("_test", "_tests")) or stem in ("test", "tests")


def student_in(name: str, is_folder: bool) -> str:
    """Returns the student's name from a file or folder that no platform has named."""
    stem = name if is_folder else _without_python_suffixes(name)
    if stem is None:
        stem = _EXTENSION.sub("", name)
    return _DOWNLOAD_NUMBER.sub("", stem) or name


def is_paperwork(file_name: str) -> bool:
    return bool(_PAPERWORK.fullmatch(file_name))
