"""Learns from the tests that a solution passes which of its differences from the reference are only of form."""

from collections.abc import Collection, Iterator, Sequence

from .book import CallBook
from .equality import only_adds_lines
from .model import PROGRAM
from .shrinking import Failure, is_mere_form


class AllowedForms:
    def __init__(self, book: CallBook, failed: Collection[str], failures: Sequence[Failure]) -> None:
        """`failed` has the ids of the tests that the solution fails, and `failures` all its differing calls."""
        self._book = book
        self.failed_calls = {each.call.text for test in failed for each in book.tests.get(test, ())}
        passed = {each.call.text for test, calls in book.tests.items() if test not in failed for each in calls}
        accepted = [each for each in failures if each.case.call.text in passed - self.failed_calls]
        printing = [each for each in accepted if each.case.call.name in book.printers]
        # The tests accept other words than the reference's from the first names, and further lines from the second.
        self.freely_worded = {each.case.call.name for each in printing if not each.holds(only_adds_lines, book)}
        self._talkative = {each.case.call.name for each in printing} - self.freely_worded
        # A program that passes a test, and yet crashes here on the same input, needs a process of its own.
        self._is_run_unfairly = any(
            each.case.call.name == PROGRAM and not is_mere_form(book, each, print_is_form=True) for each in accepted
        )

    def matters(self, failure: Failure) -> bool:
        call = failure.case.call
        if call.name == PROGRAM and self._is_run_unfairly:
            return False
        only_adds = call.name in self._talkative and failure.holds(only_adds_lines, self._book)
        is_free = only_adds or call.name in self.freely_worded
        return call.text in self.failed_calls or not is_mere_form(self._book, failure, print_is_form=is_free)

    def notes(self) -> Iterator[str]:
        for name in sorted(self.freely_worded & self._book.rules.keys()):
            yield (
                f"{'The program' if name == PROGRAM else name} words its output otherwise than the reference. "
                "The tests accept that, so what it prints was not compared on further inputs."
            )
