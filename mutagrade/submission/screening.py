"""Turns a learner's bytes into text that the rest of the harness can afford to parse."""

import math
import sys
from functools import partial

from ..exercise.cells import is_notebook
from ..exercise.imports import imported_names
from ..source.syntax import decode, try_parse
from ..timeouts import COMPILING_SOURCE, COMPILING_SUBMISSION
from .limits import (
    MAX_COMPILE_BYTES,
    MAX_IMPORT_LENGTH,
    MAX_IMPORTED_NAMES,
    MAX_NOTEBOOK_BYTES,
    MAX_SOURCE_BYTES,
    MAX_TOTAL_SOURCE_BYTES,
    Allowance,
    Unusable,
)
from .names import notebook_stem
from .notebooks import looks_like_notebook, notebook_text, without_broken_cells
from .trial import TrialCompiler

_SMALL_SOURCE, _FEW_FINALLY_BLOCKS = 30_000, 8


def check_file_size(name: str, size: int) -> None:
    if notebook_stem(name) is None:
        _check_source_size(name, size)
    elif size > MAX_NOTEBOOK_BYTES:
        limit = f"the limit of {MAX_NOTEBOOK_BYTES >> 20} MB for a notebook"
        raise Unusable(f"{name} is larger than {limit}. Clear its outputs.")


def _check_source_size(name: str, size: int) -> None:
    if size > MAX_SOURCE_BYTES:
        limit = f"the limit of {MAX_SOURCE_BYTES >> 10} KB for a source file"
        raise Unusable(f"{name} is larger than {limit}. Take the data out of it.")


def source_text(name: str, data: bytes) -> str:
    check_file_size(name, len(data))
    text = decode(data)
    if notebook_stem(name) is not None or looks_like_notebook(text):
        text = notebook_text(name, text)
        _check_source_size(name, len(text))
        return text
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise Unusable(f"{name} is not a plain text file. Hand in the .py file from a code editor.")
    return text


def _is_small_and_plain(text: str) -> bool:
    """Each nested `finally` doubles the compiler's work."""
    return len(text) < _SMALL_SOURCE and text.count("finally") < _FEW_FINALLY_BLOCKS


class Screen:
    """Holds the sources of one submission to their limits, each by itself and all together."""

    def __init__(self, *, is_users_own: bool = False) -> None:
        """The user's own files hold up nobody else, so ordinary ones are spared the trial's process."""
        self._is_users_own = is_users_own
        self._compiler = TrialCompiler()
        self._admitted: dict[str, str] = {}
        past = "takes the submission past the limit of"
        self._bytes = Allowance(MAX_TOTAL_SOURCE_BYTES, f"{past} {MAX_TOTAL_SOURCE_BYTES >> 20} MB of source")
        self._seconds = Allowance(COMPILING_SUBMISSION, f"{past} {COMPILING_SUBMISSION} s to compile")
        self._imports = Allowance(MAX_IMPORTED_NAMES, f"{past} {MAX_IMPORTED_NAMES:,} imported names")

    def admit(self, name: str, text: str) -> str:
        """Returns `text`, less a notebook's broken cells, or raises Unusable."""
        if is_notebook(text):
            text = without_broken_cells(text, partial(self._admit, name))
        return self._admit(name, text)

    def _admit(self, name: str, text: str) -> str:
        """Equal texts are counted once, and share their memory."""
        if text not in self._admitted:
            self._bytes.spend(len(text.encode()), name)
            self._check_compilation(name, text)
            self._check_imports(name, text)
            self._admitted[text] = text
        return self._admitted[text]

    def _check_compilation(self, name: str, text: str) -> None:
        has_limits = sys.platform != "win32"  # without them, a trial could not be stopped either
        if not has_limits or (self._is_users_own and _is_small_and_plain(text)):
            return
        seconds = self._compiler.seconds_for(text)
        self._seconds.spend(min(seconds, COMPILING_SOURCE), name)
        if math.isinf(seconds):
            raise Unusable(
                f"{name} does not compile within the limit of {COMPILING_SOURCE} s and {MAX_COMPILE_BYTES >> 20} MB."
                " Shorten it, or nest its code less deeply."
            )

    def _check_imports(self, name: str, text: str) -> None:
        """Every prefix of every imported name is looked for as a helper."""
        tree = try_parse(text) if "import" in text else None
        if tree is None:
            return
        # Without a package, `from . import a` would name nothing.
        for imported in imported_names(tree, package="unit"):
            if len(imported) > MAX_IMPORT_LENGTH:
                limit = f"the limit of {MAX_IMPORT_LENGTH} characters"
                raise Unusable(f"{name} imports a name that is longer than {limit}. Shorten it.")
            self._imports.spend(imported.count(".") + 1, name)

    def close(self) -> None:
        self._compiler.close()
