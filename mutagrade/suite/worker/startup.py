"""Prepares every Python of a private environment as it starts, also one that a test starts with -I or no variables."""

from __future__ import annotations

import marshal
import os
import site
import sys

from .events import EventLog
from .guard import Guard
from .redirect import InstalledParts, Redirect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .protocol import Settings
    from .tracer import Tracer

SETTINGS_FILE = "settings"

# The pytest plugin shares these.
settings: Settings
log: EventLog
tracer: Tracer | None = None
_has_started = False


def _add_site_folders(folders: list[str]) -> None:
    """Libraries such as Hypothesis ask `site` which modules are installed and which are the user's."""
    own_folders = site.getsitepackages

    def getsitepackages(prefixes: Iterable[str] | None = None) -> list[str]:
        return own_folders(prefixes) + (folders if prefixes is None else [])

    site.getsitepackages = getsitepackages
    for folder in folders:
        site.addsitedir(folder)


def start() -> None:
    global settings, log, tracer, _has_started
    if _has_started:  # Python reads the .pth files of a virtual environment twice.
        return
    _has_started = True
    with open(os.path.join(os.path.dirname(__file__), SETTINGS_FILE), "rb") as file:
        settings = marshal.load(file)
    log = EventLog(settings["events"])
    if settings["bytecode"]:
        sys.pycache_prefix = settings["bytecode"]
    Guard(settings, log).install()

    redirect = Redirect(settings["tree"], settings["copy"], settings["not_copied"])
    redirect.cover_path_entries()
    usual_finders = list(sys.meta_path)
    sys.path += settings["first_folders"]
    _add_site_folders(settings["site_folders"])
    sys.path[:] = dict.fromkeys([*map(redirect.moved, sys.path), *settings["last_folders"]])
    for finder in sys.meta_path:
        if finder not in usual_finders:
            redirect.cover_finder(finder)
    sys.meta_path.append(InstalledParts(settings["packages"], settings["site_folders"]))

    if settings["traced"]:
        from mmap import mmap

        from .tracer import Tracer

        with open(settings["marks"], "r+b") as marks:
            tracer = Tracer(settings["traced"], mmap(marks.fileno(), 0))
        tracer.start()
