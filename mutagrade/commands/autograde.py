"""What a Gradescope bundle runs: grade ROOT/submission into ROOT/results/results.json."""

import json
import os
import time
from pathlib import Path

from ..engine.checker import Checker
from ..engine.session import Session
from ..errors import MutagradeError
from ..exercise.catalog import Catalog
from ..files import write_atomically
from ..grading.readiness import without_tests
from ..grading.results import CheckResult
from ..options import Options
from ..report.gradescope import results_json
from ..submission.roster import single_submission
from ..submission.work import Unusable


def autograde(root: Path) -> None:
    started = time.monotonic()
    os.chdir(root / "source")
    settings = json.loads(Path("settings.json").read_text(encoding="utf-8"))
    # One job: the default container has half a core and 768 MB for everything.
    options = Options(seed=settings["seed"], jobs=1, cache=False)
    try:
        exercise = Catalog().load(settings["exercise"])
        with single_submission(root / "submission").open(exercise) as work, Session(options) as session:
            report = Checker(session, settings["ref_deps"]).check(exercise, work, {})
    except Unusable as error:
        report = without_tests(settings["exercise"], CheckResult.NOT_STARTED, str(error))
    except MutagradeError as error:
        report = without_tests(settings["exercise"], CheckResult.ERROR, str(error))
    results = results_json(report, settings["points"], time.monotonic() - started)
    write_atomically(root / "results" / "results.json", results)
