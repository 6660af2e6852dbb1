"""The files that `mutate` and `matrix` write beside their output."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..files import PAGE, STRYKER, refuse_foreign, write_report
from ..grading.results import MatrixReport
from ..source.code import Mutant, Unit


class ReportFiles(NamedTuple):
    html: Path | None
    stryker: Path | None

    def refuse_foreign(self) -> None:
        if self.html:
            refuse_foreign(self.html, PAGE)
        if self.stryker:
            refuse_foreign(self.stryker, STRYKER)

    def write(
        self, title: str, units: Sequence[Unit], report: MatrixReport, mutants: Sequence[Mutant], threshold: float
    ) -> None:
        if self.html:
            from .pages import matrix_page

            write_report(self.html, PAGE, matrix_page(title, units, report))
        if self.stryker:
            from .stryker import stryker_json

            write_report(self.stryker, STRYKER, stryker_json(units, report, mutants, threshold))
