"""Loads `strategies/inputs.py`, and says what is wrong with it."""

import difflib
import inspect
from pathlib import Path

from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.internal.conjecture import providers
from hypothesis.strategies import SearchStrategy

from ...calls.model import Interface, Rule
from ...errors import ExerciseError
from ...inputs import Calls, Sequences, calls, sequences
from ...text import describe
from .probe_adapter import import_strategies

_NO_SOLUTION = "It cannot import the reference. For one of its classes, use own('Name') from mutagrade.inputs."

Entry = Calls | Sequences
EXAMPLE = "st.tuples(st.integers(), st.text())"


def _entry(path: Path, name: str, given: object, is_class: bool) -> Entry:
    if inspect.isfunction(given) and not inspect.signature(given).parameters:
        given = given()  # as `@st.composite` makes it
    if isinstance(given, SearchStrategy):
        given = sequences(given) if is_class else calls(given)
    if not isinstance(given, Sequences if is_class else Calls):
        wrapper = "sequences" if is_class else "calls"
        raise ExerciseError(f"{path}: {name} must be a strategy such as {EXAMPLE}, or {wrapper}(...) around one.")
    assert isinstance(given, Entry)
    for strategy in [given.arguments] if isinstance(given, Calls) else [given.constructor, *given.methods.values()]:
        strategy.validate()  # here, once for all children: it may build Unicode tables
    return given


def load_inputs(path: Path, interface: Interface, storage: str | None) -> dict[str, Entry]:
    """`storage` is a folder where Hypothesis may keep its tables."""
    if storage:
        set_hypothesis_home_dir(storage)
    # Hypothesis would mix in constants from local files, which differ between installations.
    providers._get_local_constants = lambda: providers._local_constants
    given = vars(import_strategies(path, "strategies", _NO_SOLUTION))
    owed = [*interface.functions, *interface.classes]
    try:
        entries = {name: _entry(path, name, given[name], name in interface.classes) for name in owed if name in given}
    except ExerciseError:
        raise
    except Exception as error:
        raise ExerciseError(f"{path}: a strategy is not valid ({describe(error)}).") from error
    lacking = [name for name in owed if name not in entries]
    for name, value in given.items():
        is_entry = isinstance(value, Entry) or (isinstance(value, SearchStrategy) and repr(value).startswith("tuples("))
        if is_entry and name not in owed and (close := difflib.get_close_matches(name, lacking, 1, cutoff=0.8)):
            raise ExerciseError(f"{path}: the reference has no {name}. Did you mean {close[0]}?")
    if not entries:
        example = f"{owed[0] if owed else 'f'} = {EXAMPLE}"
        raise ExerciseError(f"{path} has no strategy named after a function or class of the reference, as in {example}")
    return entries


def rule_of(entry: Entry) -> Rule:
    if isinstance(entry, Sequences):
        return Rule(entry.tolerance)
    return Rule(entry.tolerance, entry.view is not None, entry.accept is not None, entry.in_place)
