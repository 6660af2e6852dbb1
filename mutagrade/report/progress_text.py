"""A learner's way through a course: the text of `start` and `status`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..grading.results import CheckResult, Standing, StartReport
from ..text import count, decimal, percent, some
from .check_text import TONES, result_label
from .style import paint, table, wrapped

_MOST_ROWS = 15
_MOST_IDS = 10
_NEED_WORK = (CheckResult.FAIL, CheckResult.DRIFT, CheckResult.BLOCKED, CheckResult.ERROR)


def start_lines(report: StartReport) -> Iterator[str]:
    yield from (paint(f"Wrote {path}") for path in report.written)
    yield from (paint(f"{path} already exists, and was left as it is.") for path in report.kept)
    for upgrade in report.upgrades:
        earlier = upgrade.previous_owner
        yield from wrapped(f"{report.id} takes over {upgrade.path} from {earlier}, whose tests must still pass.")
        yield from (paint(f"  add     {signature}") for signature in upgrade.adds)
        yield from (paint(f"  change  {signature}") for signature in upgrade.changes)
        if not (upgrade.adds or upgrade.changes):
            yield from wrapped(f"No signature is new. `mutagrade tests {report.id}` says what is asked of it.", 2)
    yield from (paint(f"The contract is {path}") for path in report.contracts)
    if report.learner_tests and report.threshold is not None:
        yield paint(f"Your own tests go in {report.learner_tests}")
        yield f"They must catch {percent(report.threshold)} of the planted bugs, and any that are required."
    if report.needs:
        yield from wrapped(f"It needs {some(report.needs, _MOST_IDS)}.")


def _rows(standings: Sequence[Standing]) -> list[str]:
    def row(standing: Standing) -> list[str]:
        label = result_label(standing.result) + (" (assisted)" if standing.assisted else "")
        score = decimal(standing.score) if standing.result in (CheckResult.PASS, CheckResult.FAIL) else ""
        about = standing.title if standing.result is CheckResult.NOT_STARTED else standing.message or standing.title
        return [paint(standing.id), paint(label, TONES.get(standing.result, "warn")), score, paint(about)]

    return table(["id", "result", "score", "about"], map(row, standings))


def status_lines(standings: Sequence[Standing], verbose: bool) -> Iterator[str]:
    """A long course gets rows only for what needs work."""
    if verbose or len(standings) <= _MOST_ROWS:
        yield from _rows(standings)
        return
    if unfinished := [each for result in _NEED_WORK for each in standings if each.result is result]:
        yield from _rows(unfinished[:_MOST_ROWS])
        yield ""
    yield from wrapped(
        some([each.id for each in standings if each.result is CheckResult.PASS], _MOST_IDS), 0, "Passed: "
    )
    yield from wrapped(some([each.id for each in standings if each.is_next], _MOST_IDS), 0, "Ready to start: ")
    results = Counter(str(each.result) for each in standings)
    tally = [f"{results[each]} {each.replace('_', ' ')}" for each in (*CheckResult, "unsupported") if results[each]]
    yield from wrapped(f"{count(len(standings), 'module')}: {', '.join(tally)}. --verbose lists them all.")
