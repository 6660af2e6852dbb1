"""Leads tests that run, load or read a unit by its path to the candidate's file."""

import builtins
import importlib.util
import io
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import partial, wraps
from pathlib import Path
from typing import Any

import msgspec

from ..process.scratch import IMPORT_HARNESS
from .overlay import Layout
from .redirects import SAVED_LAYOUT

# Python runs the first sitecustomize on its path as it starts.
_SITECUSTOMIZE = f"""\
{IMPORT_HARNESS}
from {__package__}.redirects import install_saved
install_saved(__file__)
"""
_FILE_IN_A_LINE = re.compile(r"""(?<=["'])[^"']+\.py(?=["'])|[^\s"']+\.py\b""")
Replacements = Mapping[str, Callable[[], Path]]  # Each real path has a function that gives the file to use instead.


def replacements_for(layout: Layout, files: Mapping[str, str]) -> Replacements:
    """`files` maps paths to modules. The candidate's file is written when it is first needed."""
    sources = {source.module: source for source in layout.sources if not source.is_lent}
    return {
        file: partial(layout.write, sources[module], Path(file).suffix)
        for file, module in files.items()
        if module in sources and Path(file).is_absolute()
    }


def copy_into_working_folder(layout: Layout, places: Mapping[str, str]) -> None:
    """The helpers come too, as the tests may copy the folder, or start a Python that knows nothing of the layout."""
    sources = {source.module: source for source in layout.sources if not source.is_lent}
    wanted = {Path(place): sources[module] for place, module in places.items() if module in sources}
    wanted |= {Path(each.filename): each for each in sources.values() if wanted and each.is_helper}
    for place, source in wanted.items():
        if not place.is_absolute() and not any(map(Path.is_symlink, place.parents)) and not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(layout.write(source, place.suffix), place)


def _redirected(argument: Any, replacements: Replacements) -> Any:
    if isinstance(argument, str | Path) and str(argument).endswith((".py", ".ipynb")) and "\0" not in str(argument):
        replacement = replacements.get(os.path.realpath(argument))
        return str(replacement()) if replacement else argument
    return argument


def _redirecting(function: Callable[..., Any], replacements: Replacements) -> Any:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(
            *(_redirected(argument, replacements) for argument in arguments),
            **{key: _redirected(value, replacements) for key, value in keywords.items()},
        )

    return call


def redirect_loading(replacements: Replacements) -> None:
    importlib.util.spec_from_file_location = _redirecting(importlib.util.spec_from_file_location, replacements)
    runpy.run_path = _redirecting(runpy.run_path, replacements)


def redirect_reading(replacements: Replacements) -> None:
    if replacements:
        builtins.open = io.open = _redirecting(io.open, replacements)
        stat, os.stat = os.stat, _redirecting(os.stat, replacements)
        for features in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            features.update([os.stat] if stat in features else [])


def _with_candidates_files(args: Any, cwd: Any, replacements: Replacements) -> Any:
    def redirected(word: Any) -> Any:
        path = Path(cwd or "", word) if isinstance(word, str | Path) else word
        return word if (changed := _redirected(path, replacements)) is path else changed

    if isinstance(args, str):  # It is a line for the shell.
        return _FILE_IN_A_LINE.sub(lambda match: redirected(match[0]), args)
    return list(map(redirected, args)) if isinstance(args, list | tuple) else args


def redirect_commands(
    replacements: Replacements, extended: Callable[[Mapping[str, str]], dict[str, str]] = dict
) -> None:
    """Each new process also gets the environment that `extended` makes of its own."""
    initialise: Callable[..., None] = subprocess.Popen.__init__

    @wraps(initialise)
    def start(process: Any, args: Any, *rest: Any, env: Mapping[str, str] | None = None, **keywords: Any) -> None:
        environment = extended(os.environ if env is None else env)
        args = _with_candidates_files(args, keywords.get("cwd"), replacements)
        initialise(process, args, *rest, env=environment, **keywords)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign, assignment]


def redirect_new_processes(layout: Layout, replacements: Replacements, site: Path) -> None:
    """Makes any Python that this process starts import the same candidate, even if it is given its own environment."""
    site.mkdir()
    (site / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    (site / SAVED_LAYOUT).write_bytes(msgspec.json.encode(layout))

    def extended(environment: Mapping[str, str]) -> dict[str, str]:
        paths = [str(site), *environment.get("PYTHONPATH", "").split(os.pathsep), *layout.import_paths]
        programs = [str(Path(sys.executable).parent), *environment.get("PATH", os.defpath).split(os.pathsep)]
        lists = {"PYTHONPATH": paths, "PATH": programs}  # A test's `python3` must be the one that has the libraries.
        return {
            **environment,
            **{key: os.pathsep.join(filter(None, dict.fromkeys(each))) for key, each in lists.items()},
        }

    os.environ.update(extended(os.environ), PYTHONDONTWRITEBYTECODE="1")
    redirect_commands(replacements, extended)
