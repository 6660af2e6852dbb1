"""Decodes a learner's source files and holds them to limits on size, imports and compile time.

A few hundred bytes can keep Python's compiler busy for hours, and nothing interrupts it from within. So a learner's
text is parsed in this process only after a trial compilation in another.
"""

import codecs
import contextlib
import io
import math
import re
import signal
import sys
import threading
import tokenize
import weakref
from functools import partial
from typing import TYPE_CHECKING

from ...errors import HarnessError
from ...files import decoded
from ...source.cells import is_notebook
from ...source.code import LARGE_SOURCE
from ...source.names import imported_names
from ...source.syntax import try_parse
from ...timeouts import COMPILING_A_MEGABYTE, COMPILING_SOURCE, COMPILING_SUBMISSION
from .limits import (
    COMPILE_BYTES_PER_BYTE,
    MAX_COMPILE_BYTES,
    MAX_IMPORT_LENGTH,
    MAX_IMPORTED_NAMES,
    MAX_NOTEBOOK_BYTES,
    MAX_SOURCE_BYTES,
    MAX_TOTAL_SOURCE_BYTES,
    Allowance,
    TooLarge,
    Unusable,
)
from .names import notebook_stem
from .notebooks import as_python, looks_like_notebook, notebook_text

if TYPE_CHECKING:
    import subprocess


# After a compilation of at most this many seconds, a worker holds about as much memory as a new one.
_LIGHT_WORK = 0.05

# The worker reads a length, its limits and that many bytes. It answers with the CPU seconds, or `inf` for no memory.
_WORKER = """
import resource, sys, time, _ast, _signal

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
_signal.signal(_signal.SIGPROF, _signal.SIG_DFL)
while line := sys.stdin.buffer.readline():
    length, seconds, memory = map(int, line.split())
    try:
        resource.setrlimit(resource.RLIMIT_AS, (memory, resource.getrlimit(resource.RLIMIT_AS)[1]))
    except (ValueError, OSError):  # it is lower already, or this is macOS
        pass
    text = sys.stdin.buffer.read(length).decode()
    start = time.process_time()
    _signal.setitimer(_signal.ITIMER_PROF, seconds)
    try:
        compile(text, "<source>", "exec", _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        compile(text, "<source>", "exec", _ast.PyCF_ONLY_AST)
    except (SyntaxError, ValueError, RecursionError):
        pass
    except (MemoryError, SystemError):
        print("inf", flush=True)
        continue
    print(time.process_time() - start, flush=True)
"""
_SMALL_SOURCE, _FEW_FINALLY_BLOCKS = 30_000, 8


def _compile_limits(text: str) -> tuple[int, int]:
    """Returns the seconds and the bytes that compiling may take."""
    size = len(text) if len(text) > LARGE_SOURCE else 0
    return COMPILING_SOURCE + (COMPILING_A_MEGABYTE * size >> 20), MAX_COMPILE_BYTES + COMPILE_BYTES_PER_BYTE * size


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    worker.kill()
    with contextlib.suppress(OSError), worker:  # Leaving the block closes the pipes and waits for the process.
        pass


class _Worker:
    """A process for trial compilations, which ends on `stop` or when this object is collected."""

    def __init__(self) -> None:
        import subprocess  # This is imported late, as a learner's own small file needs no trial.

        try:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C must not look like a crash of the compiler.
            )
        except OSError as error:
            raise HarnessError(f"cannot start {sys.executable}: {error.strerror}") from error
        self.stop = weakref.finalize(self, _stop, self.process)


class TrialCompiler:
    """Times compilations in a worker process. A thread reuses its worker, unless a source has strained it."""

    _spare = threading.local()

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._was_strained = False

    def seconds_for(self, text: str) -> float:
        """Returns the CPU time that `text` takes to compile or to be rejected, or infinity if it is past a limit."""
        self._worker = self._worker or vars(self._spare).pop("worker", None) or _Worker()
        process, data = self._worker.process, text.encode()
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):  # The exit status is checked below.
            process.stdin.write(b"%d %d %d\n%b" % (len(data), *_compile_limits(text), data))
            process.stdin.flush()
        if answer := process.stdout.readline():
            self._was_strained |= float(answer) > _LIGHT_WORK
            return float(answer)
        status = process.wait()
        self._was_strained = True
        self.close()
        if -status not in (signal.SIGPROF, signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT):
            raise HarnessError(f"the process that compiles submissions ended with status {status}. Try again.")
        return math.inf

    def close(self) -> None:
        if self._worker and (self._was_strained or threading.current_thread() is threading.main_thread()):
            self._worker.stop()
        elif self._worker:
            self._spare.worker = self._worker  # The worker ends with the thread.
        self._worker = None


