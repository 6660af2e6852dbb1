"""The sheets, pages and saved progress that `grade` writes. Edited sheets and foreign files are never overwritten."""

import contextlib
import csv
import hashlib
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, field, structs

from ..errors import UsageError
from ..files import PAGE, is_signed, write_atomically
from ..store import Store
from .register import Override

# Every release's grades.csv begins with these. New columns go after them.
FIRST_COLUMNS = ("student", "result", "score", "pitfalls", "note", "assisted", "late", "file", "feedback")
GRADES, GRADEBOOK, UNMATCHED = "grades.csv", "gradebook.csv", "unmatched.csv"
_RECORD = ".sheets.json"
_GRADES_START = ",".join(FIRST_COLUMNS).encode()
FEEDBACK = "feedback"
_REPORT = "report.html"
_PROGRESS = ".progress"
_PAGE_LIST = ".pages"
_LOCK = ".mutagrade.lock"
_PAGE_NAME = re.compile(r"[\w.-]+\.html")
# This matches the saved reports of a finished run, and the half-written files of a killed one.
_LEFTOVER = re.compile(r"\.progress/[0-9a-f]{32}\.json|(.*/)?\.\d+-\d+\.partial")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


class Terms(Struct):
    """The options of `grade` that a later run into the same folder keeps. None means that one was not given."""

    gradebook: str | None = None
    column: str | None = None
    points: float | None = None
    late_penalty: float | None = None
    encoding: str | None = None


class _Record(Terms):
    checksums: dict[str, list[str]] = field(default_factory=dict)  # These cover each sheet's last two versions.
    overrides: list[Override] = field(default_factory=list)


def foreign_file_error(path: Path) -> UsageError:
    return UsageError(
        f"{path} was not written by mutagrade, and is never overwritten. Move it, or choose another --out."
    )


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _has_only_gained_columns(old: bytes, new: bytes) -> bool:
    before, after = (list(csv.reader(io.StringIO(each.decode(errors="replace"), newline=""))) for each in (old, new))
    return len(before) == len(after) and all(
        cells == later[: len(cells)] for cells, later in zip(before, after, strict=True)
    )


class KeptSheets:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def record(self) -> _Record:
        path = self._folder / _RECORD
        if not os.path.lexists(path):
            return _Record()
        try:
            return msgspec.json.decode(path.read_bytes(), type=_Record)
        except (OSError, ValueError) as error:
            raise foreign_file_error(path) from error

    def refuse_if_edited(self, name: str) -> None:
        path, known = self._folder / name, self.record().checksums.get(name)
        if not os.path.lexists(path):
            return
        if path.is_symlink() or not path.is_file():
            raise foreign_file_error(path)
        if known is None and not (name == GRADES and path.read_bytes().startswith(_GRADES_START)):
            raise foreign_file_error(path)
        if known is not None and _checksum(path.read_bytes()) not in known:
            raise UsageError(
                f"{path} was edited: what it holds was not written by mutagrade, and is never overwritten. "
                "Move it away. To keep a score through every regrade, give it in --overrides."
            )

    def _keep_copy(self, old: bytes) -> str:
        names = (f"grades.before{f'.{number}' if number > 1 else ''}.csv" for number in range(1, 1_000_000))
        name = next(name for name in names if not os.path.lexists(self._folder / name))
        write_atomically(self._folder / name, old)
        return f"{GRADES} had no record of whether it was edited, so the old one is kept as {name}."

    def write(self, sheets: Mapping[str, bytes], overrides: Sequence[Override], terms: Terms) -> list[str]:
        """Writes the sheets and their record, and returns warnings."""
        record, warnings, grades = self.record(), [], self._folder / GRADES
        for name in sheets:
            self.refuse_if_edited(name)  # The sheet may have been edited while the class was graded.
        if (
            GRADES not in record.checksums
            and grades.exists()
            and not _has_only_gained_columns(grades.read_bytes(), sheets[GRADES])
        ):
            warnings.append(self._keep_copy(grades.read_bytes()))
        if GRADEBOOK not in sheets and GRADEBOOK in record.checksums and (self._folder / GRADEBOOK).exists():
            warnings.append(f"{GRADEBOOK} is from an earlier run. Add --gradebook to bring it up to date.")
        for name, data in sheets.items():
            # The record goes first and holds both versions, so that a kill leaves no sheet that looks edited.
            old = [(self._folder / name).read_bytes()] if (self._folder / name).exists() else []
            record.checksums[name] = [_checksum(each) for each in (*old, data)]
        record = structs.replace(record, overrides=list(overrides), **structs.asdict(terms))
        write_atomically(self._folder / _RECORD, msgspec.json.encode(record))
        for name, data in sheets.items():
            write_atomically(self._folder / name, data)
        return warnings


