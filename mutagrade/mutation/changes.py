"""Where a mutant is, and how it differs from the code."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff

from msgspec import structs

from ..source.code import Edit, Mutant, Unit
from .results import MatrixReport, MutantResult

_CONTEXT = 2
_HUNK = re.compile(r"(?<= [-+])\d+")


def main_edit(units: Sequence[Unit], mutant: Mutant) -> Edit:
    """For a mutant that could not be built, an edit that changes nothing."""
    return mutant.edits[0] if mutant.edits else Edit.between(units[0], units[0].reference)


def _hunks(edit: Edit, context: int) -> Iterator[str]:
    """Only the lines around the edit are compared, as a file may have thousands of mutants."""
    text, start, end = edit.unit.reference, edit.start + 1, edit.end
    for _ in range(context + 1):
        start = text.rfind("\n", 0, max(start - 1, 0)) + 1
        end = text.find("\n", end) + 1 or len(text)
    before, after = text[start:end], text[start : edit.start] + edit.replacement + text[edit.end : end]
    skipped = text.count("\n", 0, start)
    old, new = (each.removesuffix("\n").split("\n") for each in (before, after))
    lines = unified_diff(old, new, lineterm="", n=context)
    for line in list(lines)[2:]:  # without the two file names
        is_head = line.startswith("@@")
        yield _HUNK.sub(lambda number: str(edit.unit.line_on_disk(int(number[0]) + skipped)), line) if is_head else line


def diff_of(mutant: Mutant) -> str:
    """In the unified format, numbered as in the file on disk."""
    context = _CONTEXT if mutant.origin == "named" else 0
    return "".join(f"{line}\n" for edit in mutant.edits[:1] for line in _hunks(edit, context))


def located(
    units: Sequence[Unit], report: MatrixReport, mutants: Sequence[Mutant], *, with_diffs: bool
) -> MatrixReport:
    by_id = {mutant.id: mutant for mutant in mutants}

    def placed(result: MutantResult) -> MutantResult:
        mutant = by_id[result.id]
        edit = main_edit(units, mutant)
        return structs.replace(
            result,
            file=edit.unit.reference_path,
            line=edit.line,
            function=edit.function,
            symptom="" if report.is_project else result.symptom,
            diff=diff_of(mutant) if with_diffs else "",
            private=mutant.private if with_diffs else "",
        )

    return structs.replace(report, mutants=tuple(map(placed, report.mutants)))
