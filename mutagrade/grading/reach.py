"""Which cases can notice a change to a line."""

from collections.abc import Iterable, Set


def cases_that_reach(
    places: Set[int], on_import: Set[int], by_cases: Iterable[tuple[Set[int], Iterable[int]]]
) -> list[int] | None:
    """The positions of a probe's cases that run one of the places. None if the import does: any may notice that."""
    if places & on_import:
        return None
    return sorted(position for reached, positions in by_cases if places & reached for position in positions)
