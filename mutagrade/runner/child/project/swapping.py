"""Puts a changed function into a process that has imported the original."""

import __future__

import gc
import warnings
from collections.abc import Iterator
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from ...protocol import Change
from .loading import Sources, real_path

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_FUTURE_FLAGS = __future__.annotations.compiler_flag


def _inner(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _named(code: CodeType, name: str, lines: range) -> Iterator[CodeType]:
    for each in _inner(code):
        if each.co_name == name and each.co_firstlineno in lines:
            yield each
        elif each.co_firstlineno <= lines[-1]:
            yield from _named(each, name, lines)


def _counterparts(old: CodeType, new: CodeType) -> Iterator[tuple[int, CodeType]]:
    """By the id of the old code. Inner functions pair up only if the change has left all of them there."""
    if old.co_freevars == new.co_freevars and old.co_flags == new.co_flags:
        yield id(old), new
    if [each.co_name for each in _inner(old)] == [each.co_name for each in _inner(new)]:
        for pair in zip(_inner(old), _inner(new), strict=True):
            yield from _counterparts(*pair)


class Swapper:
    def __init__(self, sources: Sources) -> None:
        """It finds the functions that exist now, wherever they are kept."""
        self._sources = sources
        self._holders: dict[str, dict[int, list[object]]] = {}  # by file, and by the first line of their code
        for each in gc.get_objects():
            if type(each) is FunctionType or type(each) in _SUSPENDED:
                code = getattr(each, _SUSPENDED.get(type(each), "__code__"))
                if code.co_filename in sources.compiled and code.co_name != "<module>":
                    lines = self._holders.setdefault(code.co_filename, {})
                    lines.setdefault(code.co_firstlineno, []).append(each)

    def _compile(self, change: Change, text: str, module: CodeType) -> CodeType:
        """Only the one function, at its own lines. A method needs its class for `super()` and for private names."""
        assert change.definition is not None
        owner, _, first, last = change.definition
        added = change.replacement.count("\n") - self._sources.texts[change.file].count("\n", change.start, change.end)
        source = "\n" * (first - 1) + "\n".join(text.split("\n", last + added)[first - 1 : last + added])
        with warnings.catch_warnings(action="ignore"):
            flags = module.co_flags & _FUTURE_FLAGS
            code: CodeType = compile(
                f"class {owner}:{source}" if owner else source, module.co_filename, "exec", flags, True
            )
        return code

    def swap(self, change: Change, text: str) -> bool:
        """`text` is the changed module. False if only a fresh import can make the change."""
        assert change.definition is not None
        _, name, first, last = change.definition
        lines = range(first, last + 1)
        for path, module in self._sources.compiled.items():
            if real_path(path) != change.file:
                continue
            try:
                (old,), (new,) = _named(module, name, lines), _named(self._compile(change, text, module), name, lines)
            except (SyntaxError, ValueError):
                return False
            counterparts = dict(_counterparts(old, new))
            holders = [each for line in lines for each in self._holders.get(path, {}).get(line, ())]
            if not holders:  # a decorator has made something else of it
                return False
            for each in holders:
                if not isinstance(each, FunctionType) or id(each.__code__) not in counterparts:
                    return False
                each.__code__ = counterparts[id(each.__code__)]
        return True
