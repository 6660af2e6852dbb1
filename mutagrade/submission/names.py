"""What a file's name says once the marks of editors, browsers and platforms are taken off."""

import re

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


def without_python_suffixes(name: str) -> str | None:
    """`Graph.PY.txt` gives Graph; None for a file that is not Python."""
    suffixes = _PYTHON_SUFFIXES_REVERSED.match(name[::-1])
    return name[: -suffixes.end()] if suffixes else None


def plain_stem(name: str) -> str | None:
    """`Graph (1).PY.txt` gives graph; None for a file that is not Python."""
    stem = without_python_suffixes(name.strip())
    if stem is None:
        return None
    stem = stem.lower()
    marks = _COPY_MARKS_REVERSED.match(stem[::-1])
    return stem[: len(stem) - marks.end()] if marks else stem
