"""The folder that `grade` writes. Only what an earlier `grade` wrote there is ever replaced."""

import contextlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UsageError
from ..files import write_atomically
from ..gradebook.overrides import Override
from ..store import Store
from .kept_sheets import GRADEBOOK, GRADES, KeptSheets, foreign

FEEDBACK = "feedback"
_REPORT = "report.html"
_PROGRESS = ".progress"
_PAGE_LIST = ".pages"
_LOCK = ".mutagrade.lock"

# How mutagrade's own pages begin.
_PAGE_SIGNATURE = b'<meta name="generator" content="mutagrade">'
_SIGNED_BYTES = 1024
_PAGE_NAME = re.compile(r"[\w.-]+\.html")
# Reports that are done with, and the half-written files of a killed run.
_LEFTOVER = re.compile(r"\.progress/[0-9a-f]{32}\.json|(.*/)?\.\d+-\d+\.partial")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def page_names(students: Iterable[str]) -> Iterator[str]:
    """File names that are safe and distinct on every system, whatever the students are called."""
    used: Counter[str] = Counter()
    for student in students:
        name = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", student)).strip("_-")[:50] or "student"
        if _RESERVED_ON_WINDOWS.fullmatch(name):
            name += "_"
        used[name.casefold()] += 1
        yield f"{name}.html" if used[name.casefold()] == 1 else f"{name}.{used[name.casefold()]}.html"


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_SIGNED_BYTES)
    return _PAGE_SIGNATURE in start


def _refuse_if_foreign(path: Path) -> None:
    if os.path.lexists(path) and not _is_ours(path):
        raise foreign(path)


class ResultsFolder:
    def __init__(self, path: Path, submissions: Path, *, fills_gradebook: bool) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(f"--out {path} is a file. Give a folder.")
        if submissions.resolve().is_relative_to(path.resolve() / FEEDBACK) or submissions.resolve() == path.resolve():
            raise UsageError(f"--out {path} would write among the submissions. Give another folder.")
        self.path, self._sheets = path, KeptSheets(path)
        self._sheet_names = (GRADES, GRADEBOOK) if fills_gradebook else (GRADES,)
        self.finished = Store(path / _PROGRESS)  # the reports so far, from which a killed run goes on
        self._lock = FileLock(path / _LOCK, blocking=False)
        self._stale_pages: set[str] = set()

    def earlier_overrides(self) -> list[Override]:
        return self._sheets.overrides()

    @contextlib.contextmanager
    def held(self, pages: Sequence[str]) -> Iterator[None]:
        """Takes the folder's lock, for a class with these feedback pages."""
        for name in self._sheet_names:
            self._sheets.refuse_if_edited(name)
        for target in (self.path / _REPORT, *(self.path / FEEDBACK / page for page in pages)):
            _refuse_if_foreign(target)
        for name in (FEEDBACK, _PROGRESS):
            if os.path.lexists(self.path / name) and not (self.path / name).is_dir():
                raise foreign(self.path / name)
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
            self._stale_pages = set(listed) - set(pages)  # of students who have left the class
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
            raise foreign(page_list)
        return listed

    def _write(self, path: Path, content: str | Iterable[str]) -> None:
        _refuse_if_foreign(path)  # again, since a class takes long
        write_atomically(path, content)

    def write_page(self, page: str, html: str) -> None:
        self._write(self.path / FEEDBACK / page, html)

    def write_sheets(
        self, grades: str, gradebook: bytes | None, overrides: Sequence[Override], late_penalty: float
    ) -> list[str]:
        """Returns warnings. The overrides and the penalty are kept for the next run."""
        sheets = {GRADES: grades.encode(errors="backslashreplace")} | ({GRADEBOOK: gradebook} if gradebook else {})
        return self._sheets.write(sheets, overrides, late_penalty)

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
