"""Each command's arguments and output. Each imports its report when it runs, so that `--help` loads next to nothing."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import click

import mutagrade

from . import parameters as shared
from .output import Invocation, echo, progress_bar


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(mutagrade.__version__, prog_name="mutagrade")
def cli() -> None:
    """Grade solutions with tests, and tests with mutants.

    ID is a bundled exercise, an exercise folder or, with --course, a module. PATH is a
    solution file or a learner's folder.

    Exit codes: 0 pass, 1 fail, 2 not started, 3 blocked, 4 contract drift, 5 error, 130 interrupted.
    """


@cli.command("list")
@shared.course
@shared.as_json
@click.pass_obj
def list_command(run: Invocation, course: str | None) -> int:
    """List the exercises."""
    from ..report.summaries import list_lines

    listings = mutagrade.list_exercises(course=course)
    return run.finish({"exercises": listings}, lambda: list_lines(listings))


@cli.command()
@shared.path
@shared.ref_deps
@shared.verbose
@shared.runs_code
@click.pass_obj
def status(run: Invocation, /, verbose: bool, **arguments: Any) -> int:
    """Show where a learner stands in each exercise."""
    from ..report.progress_text import status_lines

    with progress_bar("checking"):
        standings = mutagrade.status(**arguments)
    return run.finish({"exercises": standings}, lambda: status_lines(standings, verbose))


@cli.command()
@shared.exercise
@shared.path
@shared.course
@shared.as_json
@click.pass_obj
def start(run: Invocation, /, **arguments: Any) -> int:
    """Write the stub to start from; never overwrites."""
    from ..report.progress_text import start_lines

    report = mutagrade.start(**arguments)
    return run.finish(report, lambda: start_lines(report))


@cli.command()
@shared.exercise
@shared.course
@shared.as_json
@click.pass_obj
def tests(run: Invocation, /, **arguments: Any) -> int:
    """List the course tests, and why each exists."""
    from ..report.summaries import catalogue_lines

    headers = mutagrade.list_tests(**arguments)
    return run.finish({"tests": headers}, lambda: catalogue_lines(headers))


@cli.command()
@shared.exercise
@shared.path
@click.option("--kind", metavar="K", help="Run only tests of this kind; the verdict is then partial.")
@shared.ref_deps
@shared.lenient
@click.option("--junit", metavar="F", help="Also write the results as JUnit XML.")
@shared.verbose
@shared.runs_code
@click.pass_obj
def check(run: Invocation, /, verbose: bool, **arguments: Any) -> int:
    """Grade a solution; the exit code is the verdict."""
    from ..report.check_text import check_lines, learner_tests_lines

    report = mutagrade.check(**arguments)

    def lines() -> Iterator[str]:
        yield from check_lines(report, verbose)
        if report.learner_tests:
            yield from learner_tests_lines(report.learner_tests)

    return run.finish(report, lines, report.exit)


@cli.command()
@shared.exercise
@shared.path
@click.option("--spoil", is_flag=True, help="Show the reference although the solution does not pass.")
@shared.ref_deps
@shared.runs_code
@click.pass_obj
def diff(run: Invocation, /, **arguments: Any) -> int:
    """Compare a passing solution with the reference."""
    from ..report.summaries import diff_lines

    report = mutagrade.diff(**arguments)
    return run.finish(report, lambda: diff_lines(report), report.exit)


def _with_partial_results(
    command: Callable[..., "mutagrade.MatrixReport"], arguments: dict[str, Any]
) -> "mutagrade.MatrixReport":
    try:
        with progress_bar("mutants") as progress:
            return command(progress=progress, **arguments)
    except mutagrade.Interrupted as interruption:
        return interruption.report


@cli.command()
@shared.source
@click.option("--tests", metavar="PATH", help="Use these tests in place of the course's or the project's.")
@click.option("--mutants", type=shared.WHICH, default="named", help="For an exercise (default: named).")
@shared.first_kill
@shared.since
@shared.only
@shared.import_time
@shared.python
@shared.bound
@shared.borrow_from
@shared.html
@shared.stryker
@shared.runs_code
@click.pass_obj
def matrix(run: Invocation, /, **arguments: Any) -> int:
    """Show which test kills which mutant."""
    from ..report.matrix_text import matrix_lines

    report = _with_partial_results(mutagrade.matrix, arguments)
    return run.finish(report, lambda: matrix_lines(report), report.exit)


@cli.command()
@shared.source
@click.argument("tests", required=False)
@click.option("--suggest", metavar="F", help="Write tests that kill the survivors to this new file.")
@click.option("--threshold", type=float, metavar="0..1", help="The score to reach (default: the exercise's, or 0.8).")
@shared.since
@shared.only
@shared.import_time
@shared.python
@shared.html
@shared.stryker
@click.option("--mutants", type=shared.WHICH, help="Default: all if there are inputs or a probe, else named.")
@shared.first_kill
@shared.bound
@shared.borrow_from
@shared.verbose
@shared.runs_code
@click.pass_obj
def mutate(run: Invocation, /, verbose: bool, **arguments: Any) -> int:
    """Grade a test suite by the mutants that it kills.

    SOURCE is a file or a package of any pytest project. With no arguments, it is the project in this folder.
    """
    from ..report.matrix_text import mutate_lines, suggestion_lines

    report = _with_partial_results(mutagrade.mutate, arguments)

    def lines() -> Iterator[str]:
        yield from mutate_lines(report, verbose)
        if arguments["suggest"] and not report.is_unfinished:
            yield from suggestion_lines(report, arguments["suggest"])

    return run.finish(report, lines, report.exit)


@cli.command()
@shared.optional_exercise
@click.option("--seeds", type=int, default=0, metavar="N", help="Measure each randomised test over N seeds.")
@shared.runs_code
@click.pass_obj
def verify(run: Invocation, /, **arguments: Any) -> int:
    """Run every claim of an exercise, or of them all."""
    from ..report.summaries import verify_lines

    with progress_bar("verifying"):
        report = mutagrade.verify(**arguments)
    return run.finish(report, lambda: verify_lines(report), report.exit)


@cli.command()
@click.argument("folder", metavar="DIR")
@click.option("--reference", metavar="FILE", help="Your solution.")
@click.option("--tests", metavar="PATH", help="Its pytest or unittest tests: a file or a folder.")
@click.option("--module", metavar="NAME", help="The module that the tests import, if that is unclear.")
@click.option("--stub", metavar="FILE", help="The file that learners start from.")
@shared.as_json
@click.pass_obj
def new(run: Invocation, /, folder: str, **arguments: Any) -> int:
    """Make an exercise of your solution and tests, or write an example."""
    from ..report.summaries import new_lines

    exercise = mutagrade.new(folder, **arguments)
    run.exercise_id = exercise.id
    return run.finish({"path": folder}, lambda: new_lines(exercise, folder))


@cli.command()
@shared.exercise
@click.argument("submissions")
@click.option("--out", metavar="DIR", required=True, help="Where grades.csv, report.html and feedback/ go.")
@shared.ref_deps
@shared.lenient
@click.option("--platform", type=shared.PLATFORMS, help="Whose download this is (default: go by the names).")
@click.option("--gradebook", metavar="FILE", help="The platform's exported CSV; a filled copy goes to --out.")
@click.option("--column", metavar="NAME", help="The gradebook's column to fill.")
@click.option("--points", type=float, metavar="P", help="What a full score is worth (default: as in the gradebook).")
@click.option("--late-penalty", type=float, default=0.0, metavar="0..1", help="The share to take off a late score.")
@click.option("--overrides", metavar="FILE", help="A CSV file of scores that you set: student, score, reason.")
@click.option("--after-due-date", is_flag=True, help="Show the tests that the rubric withholds until then.")
@click.option("--require-sandbox", is_flag=True, help="Refuse to run unless every sandbox layer is on.")
@shared.runs_code
@click.pass_obj
def grade(run: Invocation, /, **arguments: Any) -> int:
    """Grade a whole class from a folder or zip."""
    from ..commands.grade import active_layers
    from ..report.summaries import class_lines, sandbox_line

    echo(sandbox_line(active_layers(arguments["options"], required=arguments["require_sandbox"])), sys.stderr)
    with progress_bar("submissions") as progress:
        report = mutagrade.grade(progress=progress, **arguments)
    return run.finish(report, lambda: class_lines(report), report.exit)


@cli.command()
@shared.exercise
@click.argument("submissions")
@click.option("--suggest", metavar="F", help="Write tests that catch every wrong submission to this new file.")
@shared.ref_deps
@shared.runs_code
@click.pass_obj
def learn(run: Invocation, /, course: str | None, **arguments: Any) -> int:
    """Keep a class's common mistakes as named mutants."""
    from ..report.summaries import learn_lines

    arguments["exercise"] = mutagrade.load(arguments["exercise"], course=course)
    with progress_bar("submissions") as progress:
        report = mutagrade.learn(progress=progress, **arguments)
    return run.finish(report, lambda: learn_lines(report, arguments["suggest"]))


@cli.command()
@shared.exercise
@click.option("--out", metavar="ZIP", required=True, help="The bundle to upload.")
@click.option("--points", type=float, default=100, show_default=True, help="What a full score is worth.")
@click.option("--minutes", type=int, default=40, show_default=True, help="The time that you allow on Gradescope.")
@shared.ref_deps
@shared.lenient
@shared.seed
@shared.course
@shared.as_json
@click.pass_obj
def gradescope(run: Invocation, /, **arguments: Any) -> int:
    """Build a Gradescope autograder bundle."""
    from ..report.style import paint

    mutagrade.gradescope(**arguments)
    out, points = arguments["out"], arguments["points"]
    return run.finish(
        {"path": out}, lambda: [paint(f"Wrote {out}. Upload it as the autograder, worth {points:g} points.")]
    )
