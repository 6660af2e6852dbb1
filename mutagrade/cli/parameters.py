"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., int]


def _note_exercise(context: click.Context, _: click.Parameter, value: str | None) -> str | None:
    context.obj.exercise_id = value
    return value


def _parse_ref_deps(context: click.Context, _: click.Parameter, value: str | None) -> str | list[str] | None:
    if value is None or value in ("failing", "all"):
        return value
    return [name.strip() for name in value.split(",") if name.strip()] or "failing"


exercise = click.argument("exercise", metavar="ID", callback=_note_exercise)
optional_exercise = click.argument("exercise", metavar="[ID]", required=False, callback=_note_exercise)
path = click.argument("path", default=".")
as_json = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
verbose = click.option("--verbose", "-v", is_flag=True, help="Show everything, not just a screenful.")
course = click.option("--course", metavar="DIR", envvar="OL_COURSE_ROOT", help="Use the modules of this ol course.")
seed = click.option("--seed", type=int, default=0, metavar="N", help="Seed for randomised tests (default 0).")
ref_deps = click.option(
    "--ref-deps",
    metavar="[=all|=A,B]",
    callback=_parse_ref_deps,
    help="Lend the reference for dependencies that do not pass, for all, or for those named.",
)
lenient = click.option(
    "--lenient/--strict",
    default=None,
    help="Allow renamed parameters, a missing function and demo code, or not (default: the exercise's).",
)
first_kill = click.option("--first-kill", is_flag=True, help="Stop each mutant at its first kill.")
bound = click.option(
    "--bound", type=click.IntRange(0), metavar="N", help="How far an exercise's probe searches on a survivor."
)
borrow_from = click.option(
    "--with", "borrow_from", metavar="ID", help="Borrow that exercise's probe, solutions and mutants."
)
source = click.argument("exercise", metavar="[ID|SOURCE]", required=False, callback=_note_exercise)
since = click.option("--since", metavar="REF", help="Mutate only the lines that differ from this git revision.")
only = click.option("--only", metavar="NAME", multiple=True, help="Run only these mutants; * stands for any text.")
import_time = click.option(
    "--skip-import-time",
    "import_time",
    flag_value=False,
    default=True,
    type=bool,
    help="In a project, leave out code that runs only on import.",
)
python = click.option(
    "--python", metavar="PATH", help="In a project, its interpreter (default: the active environment, or its own)."
)
html = click.option("--html", metavar="F", help="Also write the results as a web page.")
stryker = click.option("--stryker", metavar="F", help="Also write a Stryker mutation report.")
PLATFORMS = click.Choice(["canvas", "moodle", "blackboard", "brightspace", "gradescope", "plain"], case_sensitive=False)
WHICH = click.Choice(["named", "generated", "all"])


def runs_code(command: Command) -> Command:
    """Adds --course, --json and the runner's options; the command gets the last as `options`."""

    @course
    @as_json
    @seed
    @click.option("--jobs", "-j", type=int, metavar="N", help="Children at once (default: every core).")
    @click.option("--no-cache", is_flag=True, help="Neither read nor store results.")
    @click.option("--isolation", type=click.Choice(["fork", "spawn"]), help="How children start (default: fork).")
    @click.option("--no-sandbox", is_flag=True, help="For trusted tests that need files or the network.")
    @wraps(command)
    def with_options(
        *arguments: Any,
        seed: int,
        jobs: int | None,
        no_cache: bool,
        isolation: Any,
        no_sandbox: bool,
        **rest: Any,
    ) -> int:
        from ..options import Options

        options = Options(seed=seed, jobs=jobs, cache=not no_cache, isolation=isolation, sandbox=not no_sandbox)
        return command(*arguments, options=options, **rest)

    return with_options
