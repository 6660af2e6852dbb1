"""`status`: where a learner stands in every exercise."""

from pathlib import Path

from msgspec import structs

from ..engine.checker import Checker, Reports
from ..engine.session import Session
from ..errors import ExerciseError, UsageError
from ..exercise.catalog import Catalog, Listing
from ..grading.readiness import RefDeps, without_tests
from ..grading.results import CheckReport, CheckResult, Standing
from ..grading.rows import shortfall
from ..options import Options
from ..submission.work import folder_work


def _standing(listing: Listing, report: CheckReport | None) -> Standing:
    if report is None:
        if listing.state == "broken":
            return Standing(listing.id, listing.title, CheckResult.ERROR, message=listing.reason)
        return Standing(listing.id, listing.title, "unsupported", message=listing.reason)
    mistakes = dict.fromkeys(finding.name or finding.clause for finding in report.findings)
    verdict, message = report.verdict, report.message or "; ".join(mistakes) or shortfall(report.learner_tests)
    return Standing(listing.id, listing.title, verdict.result, verdict.score, verdict.assisted, message)


def status(catalog: Catalog, folder: Path, ref_deps: RefDeps, options: Options | None) -> list[Standing]:
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give the learner's folder.")
    work = folder_work(folder)
    known: Reports = {}
    standings = {}
    with Session(options) as session:
        checker = Checker(session, ref_deps)
        for listing, exercise in catalog.entries():
            report = None
            if exercise is not None:
                try:
                    report = known[exercise.id] = known.get(exercise.id) or checker.check(exercise, work, known)
                except ExerciseError as error:
                    report = without_tests(exercise.id, CheckResult.ERROR, str(error))
            standings[listing] = _standing(listing, report)
    passed = {each.id for each in standings.values() if each.result is CheckResult.PASS}
    return [
        structs.replace(each, is_next=each.result is CheckResult.NOT_STARTED and passed.issuperset(listing.deps))
        for listing, each in standings.items()
    ]
