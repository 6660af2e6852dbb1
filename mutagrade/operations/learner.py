"""`start`, `check`, `diff` and `status` on a learner's own files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ExerciseError, UsageError
from ..exercise.catalog import Catalog
from ..exercise.model import Exercise
from ..files import write_new
from ..grading.results import CheckReport, DiffReport, Result, Standing, StartReport, Verdict
from ..submission.work import Unusable, Work, folder_work, work_at
from .check import Checker, RefDeps, check_ref_deps
from .options import Options
from .session import Session


def start(exercise: Exercise, path: Path) -> StartReport:
    is_file = path.suffix == ".py" and not path.is_dir()
    if is_file and len(exercise.units) > 1:
        raise UsageError(f"{exercise.id} has several files. Give a folder for them.")
    written, kept = [], []
    for unit in exercise.units:
        target = path if is_file else path / unit.path
        if os.path.lexists(target):
            kept.append(str(target))
        else:
            write_new(target, unit.stubs[0])
            written.append(str(target))
    return StartReport(exercise.id, tuple(written), tuple(kept))


@contextmanager
def _opened(exercise: Exercise, path: Path) -> Iterator[Work]:
    if path.suffix.lower() == ".zip" and path.is_file():
        from ..submission.roster import single_submission

        with single_submission(path).open(exercise) as work:
            yield work
    else:
        yield work_at(exercise, path)


def check(exercise: Exercise, path: Path, kind: str | None, ref_deps: RefDeps, options: Options | None) -> CheckReport:
    check_ref_deps(exercise, ref_deps)
    try:
        with _opened(exercise, path) as work, Session(options) as session:
            return Checker(session, ref_deps).check(exercise, work, kind)
    except Unusable as error:
        return CheckReport(exercise.id, Verdict(Result.NOT_STARTED), str(error))


def diff(exercise: Exercise, path: Path, spoil: bool, ref_deps: RefDeps, options: Options | None) -> DiffReport:
    from difflib import unified_diff

    if not spoil and (report := check(exercise, path, None, ref_deps, options)).verdict.result is not Result.PASS:
        cause = report.message or "the solution does not pass yet"
        return DiffReport(
            exercise.id,
            None,
            report.verdict.result,
            f"{cause}. The diff shows the reference: pass first, or add --spoil.",
        )
    with _opened(exercise, path) as work:
        texts = [work.text(unit) for unit in exercise.units]
        if not any(text is not None for text in texts):
            return DiffReport(
                exercise.id, None, Result.NOT_STARTED, work.absence or f"{exercise.units[0].path} is missing"
            )
    lines = [
        line
        for unit, text in zip(exercise.units, texts, strict=True)
        for line in unified_diff(
            (text or "").splitlines(True),
            unit.reference.splitlines(True),
            f"yours/{unit.path}",
            f"reference/{unit.path}",
        )
    ]
    return DiffReport(exercise.id, "".join(lines))


def status(catalog: Catalog, folder: Path, ref_deps: RefDeps, options: Options | None) -> list[Standing]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give the learner's folder.")
    work, standings = folder_work(folder), []
    known: dict[str, CheckReport] = {}
    with Session(options) as session:
        checker = Checker(session, ref_deps)
        for listing, exercise in catalog.entries():
            if exercise is None:
                standings.append(
                    Standing(
                        listing.id,
                        listing.title,
                        Result.ERROR if listing.state == "broken" else "unsupported",
                        message=listing.reason,
                    )
                )
                continue
            try:
                report = known[exercise.id] = known.get(exercise.id) or checker.check(exercise, work, known=known)
            except ExerciseError as error:
                report = CheckReport(exercise.id, Verdict(Result.ERROR), str(error))
            verdict = report.verdict
            names = dict.fromkeys(finding.name or finding.clause for finding in report.findings)
            standings.append(
                Standing(
                    exercise.id,
                    exercise.title,
                    verdict.result,
                    verdict.score,
                    verdict.assisted,
                    report.message or "; ".join(names),
                )
            )
    return standings
