"""A trial compilation in a process with limits.

A few hundred bytes can keep Python's compiler busy for hours, and nothing interrupts it from within.
So a learner's text is parsed in this process only after another has got through it.
"""

import contextlib
import math
import signal
import sys
import threading
import weakref
from typing import TYPE_CHECKING

from ..errors import HarnessError
from ..timeouts import COMPILING_SOURCE
from .limits import MAX_COMPILE_BYTES

if TYPE_CHECKING:
    import subprocess

_LIGHT_WORK = 0.05  # seconds, after which a worker holds about as much memory as a new one

# Reads a length and that many bytes, and answers with the CPU seconds taken; `inf` if memory ran out.
_WORKER = f"""
import resource, sys, time, _ast, _signal

for kind, limit in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_AS, {MAX_COMPILE_BYTES})):
    try:
        resource.setrlimit(kind, (limit, limit))
    except (ValueError, OSError):  # it is lower already, or this is macOS
        pass
_signal.signal(_signal.SIGPROF, _signal.SIG_DFL)
while length := sys.stdin.buffer.readline():
    text = sys.stdin.buffer.read(int(length)).decode()
    start = time.process_time()
    _signal.setitimer(_signal.ITIMER_PROF, {COMPILING_SOURCE})
    try:
        compile(text, "<source>", "exec")
        compile(text, "<source>", "exec", _ast.PyCF_ONLY_AST)
    except (SyntaxError, ValueError, RecursionError):
        pass
    except (MemoryError, SystemError):
        print("inf", flush=True)
        continue
    print(time.process_time() - start, flush=True)
"""


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    worker.kill()
    with contextlib.suppress(OSError), worker:  # closes the pipes and waits
        pass


class _Worker:
    """It ends on `stop`, or when this object goes."""

    def __init__(self) -> None:
        import subprocess  # only now: a learner's own small file needs no trial

        try:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C must not look like a crash of the compiler
            )
        except OSError as error:
            raise HarnessError(f"cannot start {sys.executable}: {error.strerror}") from error
        self.stop = weakref.finalize(self, _stop, self.process)


class TrialCompiler:
    """A thread keeps its worker from one submission to the next, unless a source strained it."""

    _spare = threading.local()

    def __init__(self) -> None:
        self._worker: _Worker | None = None
        self._was_strained = False

    def seconds_for(self, text: str) -> float:
        """The CPU time that `text` takes to compile or to be rejected; infinite if it is past a limit."""
        self._worker = self._worker or vars(self._spare).pop("worker", None) or _Worker()
        process, data = self._worker.process, text.encode()
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):  # the exit status says why
            process.stdin.write(b"%d\n%b" % (len(data), data))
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
            self._spare.worker = self._worker  # it goes with the thread
        self._worker = None
