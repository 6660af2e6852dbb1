"""Binds the learner's modules to their references, for plain pytest and mutmut."""

import atexit
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..errors import ExerciseError
from ..project.suites import files_named_by, places_of_units
from ..sandbox import paths
from ..sandbox.overlay import Aliases, Layout, Overlay
from ..sandbox.protocol import INSIDE_RUNNER, REFERENCE_PLUGIN
from ..source.code import module_name
from .catalog import Catalog, StrPath, dependencies_of
from .folder import read_settings


def _redirect_paths(root: Path, copy: Path) -> None:
    """Tests that run or read a unit by its path get the reference in `copy`, which is `root` unless mutmut runs."""
    project = Catalog().load(root).project
    named = files_named_by(project, project.suite, ())
    files = {unit.module: copy / unit.reference_path for unit in project.units}
    places = places_of_units(project, project.suite, named).items()
    copied = {str(copy / Path(root, place).relative_to(root)): module for place, module in places}
    replacements: dict[str, Callable[[], Path]] = {
        place: files[module].resolve for place, module in copied.items() if place.endswith(".py")
    }
    if notebooks := {place: module for place, module in copied.items() if place not in replacements}:
        atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="mutagrade-"))
        replacements |= paths.replacements_for(Layout(project.reference_sources, folder=folder), notebooks)
    if replacements:
        paths.redirect_loading(replacements)
        paths.redirect_reading(replacements)
        paths.redirect_commands(replacements)


def bind_dependencies(conftest: StrPath) -> None:
    """Call this as `bind_dependencies(__file__)` in an exercise's conftest.py.

    Under plain pytest and mutmut, it binds the learner-side names of the exercise's dependencies to their references.
    Under mutagrade, which has chosen them already, it does nothing.
    """
    conftest = Path(conftest)
    if os.environ.get(INSIDE_RUNNER):
        return
    roots = [folder for folder in conftest.resolve().parents if (folder / "pyproject.toml").is_file()]
    if not roots:
        raise ExerciseError(f"{conftest} is not inside an exercise: no folder above it has a pyproject.toml.")
    # mutmut runs a copy, in a folder inside the real exercise; a dependency's path starts from the real one.
    is_mutmuts_copy = "MUTANT_UNDER_TEST" in os.environ and roots[0].parent in roots
    root = roots[0].parent if is_mutmuts_copy else roots[0]
    sources = [source for dependency in dependencies_of(root) for source in dependency.project.candidate().sources]
    settings, aliases = read_settings(root)[0], {}
    if conftest.stem == REFERENCE_PLUGIN:
        # The reference is imported by its path, so that mutmut finds its mutants. Its helpers lie beside it.
        for unit, reference in settings.references.items():
            aliases[module_name(unit)] = module_name(reference)
            sys.modules.pop(module_name(unit), None)  # A library may have the same name.
        sys.path.append(str(roots[0] / "impl"))
        _redirect_paths(root, roots[0])
    sys.meta_path.insert(0, Overlay(Layout(tuple(sources), hides_exercise=False)))
    sys.meta_path.insert(0, Aliases(aliases))
