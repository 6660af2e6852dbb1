"""The program that a Gradescope bundle runs. It grades ROOT/submission into ROOT/results/results.json."""

import os
import sys
import tempfile
import time
from pathlib import Path

import msgspec

from .. import bundled
from ..classroom.bundle import BundleSettings, missing_tests
from ..errors import HarnessError, MutagradeError
from ..exercise.catalog import Catalog
from ..files import write_atomically
from ..options import Options
from ..process.confinement import available_layers, can_switch_user
from ..process.session import Session
from ..process.users import close_off
from ..report.gradescope import Protection, results_json
from ..solution.checker import Checker, prepare
from ..solution.files.handed_in import single_submission
from ..solution.readiness import untested_report
from ..solution.results import CheckReport, CheckResult
from ..text import count

_SOFTWARE = ("venv", "python", "uv")  # These folders are installed by setup.sh.


def _guard(root: Path, temporary: Path) -> tuple[list[Path], str]:
    """Closes the autograder's files to the separate users that candidates run as.

    Returns the folders that they may read only in part, or no folders and the reason why it cannot be done.
    """
    if os.geteuid() != 0:
        return [], "the autograder does not run as root"
    if not bundled.ROOT.is_relative_to(root):
        return [], f"mutagrade is installed outside {root}"
    for folder in (root, root / "source", temporary):
        folder.chmod(0o755)
    if not can_switch_user([root / "source", temporary]):
        return [], f"other users cannot read Python or {root}"
    os.umask(0o077)
    for path in (bundled.ROOT, bundled.TEMPLATE, *(each for each in root.iterdir() if each.name not in _SOFTWARE)):
        close_off(path)
    return [root / "source", bundled.ROOT, temporary], ""


def _report(root: Path, settings: BundleSettings, guarded: list[Path]) -> CheckReport:
    # One job runs at a time, as the default container has half a core and 768 MB for everything.
    options = Options(seed=settings.seed, jobs=1, cache=False)
    try:
        exercise = Catalog(settings.course).load(settings.exercise)
        with Session(options, guarded=guarded) as session:
            checker = Checker(session, settings.ref_deps, settings.lenient)
            prepared, _ = prepare(checker, exercise, single_submission(root / "submission"))
            report = checker.report(exercise, prepared)
        if missing := missing_tests(settings, report):
            print(f"Skipped here: {', '.join(missing)}")  # Only the staff see this, as a test may be withheld.
            raise HarnessError(
                f"{count(len(missing), 'test')} that ran for the instructor cannot run here. "
                "Add what the tests need to setup.sh or requirements.txt in the bundle."
            )
        return report
    except MutagradeError as error:
        return untested_report(settings.exercise, CheckResult.ERROR, str(error))


def autograde(root: Path) -> str:
    """Grades the submission, and returns a summary of the sandbox for the staff."""
    started = time.monotonic()
    os.chdir(root / "source")
    settings = msgspec.json.decode(Path("settings.json").read_bytes(), type=BundleSettings)
    with tempfile.TemporaryDirectory(prefix="autograder-") as temporary:
        guarded, why_not = _guard(root, Path(temporary).resolve())
        tempfile.tempdir = temporary
        report = _report(root, settings, guarded)
    protection = Protection(available_layers(), why_not)
    results = results_json(report, settings.points, time.monotonic() - started, protection)
    write_atomically(root / "results" / "results.json", results)
    return protection.summary


if __name__ == "__main__":
    print(autograde(Path(sys.argv[1]).resolve()))  # Gradescope shows this to the staff alone.
