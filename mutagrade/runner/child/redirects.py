"""The other ways in which a test can reach the code under test: in a new process, or by the reference's path."""

import importlib.util
import os
import runpy
import subprocess
from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from pathlib import Path
from typing import Any

import msgspec

from ...process.boot import IMPORT_HARNESS
from .names import install
from .overlay import Layout

# Python runs the first sitecustomize on its path as it starts.
_SITECUSTOMIZE = f"""\
{IMPORT_HARNESS}
from mutagrade.runner.child.redirects import install_saved
install_saved(__file__)
"""
_SAVED = "layout.json"


def install_saved(sitecustomize: str) -> None:
    install(msgspec.json.decode(Path(sitecustomize).with_name(_SAVED).read_bytes(), type=Layout))


def _redirected(argument: Any, replacements: Mapping[str, Callable[[], Path]]) -> Any:
    if isinstance(argument, str | Path) and str(argument).endswith(".py") and "\0" not in str(argument):
        replacement = replacements.get(os.path.realpath(argument))
        return str(replacement()) if replacement else argument
    return argument


def _replacements(layout: Layout, reference_files: Mapping[str, str]) -> dict[str, Callable[[], Path]]:
    """For each reference's path, a function that writes the candidate's file and gives its path."""
    sources = {source.module: source for source in layout.sources if not source.is_lent}
    return {
        file: partial(layout.write, sources[module]) for file, module in reference_files.items() if module in sources
    }


def redirect_loading_by_path(layout: Layout, reference_files: Mapping[str, str]) -> None:
    replacements = _replacements(layout, reference_files)

    def redirecting(function: Callable[..., Any]) -> Any:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            return function(
                *(_redirected(argument, replacements) for argument in arguments),
                **{key: _redirected(value, replacements) for key, value in keywords.items()},
            )

        return call

    importlib.util.spec_from_file_location = redirecting(importlib.util.spec_from_file_location)
    runpy.run_path = redirecting(runpy.run_path)


def _extend_new_processes(site: Path, import_paths: Sequence[str], rewrite: Callable[[Any, Any], Any]) -> None:
    """A Python that this process starts runs the sitecustomize in `site`, even if it is given its own environment.

    Its command line goes through `rewrite`.
    """

    def extended(environment: Mapping[str, str]) -> dict[str, str]:
        paths = [str(site), *environment.get("PYTHONPATH", "").split(os.pathsep), *import_paths]
        return {**environment, "PYTHONPATH": os.pathsep.join(filter(None, dict.fromkeys(paths)))}

    initialise: Callable[..., None] = subprocess.Popen.__init__

    @wraps(initialise)
    def start(process: Any, args: Any, *rest: Any, env: Mapping[str, str] | None = None, **keywords: Any) -> None:
        environment = extended(os.environ if env is None else env)
        initialise(process, rewrite(args, keywords.get("cwd")), *rest, env=environment, **keywords)

    os.environ.update(extended(os.environ), PYTHONDONTWRITEBYTECODE="1")
    subprocess.Popen.__init__ = start  # type: ignore[method-assign, assignment]


def redirect_new_processes(layout: Layout, reference_files: Mapping[str, str], folder: Path) -> None:
    """A Python that this process starts imports the same candidate."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    (folder / _SAVED).write_bytes(msgspec.json.encode(layout))
    replacements = _replacements(layout, reference_files)

    def with_candidates_files(args: Any, cwd: Any) -> Any:
        if not isinstance(args, list | tuple):
            return args
        paths = [Path(cwd or "", word) if isinstance(word, str | Path) else word for word in args]
        return [
            word if (changed := _redirected(path, replacements)) is path else changed
            for word, path in zip(args, paths, strict=True)
        ]

    _extend_new_processes(folder, layout.import_paths, with_candidates_files)
