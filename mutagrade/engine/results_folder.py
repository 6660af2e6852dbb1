"""The folder that `grade` writes. Only what an earlier `grade` wrote there is ever replaced."""

import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import UsageError
from ..files import write_atomically
from ..report.spreadsheet import HEADER
from .store import Store

FEEDBACK = "feedback"
_SHEET, _REPORT, _PROGRESS, _PAGE_LIST = "grades.csv", "report.html", ".progress", ".pages"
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


class ResultsFolder:
    def __init__(self, path: Path, submissions: Path) -> None:
        if path.exists() and not path.is_dir():
            raise UsageError(f"--out {path} is a file. Give a folder.")
        if submissions.resolve().is_relative_to(path.resolve() / FEEDBACK) or submissions.resolve() == path.resolve():
            raise UsageError(f"--out {path} would write among the submissions. Give another folder.")
        self.path = path
        self.finished = Store(path / _PROGRESS)  # the reports so far, from which a killed run goes on
        self._stale_pages: set[str] = set()
        sheet = path / _SHEET
        is_ours = (path / _PAGE_LIST).exists() or (
            sheet.is_file() and sheet.read_bytes().startswith(",".join(HEADER).encode())
        )
        for name in () if is_ours else (_SHEET, _REPORT, FEEDBACK):
            if (path / name).exists():
                raise UsageError(
                    f"{path / name} was not written by mutagrade, and is never overwritten. Choose another --out."
                )

    def begin(self, pages: Sequence[str]) -> None:
        page_list = self.path / _PAGE_LIST
        listed = page_list.read_text(encoding="utf-8").split() if page_list.exists() else []
        self._stale_pages = set(listed) - set(pages)  # of students who have left the class
        write_atomically(page_list, "\n".join(sorted({*listed, *pages})))

    def write_page(self, page: str, html: str) -> None:
        write_atomically(self.path / FEEDBACK / page, html)

    def finish(self, sheet: str, report: Iterable[str]) -> None:
        write_atomically(self.path / _SHEET, sheet)
        write_atomically(self.path / _REPORT, report)
        for page in self._stale_pages:
            (self.path / FEEDBACK / Path(page).name).unlink(missing_ok=True)
        for partial in (*self.path.glob(".*.partial"), *self.path.glob(f"{FEEDBACK}/.*.partial")):  # of a killed run
            partial.unlink(missing_ok=True)
        shutil.rmtree(self.finished.folder, ignore_errors=True)
