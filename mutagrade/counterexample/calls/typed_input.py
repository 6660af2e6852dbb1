"""Notes what each test types into a program, in whichever process it runs. Only the standard library is imported."""

import builtins
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any, NamedTuple

_LOG = ".mutagrade-runs"


class Run(NamedTuple):
    typed: list[str]
    arguments: list[str]
    raised: str


def logging_version(text: str, *, always: bool) -> str:
    """Returns a module that runs `text` and notes its input: `always`, or else only when it runs as a script."""
    runner = f"__import__('importlib').import_module({__name__!r}).run"
    return f"{runner}({text!r}, globals(), {always} or __name__ == '__main__')\n"


class _Tee:
    def __init__(self, stream: Any, pieces: list[str]) -> None:
        self._stream, self._pieces = stream, pieces

    def _noted(self, data: Any) -> Any:
        self._pieces.append(data.decode(errors="replace") if isinstance(data, bytes) else data)
        return data

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        if name in ("read", "readline"):
            return lambda *arguments: self._noted(found(*arguments))
        if name == "readlines":
            return lambda *arguments: list(map(self._noted, found(*arguments)))
        return _Tee(found, self._pieces) if name == "buffer" else found

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return self._noted(next(self._stream))


def _noting(ask: Callable[..., str], pieces: list[str]) -> Callable[..., str]:
    """A test's own `input` may or may not read stdin."""

    def noted(*prompt: object) -> str:
        before, line = len(pieces), ask(*prompt)
        pieces[before:] = [f"{line}\n"]
        return line

    return ask if isinstance(ask, BuiltinFunctionType) else noted


def run(text: str, scope: dict[str, Any], is_noted: bool) -> None:
    file = Path(sys._getframe(1).f_code.co_filename)  # After `exec`, this names no file, and the log is in the cwd.
    code = compile(text, str(file), "exec", dont_inherit=True)
    if not is_noted:
        exec(code, scope)
        return
    usual, pieces, arguments, raised = (sys.stdin, builtins.input), list[str](), sys.argv[1:], ""
    log = file.absolute().with_name(_LOG)
    sys.stdin, builtins.input = _Tee(sys.stdin, pieces), _noting(builtins.input, pieces)
    try:
        exec(code, scope)
    except Exception as error:
        raised = type(error).__name__
        raise
    finally:
        sys.stdin, builtins.input = usual
        typed = "".join(pieces).removesuffix("\n").split("\n") if any(pieces) else []
        with log.open("a", encoding="utf-8") as stream:
            print(json.dumps(Run(typed, list(map(str, arguments)), raised)), file=stream)


def take_runs(folder: Path) -> Iterator[Run]:
    """Yields the runs since the last call, of every copy of the program below this folder."""
    for log in sorted(folder.rglob(_LOG)):
        yield from (Run(*json.loads(line)) for line in log.read_text(encoding="utf-8").splitlines())
        log.unlink()
