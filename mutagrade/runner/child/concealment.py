"""Keeps a student's tests to the behaviour of the code under test. It stops the easy ways to look at the code."""

import sys
from collections.abc import Collection
from types import CodeType
from typing import Any

from ...grading.learner_tests import INSPECTS

_CODE_ATTRIBUTES = {"__code__", "f_code", "gi_code", "cr_code", "ag_code"}
_SEARCHES_MEMORY = {"gc.get_objects", "gc.get_referents", "gc.get_referrers"}
# These hand code objects, or what is in them, to whoever calls them.
_GO_BETWEENS = {"dis", "pydoc", "copy", "pickle"}
_INSPECTING_FUNCTIONS = {"_getmembers", "getclosurevars"}


def forbid_inspection(candidate_folder: str, test_files: Collection[str]) -> None:
    """pytest, Hypothesis and `inspect.signature` read code objects for reasons of their own, and still may."""
    is_checking = False

    def is_asked_by_a_test() -> bool:
        frame = sys._getframe(2)
        code = frame.f_code
        is_written_by_tests = code.co_filename in test_files or code.co_filename == "<string>"
        is_go_between = frame.f_globals.get("__name__") in _GO_BETWEENS or code.co_name in _INSPECTING_FUNCTIONS
        return is_written_by_tests or is_go_between

    def is_candidates(holder: object, attribute: str) -> bool:
        code = getattr(holder, attribute)
        return isinstance(code, CodeType) and code.co_filename.startswith(candidate_folder)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal is_checking
        reads_code = event == "object.__getattr__" and arguments[1] in _CODE_ATTRIBUTES
        if is_checking or not (reads_code or event in _SEARCHES_MEMORY):
            return
        is_checking = True  # the checks raise the same events
        try:
            if is_asked_by_a_test() and (not reads_code or is_candidates(*arguments)):
                raise RuntimeError(INSPECTS)
        finally:
            is_checking = False

    sys.addaudithook(hook)