def check_file_size(name: str, size: int) -> None:
    if notebook_stem(name) is None:
        _check_source_size(name, size)
    elif size > MAX_NOTEBOOK_BYTES:
        limit = f"the limit of {MAX_NOTEBOOK_BYTES >> 20} MB for a notebook"
        raise TooLarge(f"{name} is larger than {limit}. Clear its outputs.")


def _check_source_size(name: str, size: int) -> None:
    if size > MAX_SOURCE_BYTES:
        limit = f"the limit of {MAX_SOURCE_BYTES >> 20} MB for a source file"
        raise TooLarge(f"{name} is larger than {limit}. Take the data out of it.")


def _as_python_reads_it(data: bytes) -> str:
    """Decodes a file as Python would, but also accepts the encodings that Notepad and PowerShell write."""
    with contextlib.suppress(SyntaxError, UnicodeError, LookupError):
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        if codecs.lookup(encoding).name not in ("idna", "punycode"):  # These two codecs take quadratic time.
            return data.decode(encoding)
    return decoded(data)


def source_text(name: str, data: bytes) -> str:
    check_file_size(name, len(data))
    # DOS ends a file with Ctrl-Z, and some tools pad it with zeros.
    text = _as_python_reads_it(data).lstrip("\ufeff").rstrip("\x1a\x00")
    text = re.sub(r"\r\r\n|\r\n?", "\n", text).encode(errors="replace").decode()
    text += "\n" if text and not text.endswith("\n") else ""
    if notebook_stem(name) is not None or looks_like_notebook(text):
        text = notebook_text(name, text)
        _check_source_size(name, len(text))
        return text
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise Unusable(f"{name} is not a plain text file. Hand in the .py file from a code editor.")
    return text


def _is_small_and_plain(text: str) -> bool:
    """Returns whether `text` should compile quickly. Each nested `finally` doubles the compiler's work."""
    return len(text) < _SMALL_SOURCE and text.count("finally") < _FEW_FINALLY_BLOCKS


class Screen:
    """Holds the sources of one submission to their limits, each by itself and all together."""

    def __init__(self, *, is_users_own: bool = False) -> None:
        """The user's own files delay nobody else, so small and plain ones skip the trial compilation."""
        self._is_users_own = is_users_own
        self._compiler = TrialCompiler()
        self._admitted: dict[str, str] = {}
        past = "takes the submission past the limit of"
        self._bytes = Allowance(MAX_TOTAL_SOURCE_BYTES, f"{past} {MAX_TOTAL_SOURCE_BYTES >> 20} MB of source")
        self._seconds = Allowance(COMPILING_SUBMISSION, f"{past} {COMPILING_SUBMISSION} s to compile")
        self._imports = Allowance(MAX_IMPORTED_NAMES, f"{past} {MAX_IMPORTED_NAMES:,} imported names")

    def admit(self, name: str, text: str) -> str:
        """Returns `text`, as plain Python if it is a notebook's, or raises Unusable."""
        if is_notebook(text):
            text = as_python(name, text, partial(self._admit, name))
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
        has_limits = sys.platform != "win32"  # Windows has no limits with which to stop a trial.
        if not has_limits or (self._is_users_own and _is_small_and_plain(text)):
            return
        seconds, (most_seconds, most_bytes) = self._compiler.seconds_for(text), _compile_limits(text)
        self._seconds.spend(min(seconds, most_seconds) * COMPILING_SOURCE / most_seconds, name)
        if math.isinf(seconds):
            raise TooLarge(
                f"{name} does not compile within the limit of {most_seconds} s and {most_bytes >> 20} MB."
                " Shorten it, or nest its code less deeply."
            )

    def _check_imports(self, name: str, text: str) -> None:
        """Limits the imports, because every prefix of every imported name is looked for as a helper."""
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
