"""The tests that a project has and pytest does not run. They can kill nothing, so the user has to hear of them."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ..outcomes import StepOutcome
from ..project.layout import has_test_cases, own_python_files
from ..project.model import Project
from ..text import count, one_line, some
from .station import Station
from .transcript import Transcript

_SHOWN = 5
_LOAD_TESTS = re.compile(rb"^def load_tests\(", re.MULTILINE)
_DJANGO_SETTINGS = re.compile(r"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""")


def _shown(file: str | Path, project: Project, station: Station) -> str:
    return Path(os.path.relpath(file, station.copy.place_of(project.root))).as_posix()


def _files_in_scope(project: Project, station: Station) -> Iterator[Path]:
    return own_python_files(station.copy.place_of(project.tests or project.root))


def skipped_files(run: Transcript, project: Project, station: Station) -> dict[str, str]:
    """Each with its reason."""
    skipped = {file: reason for file, reason in run.test_files.items() if reason is not None}
    return {_shown(file, project, station): one_line(reason) for file, reason in skipped.items()}


def uncollected_files(run: Transcript, project: Project, station: Station) -> list[str]:
    """Those with TestCase classes, which unittest or Django would run."""
    unopened = (file for file in _files_in_scope(project, station) if str(file) not in run.test_files)
    return [_shown(file, project, station) for file in unopened if has_test_cases(file)]


def django_cure(run: Transcript, project: Project) -> str:
    """Empty unless this is a Django project that pytest does not know as one."""
    manage = project.root / "manage.py"
    lacks_settings = any("ImproperlyConfigured" in result.message for result in run.steps.values())
    if not lacks_settings and (not manage.is_file() or ("pytest_django" in run.modules and run.tests)):
        return ""
    named = _DJANGO_SETTINGS.search(manage.read_text(errors="replace")) if manage.is_file() else None
    return (
        "For a Django project, install pytest-django in its environment, and put these lines in a pytest.ini:\n"
        f"  [pytest]\n  DJANGO_SETTINGS_MODULE = {named[1] if named else 'yoursite.settings'}\n"
        "  python_files = tests.py test_*.py *_tests.py"
    )


def unrun_notes(run: Transcript, project: Project, station: Station) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for file, reason in skipped_files(run, project, station).items():
        by_reason.setdefault(reason, []).append(file)
    for reason, files in by_reason.items():
        yield f"Skipped {some(files, _SHOWN)}: {reason}"
    left_out = (run.steps[test.id] for test in run.tests if test.id in run.steps)
    if reasons := Counter(one_line(each.message, 60) for each in left_out if each.outcome is StepOutcome.NOT_RUN):
        listed = [f"{reason or 'no reason given'} ({number:,})" for reason, number in reasons.most_common()]
        yield f"{count(reasons.total(), 'test')} did not run: {some(listed, _SHOWN)}."
    if uncollected := uncollected_files(run, project, station):
        cure = django_cure(run, project) or "To run them, add their names to `python_files` in pytest's settings."
        yield f"pytest does not collect the TestCase classes in {some(uncollected, _SHOWN)}. {cure}"
    readable = (file for file in _files_in_scope(project, station) if os.access(file, os.R_OK))
    if loaders := [_shown(file, project, station) for file in readable if _LOAD_TESTS.search(file.read_bytes())]:
        cure = "For doctests, add --doctest-modules to pytest's `addopts`."
        yield f"pytest ignores load_tests in {some(loaders, _SHOWN)}, so the tests that it adds did not run. {cure}"
