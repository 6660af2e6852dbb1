"""Traces a candidate's lines or calls inside the sandbox."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from types import ModuleType

import msgspec

from ...sandbox.overlay import Layout
from ..coverage import places_of
from ..worker.tracer import Tracer
from ..worker.watcher import Watcher


def start_tracer(layout: Layout, modules: Sequence[str], scripts: Collection[str] = ()) -> Tracer:
    """Starts a tracer that numbers the places of these modules, in this order."""
    by_module = {source.module: source for source in layout.sources}
    sources = [by_module[module] for module in modules]
    places = places_of(source.text for source in sources)
    files = {
        os.path.realpath(layout.path_of(source)): (each.start, len(each), source.module in scripts)
        for source, each in zip(sources, places, strict=True)
    }
    tracer = Tracer(files, bytearray(sum(map(len, places))))
    tracer.start()
    return tracer


class LineObserver:
    """Notes the places that each step of a suite runs."""

    def __init__(self, layout: Layout, modules_and_scripts: bytes) -> None:
        self._tracer = start_tracer(layout, *msgspec.json.decode(modules_and_scripts))

    def imported(self, units: Sequence[ModuleType]) -> None:
        """The tracer has been on since before the import."""

    def start_test(self, test: str, function: object) -> None:
        self._tracer.start()

    def end_step(self) -> object:
        return self._tracer.take()


class AnswerObserver(Watcher):
    """Notes what each test gets from the candidate."""

    def __init__(self, layout: Layout, described: bytes) -> None:
        folder = os.path.realpath(layout.folder)
        call = msgspec.json.decode(described, type=tuple[str, int] | None)
        super().__init__(lambda file: file.startswith(folder + os.sep), (str(Path(folder).parent),), call)

    def imported(self, units: Sequence[ModuleType]) -> None:
        """It knows the candidate by its folder."""
