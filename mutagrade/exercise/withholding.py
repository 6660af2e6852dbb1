"""Makes the exercise that a child may know when some tests are withheld: without their code and their data."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from ..files import files_under, is_tool_folder
from ..process.session import Session
from ..project.suites import FileNames, conftests_above, named_files
from ..source.redaction import Place, redacted
from ..source.syntax import read_text, try_parse
from ..suite.results import Test
from .model import Exercise, with_regressions


def _suite_entries(session: Session, exercise: Exercise) -> list[Path]:
    """Returns the tests, their conftests and what they name. The strategies serve the probe too, and stay readable."""
    suite = with_regressions(exercise)
    paths = [Path(path) for path in suite.paths]
    named = named_files(session, exercise.project, suite).paths
    return [*paths, *conftests_above(paths, Path(suite.root)), *(path for path in named if path.name != "strategies")]


def _is_code(file: Path) -> bool:
    return file.suffix == ".py" and os.access(file, os.R_OK)


def _code_in(entries: Iterable[Path]) -> dict[str, str]:
    return {str(file): read_text(file) for entry in entries for file in files_under(entry) if _is_code(file)}


def may_withhold(session: Session, exercise: Exercise) -> bool:
    """Returns False only if no test is withheld, which saves collecting the tests first."""
    if any(group.visibility != "visible" for group in exercise.assignment.rubric):
        return True
    files = (file for entry in _suite_entries(session, exercise) for file in files_under(entry))
    return any(b"visibility" in file.read_bytes() for file in files if _is_code(file))


def _places(tests: Iterable[Test]) -> set[Place]:
    return {(test.file, *test.function_id.split("::")[1:]) for test in tests}


def _everything_in(entries: Iterable[Path]) -> Iterator[Path]:
    for entry in entries:
        yield entry
        for folder, folders, files in os.walk(entry):
            yield from (Path(folder, name) for name in (*folders, *files))
            folders[:] = [name for name in folders if not is_tool_folder(Path(folder, name))]


def _names_in(texts: Iterable[str]) -> FileNames:
    names = FileNames()
    for text in texts:
        names.read(text)
    return names


def _secret_files(
    entries: Sequence[Path], code: dict[str, str], changed: dict[str, str], others: list[str]
) -> set[Path]:
    """Returns the changed files with their bytecode and backups, and the data that only the removed code names."""
    before, after = (_names_in([*texts.values(), *others]) for texts in (code, code | changed))
    files = set(map(Path, changed))

    def is_secret(path: Path) -> bool:
        if str(path) in code:
            return False
        is_copy = is_tool_folder(path) or any(file.name in path.name for file in files)
        holds_code = any(Path(file).is_relative_to(path) for file in code)
        return is_copy or (before.opens(path.name) and not after.opens(path.name) and not holds_code)

    return {*files, *(file.with_name("__pycache__") for file in files), *filter(is_secret, _everything_in(entries))}


def without_tests(
    session: Session, exercise: Exercise, withheld: Collection[Test], kept: Collection[Test], clearance: int
) -> Exercise:
    project, entries = exercise.project, _suite_entries(session, exercise)
    code = {file: text for file, text in _code_in(entries).items() if try_parse(text)}
    changed = redacted(code, _places(withheld), _places(kept))
    secret = _secret_files(entries, code, changed, [source.text for source in project.reference_sources])
    suite = structs.replace(project.suite, redacted=changed, clearance=clearance)
    return structs.replace(
        exercise, project=structs.replace(project, suite=suite, private=(*project.private, *sorted(secret)))
    )