def page_names(students: Iterable[str]) -> Iterator[str]:
    """Yields file names that are safe and distinct on every system, whatever the students are called."""
    used: Counter[str] = Counter()
    for student in students:
        name = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", student)).strip("_-")[:50] or "student"
        if _RESERVED_ON_WINDOWS.fullmatch(name):
            name += "_"
        used[name.casefold()] += 1
        yield f"{name}.html" if used[name.casefold()] == 1 else f"{name}.{used[name.casefold()]}.html"


def _is_ours(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and is_signed(path, PAGE)


def _refuse_if_foreign(path: Path) -> None:
    if os.path.lexists(path) and not _is_ours(path):
        raise foreign_file_error(path)


class ResultsFolder:
    def __init__(self, path: Path, submissions: Path) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(f"--out {path} is a file. Give a folder.")
        if submissions.resolve().is_relative_to(path.resolve() / FEEDBACK) or submissions.resolve() == path.resolve():
            raise UsageError(f"--out {path} would write among the submissions. Give another folder.")
        self.path, self._sheets = path, KeptSheets(path)
        self.finished = Store(path / _PROGRESS)  # A killed run resumes from these reports.
        self._lock = FileLock(path / _LOCK, blocking=False)
        self._stale_pages: set[str] = set()

    def earlier_overrides(self) -> list[Override]:
        return self._sheets.record().overrides

    def earlier_terms(self) -> Terms:
        return self._sheets.record()

    @contextlib.contextmanager
    def held(self, pages: Sequence[str], *, fills_gradebook: bool) -> Iterator[None]:
        for name in (GRADES, GRADEBOOK, UNMATCHED) if fills_gradebook else (GRADES,):
            self._sheets.refuse_if_edited(name)
        for target in (self.path / _REPORT, *(self.path / FEEDBACK / page for page in pages)):
            _refuse_if_foreign(target)
        for name in (FEEDBACK, _PROGRESS):
            if os.path.lexists(self.path / name) and not (self.path / name).is_dir():
                raise foreign_file_error(self.path / name)
        listed = self._listed_pages()
        try:
            self._lock.acquire()
        except Timeout:
            raise UsageError(
                f"another `grade` is writing to {self.path}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise UsageError(f"cannot write in {self.path}: {error.strerror}. Choose another --out.") from error
        try:
            self._stale_pages = set(listed) - set(pages)  # These belong to students who have left the class.
            write_atomically(self.path / _PAGE_LIST, "\n".join(sorted({*listed, *pages})))
            yield
        finally:
            self._lock.release()

    def _listed_pages(self) -> list[str]:
        page_list = self.path / _PAGE_LIST
        if not os.path.lexists(page_list):
            return []
        listed = page_list.read_text(encoding="utf-8", errors="replace").split() if page_list.is_file() else [""]
        if not all(map(_PAGE_NAME.fullmatch, listed)):
            raise foreign_file_error(page_list)
        return listed

    def _write(self, path: Path, content: str | Iterable[str]) -> None:
        _refuse_if_foreign(path)  # The file may have appeared while the class was graded.
        write_atomically(path, content)

    def write_page(self, page: str, html: str) -> None:
        self._write(self.path / FEEDBACK / page, html)

    def write_sheets(self, sheets: Mapping[str, bytes], overrides: Sequence[Override], terms: Terms) -> list[str]:
        """Writes the sheets and returns warnings. The overrides and the terms are recorded for the next run."""
        return self._sheets.write(sheets, overrides, terms)

    def finish(self, report: Iterable[str]) -> None:
        self._write(self.path / _REPORT, report)
        for page in (self.path / FEEDBACK / name for name in self._stale_pages):
            if _is_ours(page):
                page.unlink()
        for folder in (self.path, self.path / FEEDBACK, self.finished.folder):
            for file in folder.glob("*"):
                if _LEFTOVER.fullmatch(file.relative_to(self.path).as_posix()):
                    file.unlink()
        with contextlib.suppress(OSError):
            self.finished.folder.rmdir()
