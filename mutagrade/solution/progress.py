"""A learner's way through the exercises: the stubs to start from, where they stand, and the diff at the end."""

import os
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from pathlib import Path

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..exercise.catalog import Catalog, Listing
from ..exercise.model import Exercise
from ..exercise.stubs import changes
from ..files import write_new
from ..source.code import Unit
from .checker import Checker, Reports, open_work
from .files.work import folder_work
from .readiness import untested_report
from .results import CheckReport, CheckResult, DiffReport, Standing, StartReport, Upgrade
from .tests_grade import shortfall


def _upgrades(units: Iterable[Unit]) -> Iterator[Upgrade]:
    for unit in units:
        if unit.predecessor:
            asked = changes(unit).values()
            added = tuple(each.wanted for each in asked if each.is_missing)
            changed = tuple(each.wanted for each in asked if not each.is_missing)
            yield Upgrade(unit.path, unit.predecessor.owner, added, changed)


def write_stubs(exercise: Exercise, path: Path) -> StartReport:
    is_file = path.suffix == ".py" and not path.is_dir()
    if is_file and len(exercise.project.units) > 1:
        raise UsageError(f"{exercise.id} has several files. Give a folder for them.")
    written, kept = [], []
    for unit in exercise.project.units:
        target = path if is_file else path / unit.path
        if os.path.lexists(target):
            kept.append(str(target))
        else:
            write_new(target, unit.stubs[0])
            written.append(str(target))
    units, owed = exercise.project.units, exercise.assignment.owed_tests
    folder = path.parent if is_file else path
    return StartReport(
        exercise.id,
        tuple(written),
        tuple(kept),
        upgrades=tuple(_upgrades(units)),
        contracts=tuple(str(exercise.project.root / unit.contract_path) for unit in units if unit.contract_path),
        needs=tuple(each.id for each in exercise.assignment.dependencies),
        learner_tests=str(folder / owed.path) if owed else None,
        threshold=exercise.assignment.threshold if owed else None,
    )


def _standing(listing: Listing, report: CheckReport | None) -> Standing:
    if report is None:
        if listing.state == "broken":
            return Standing(listing.id, listing.title, CheckResult.ERROR, message=listing.reason)
        return Standing(listing.id, listing.title, "unsupported", message=listing.reason)
    mistakes = dict.fromkeys(finding.name or finding.clause for finding in report.findings)
    verdict, message = report.verdict, report.message or "; ".join(mistakes) or shortfall(report.learner_tests)
    return Standing(listing.id, listing.title, verdict.result, verdict.score, verdict.assisted, message)


def standings(checker: Checker, catalog: Catalog, folder: Path) -> list[Standing]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give the learner's folder.")
    work = folder_work(folder)
    known: Reports = {}
    found = {}
    for listing, exercise in catalog.entries():
        report = None
        if exercise is not None:
            try:
                report = known[exercise.id] = known.get(exercise.id) or checker.check(exercise, work, known)
            except ExerciseError as error:
                report = untested_report(exercise.id, CheckResult.ERROR, str(error))
        found[listing] = _standing(listing, report)
    passed = {each.id for each in found.values() if each.result is CheckResult.PASS}
    return [
        structs.replace(each, is_next=each.result is CheckResult.NOT_STARTED and passed.issuperset(listing.deps))
        for listing, each in found.items()
    ]


def diff_with_reference(exercise: Exercise, path: Path) -> DiffReport:
    units = exercise.project.units
    with open_work(exercise, path) as work:
        texts = [work.text(unit) for unit in units]
        if all(text is None for text in texts):
            return DiffReport(exercise.id, None, CheckResult.NOT_STARTED, work.absence or f"{units[0].path} is missing")
    lines: list[str] = []
    for unit, text in zip(units, texts, strict=True):
        yours, theirs = (text or "").splitlines(keepends=True), unit.reference.splitlines(keepends=True)
        lines += unified_diff(yours, theirs, f"yours/{unit.path}", f"reference/{unit.path}")
    return DiffReport(exercise.id, "".join(lines))
