"""Makes the exercise that a child may know when some tests are withheld: without their code and their data."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from ..files import files_under, is_tool_folder, write_new
from ..process.session import Session
from ..project.file_names import FileNames
from ..project.suites import named_files, with_conftests
from ..source.names import bound_names
from ..source.redaction import Place, redacted
from ..source.syntax import read_text, try_parse
from ..suite.results import Test
from .model import Exercise, Knowledge, with_regressions


def _suite_entries(session: Session, exercise: Exercise) -> list[Path]:
    """Returns the tests, their conftests, what they name, and the strategies."""
    suite = with_regressions(exercise)
    named, strategies = named_files(session, exercise.project, suite).paths, [exercise.project.root / "strategies"]
    return [*with_conftests(suite), *named, *filter(Path.is_dir, strategies)]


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


def _names_for_the_search(exercise: Exercise) -> set[str]:
    """Returns the names by which the search finds its inputs or its probe."""
    texts = [unit.reference for unit in exercise.project.units] if exercise.known.inputs else []
    texts += [read_text(exercise.known.probe)] if exercise.known.probe else []
    return {name for tree in filter(None, map(try_parse, texts)) for name in bound_names(tree.body)}


def _with_redacted_strategies(
    session: Session, known: Knowledge, changed: dict[str, str], secret: set[Path]
) -> Knowledge:
    """The search's children are forks of the server that loads the strategies, so it gets a copy without secrets."""
    entry = known.probe or known.inputs
    if entry is None or not any(path.is_relative_to(entry.parent) and path.name != "__pycache__" for path in secret):
        return known
    copy = session.scratch.new_folder() / entry.parent.name
    for file in files_under(entry.parent):
        if str(file) in changed or secret.isdisjoint((file, *file.parents)):
            write_new(copy / file.relative_to(entry.parent), changed.get(str(file)) or file.read_bytes())
    return structs.replace(known, **{"probe" if known.probe else "inputs": copy / entry.name})


def without_tests(
    session: Session, exercise: Exercise, withheld: Collection[Test], kept: Collection[Test], clearance: int
) -> Exercise:
    project, entries = exercise.project, _suite_entries(session, exercise)
    code = {file: text for file, text in _code_in(entries).items() if try_parse(text)}
    changed = redacted(code, _places(withheld), _places(kept), _names_for_the_search(exercise))
    secret = _secret_files(entries, code, changed, [source.text for source in project.reference_sources])
    suite = structs.replace(project.suite, redacted=changed, clearance=clearance)
    project = structs.replace(project, suite=suite, private=(*project.private, *sorted(secret)))
    known = _with_redacted_strategies(session, exercise.known, changed, secret)
    return structs.replace(exercise, project=project, known=known)
