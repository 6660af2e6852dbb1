"""The author's commands."""

from pathlib import Path
from typing import Annotated

from ..authoring.learn import learn_from_class
from ..authoring.new import write_exercise
from ..authoring.results import LearnReport, VerifyReport
from ..authoring.verify import verify_all, verify_exercise
from ..errors import UsageError
from ..exercise.catalog import Catalog, StrPath
from ..exercise.model import Exercise
from ..options import Argument, Flag, Options, Progress, no_progress
from .parameters import (
    Course,
    Encoding,
    Id,
    Lend,
    Only,
    Seeds,
    check_encoding,
    check_seeds,
    load,
    optional_path,
)


def new(
    folder: Annotated[StrPath, Argument("DIR")],
    *,
    reference: Annotated[StrPath | None, Flag("PATH", "Your solution: a file, a notebook or a package.")] = None,
    tests: Annotated[StrPath | None, Flag("PATH", "Its pytest or unittest tests, or a text file of doctests.")] = None,
    module: Annotated[str | None, Flag("NAME", "The module that the tests import, if that is unclear.")] = None,
    stub: Annotated[StrPath | None, Flag("PATH", "The file or folder that learners start from.")] = None,
) -> Exercise:
    """Make an exercise of your solution and tests in a new or empty folder.

    Without tests, take the solution's doctests, or else guess inputs and write a first suite.
    Without a solution, write a small example.
    """
    return write_exercise(Path(folder), optional_path(reference), optional_path(tests), module, optional_path(stub))


def verify(
    exercise: Annotated[Exercise | StrPath | None, Argument("[ID]")] = None,
    *,
    seeds: Seeds = 0,
    only: Only = (),
    course: Course = None,
    options: Options | None = None,
) -> VerifyReport:
    """Run every claim of an exercise. Without one, do so for every bundled exercise or the whole course."""
    check_seeds(seeds)
    if exercise is None and only:
        raise UsageError("--only needs one exercise. Give its id or its folder.")
    if exercise is None:
        return verify_all(Catalog(course), seeds, options)
    return verify_exercise(load(exercise, course=course), seeds, options, only)


def learn(
    exercise: Id,
    submissions: StrPath,
    *,
    suggest: Annotated[
        StrPath | None, Flag("F", "Write tests that catch every wrong submission to this new file.")
    ] = None,
    ref_deps: Lend = None,
    encoding: Encoding = None,
    progress: Progress | None = None,
    course: Course = None,
    options: Options | None = None,
) -> LearnReport:
    """Add a named mutant to the exercise for each mistake that several submissions share."""
    loaded = load(exercise, course=course)
    check_encoding(encoding)
    return learn_from_class(
        loaded, Path(submissions), optional_path(suggest), ref_deps, encoding, options, progress or no_progress
    )
