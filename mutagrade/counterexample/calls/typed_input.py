"""Notes what each test types into a program, in whichever process it runs. Only the standard library is imported."""

import builtins
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any, NamedTuple

_LOG = "runs.jsonl"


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
    code = compile(text, scope["__file__"], "exec", dont_inherit=True)
    if not is_noted:
        exec(code, scope)
        return
    usual, pieces, arguments, raised = (sys.stdin, builtins.input), list[str](), sys.argv[1:], ""
    sys.stdin, builtins.input = _Tee(sys.stdin, pieces), _noting(builtins.input, pieces)
    try:
        exec(code, scope)
    except Exception as error:
        raised = type(error).__name__
        raise
    finally:
        sys.stdin, builtins.input = usual
        typed = "".join(pieces).removesuffix("\n").split("\n") if any(pieces) else []
        with Path(code.co_filename).with_name(_LOG).open("a", encoding="utf-8") as log:
            print(json.dumps(Run(typed, list(map(str, arguments)), raised)), file=log)


def take_runs(folder: Path) -> list[Run]:
    """Returns the runs of the program in this folder since the last call."""
    log = folder / _LOG
    lines = log.read_text(encoding="utf-8").splitlines() if log.exists() else []
    log.unlink(missing_ok=True)
    return [Run(*json.loads(line)) for line in lines]
