"""Describes a shard so that others can be checked against it, and joins shards into the report of one run."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from msgspec import structs

from .. import __version__
from ..errors import UsageError
from ..project.layout import own_python_files
from ..project.model import Project
from ..shelf import Shelf
from ..store import digest
from ..text import count, some
from .accepted import FILE
from .listing import Share
from .results import MatrixReport, MutantResult, MutantStatus, Shard
from .scores import rescored, with_advice_on_tests, with_noticed_lines

T = TypeVar("T")


def _fingerprint(project: Project, settings: object) -> str:
    """Hashes the code and the tests, but nothing that differs between two checkouts, such as paths or line ends."""
    root, config = project.root, [project.root / project.suite.config] if project.suite.config else []
    files = (file for file in (*own_python_files(root), root / FILE, *config) if file.is_file())
    contents = [digest(file.name, file.read_bytes().replace(b"\r\n", b"\n")) for file in files]
    units = [(each.reference_path, each.own_lines and sorted(each.own_lines)) for each in project.units]
    tests = [path.removeprefix(str(root)) for path in project.suite.paths]
    return digest(__version__, contents, units, tests, project.suite.options, settings)


def as_shard(
    report: MatrixReport,
    project: Project,
    share: Share,
    places: Iterable[int],
    settings: object,
    *,
    has_all_mutants: bool,
) -> MatrixReport:
    """`settings` has the options that all the shards must share."""
    fingerprint = _fingerprint(project, (settings, report.threshold, report.first_kill))
    files = {mutant.file for mutant in report.mutants}
    sources = {file: text for file, text in project.saved_texts.items() if file in files}
    shard = Shard(*share, fingerprint, tuple(places), sources, has_all_mutants)
    return structs.replace(report, passed=False, shard=shard)


def as_whole(report: MatrixReport, *, has_all_mutants: bool) -> MatrixReport:
    """Settles what only all the results together can."""
    notes = list(report.notes)
    if report.only_imported:
        notes.append(f"Left out {count(report.only_imported, 'mutant')} of code that runs only on import.")
    if stopped := [f"{each.name}: {each.reason}" for each in report.mutants if each.killed_by and each.reason]:
        notes.append(
            f"{count(len(stopped), 'mutant')} failed on trying to change your other files, such as {stopped[0]}."
        )
    report = structs.replace(report, mutants=with_noticed_lines(report.mutants), notes=tuple(notes))
    return rescored(with_advice_on_tests(report, has_all_mutants=has_all_mutants))


def _require_complete(shards: Sequence[tuple[str, Shard]]) -> None:
    (first_name, first), numbers = shards[0], dict[int, str]()
    for name, shard in shards:
        if shard.count != first.count:
            raise UsageError(
                f"{name} is one of {shard.count} shards, and {first_name} one of {first.count}. Use one N."
            )
        if shard.fingerprint != first.fingerprint:
            fix = "Run every shard on the same commit, with the same flags."
            raise UsageError(f"{name} comes from other code, tests or options than {first_name}. {fix}")
        if shard.number in numbers:
            raise UsageError(f"{numbers[shard.number]} and {name} are both shard {shard.number}. Give each shard once.")
        numbers[shard.number] = name
    if len(numbers) < first.count:
        missing = [f"{number}/{first.count}" for number in range(1, first.count + 1) if number not in numbers]
        raise UsageError(f"a shard is missing: {some(missing, 5)}. Give the --json output of each.")


def _joined(parts: Iterable[Iterable[T]]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(parts)))


def _in_order(reports: Sequence[MatrixReport]) -> Iterator[MutantResult]:
    placed = [zip(each.shard.places, each.mutants, strict=True) for each in reports if each.shard]
    return (result for _, result in heapq.merge(*placed, key=lambda pair: pair[0]))


def _with_flaky_kills_withdrawn(report: MatrixReport) -> MatrixReport:
    """Each shard has withdrawn the kills of the tests that it found flaky, but another shard may have found more."""
    mutants, lost = Shelf[MutantResult](), 0
    for result in report.mutants:
        killers = tuple(test for test in result.killed_by if test not in report.flaky)
        if result.killed_by and not killers:
            result, lost = structs.replace(result, status=MutantStatus.NOT_RUN), lost + 1
        mutants.append(structs.replace(result, killed_by=killers))
    note = (
        f"Only a test that another shard found flaky has killed {count(lost, 'mutant')}, so the run is incomplete. "
        f"Mend or deselect {some(report.flaky, 5)}, and run it again."
    )
    return structs.replace(report, mutants=mutants, notes=(*report.notes, note) if lost else report.notes)


def merged(named: Sequence[tuple[str, MatrixReport]]) -> tuple[MatrixReport, dict[str, str]]:
    """Returns the whole report, and the text of each file in it. The shards' names are for error messages."""
    shards = []
    for name, report in named:
        if report.shard is None or len(report.shard.places) != len(report.mutants):
            raise UsageError(f"{name} is not a shard's report. Make each with `mutagrade mutate --shard K/N --json`.")
        if report.is_unfinished and not report.is_out_of_time:
            raise UsageError(f"{name} comes from a shard that was interrupted. Run that shard again.")
        shards.append((name, report.shard))
    _require_complete(shards)
    reports = sorted((report for _, report in named), key=lambda each: each.shard.number if each.shard else 0)
    whole = structs.replace(
        next((each for each in reports if each.tests), reports[0]),  # A shard with nothing to run has no tests.
        mutants=Shelf(_in_order(reports)),
        shard=None,
        flaky=_joined(each.flaky for each in reports),
        notes=_joined(each.notes for each in reports),
        outdated=_joined(each.outdated for each in reports),
        catch_rates=_joined(each.catch_rates for each in reports),
        reused=sum(each.reused for each in reports),
        only_imported=sum(each.only_imported for each in reports),
        is_unfinished=any(each.is_unfinished for each in reports),
        is_out_of_time=any(each.is_out_of_time for each in reports),
    )
    whole = _with_flaky_kills_withdrawn(whole) if whole.flaky else whole
    return as_whole(whole, has_all_mutants=shards[0][1].has_all_mutants), {
        file: text for _, shard in shards for file, text in shard.sources.items()
    }
