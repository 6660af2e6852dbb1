"""What a Gradescope bundle runs: `python -m mutagrade.cli.autograder ROOT`."""

import json
import os
import sys
import time
from pathlib import Path

from ..api import load
from ..errors import MutagradeError
from ..files import write_atomically
from ..grading.results import CheckReport, Result, Verdict
from ..operations.check import Checker
from ..operations.options import Options
from ..operations.session import Session
from ..report.gradescope import results_json
from ..submission.roster import single_submission
from ..submission.work import Unusable


def main(root: Path) -> None:
    started = time.monotonic()
    os.chdir(root / "source")
    settings = json.loads(Path("settings.json").read_text(encoding="utf-8"))
    # One job: the default container has half a core and 768 MB for everything.
    options = Options(seed=settings["seed"], jobs=1, cache=False)
    try:
        exercise = load(settings["exercise"])
        with single_submission(root / "submission").open(exercise) as work, Session(options) as session:
            report = Checker(session, settings["ref_deps"]).check(exercise, work)
    except MutagradeError as error:
        result = Result.NOT_STARTED if isinstance(error, Unusable) else Result.ERROR
        report = CheckReport(settings["exercise"], Verdict(result), str(error))
    write_atomically(
        root / "results" / "results.json",
        results_json(report, settings["points"], time.monotonic() - started),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
