"""Writes the report files that a command was asked for, in the formats that `report` declares."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from ..files import refuse_foreign, write_report
from ..report.formats import Format

Command = TypeVar("Command", bound=Callable[..., object])


def with_file_keywords(command: Command) -> Command:
    """Spells out `**files: Unpack[...]` in the command's signature, which `help` shows and the flags come from."""
    signature = inspect.signature(command)
    *own, files = signature.parameters.values()
    [declared] = get_args(files.annotation)
    for name, hint in declared.__annotations__.items():
        kind, flag, _ = get_args(hint)
        own.append(inspect.Parameter(name, files.KEYWORD_ONLY, default=None, annotation=Annotated[kind, flag]))
    vars(command)["__signature__"] = signature.replace(parameters=own)
    return command


class ReportFiles:
    def __init__(self, declared: type, given: Mapping[str, Any]) -> None:
        """`given` has a path or None for some keys of the TypedDict `declared`."""
        hints = declared.__annotations__
        if unknown := given.keys() - hints.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        self._paths = {name: Path(path) for name, path in given.items() if path is not None}
        self.formats: dict[str, Format] = {name: get_args(hints[name])[-1] for name in self._paths}

    def refuse_foreign(self) -> None:
        for name, path in self._paths.items():
            refuse_foreign(path, self.formats[name].signature)

    def write(self, result: object) -> None:
        for name, path in self._paths.items():
            write_report(path, self.formats[name].signature, self.formats[name].render(result))
