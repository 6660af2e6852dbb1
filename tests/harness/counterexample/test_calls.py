"""Calls as text: writing values, joining steps, guessing variants, and drawing from strategies."""

import ast
import collections
import datetime
import decimal
import fractions
import operator
from itertools import islice
from random import Random

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mutagrade.authoring.learn import mentions, stripped
from mutagrade.counterexample.calls import choices
from mutagrade.counterexample.calls.answers import AnswerCodec, Mark, Thing, Yielded
from mutagrade.counterexample.calls.findings import Shown, call_finding
from mutagrade.counterexample.calls.guesses import Guesser
from mutagrade.counterexample.calls.leads import hinted_calls
from mutagrade.counterexample.calls.literals import Unwritable, Writer
from mutagrade.counterexample.calls.model import Call, Rule, Step, method_text, script, variable
from mutagrade.counterexample.calls.objects import ObjectWriter
from mutagrade.counterexample.calls.starter import starting_inputs
from mutagrade.probe import Raised

A, B, C = map(variable, range(3))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary() | st.fractions()
VALUES = st.recursive(
    SCALARS | st.dates() | st.timedeltas() | st.frozensets(st.integers(0, 7)),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.integers(), inner),
    max_leaves=6,
)


def made_again(value):
    writer = Writer()
    text = writer.write(value)
    return eval(text, {name: __import__(name) for name in writer.imports})


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(VALUES)
def test_a_written_value_is_made_again(value):
    assert repr(made_again(value)) == repr(value)


@pytest.mark.parametrize(
    "value",
    [
        set(),
        collections.deque([1], 3),
        collections.Counter("aab"),
        decimal.Decimal("1.10"),
        fractions.Fraction(1, 3),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        numpy.array([[1, 2]], "int8"),
        numpy.zeros((0, 2)),
        operator.add,
        str.upper,
    ],
    ids=repr,
)
def test_library_values_bring_their_imports(value):
    assert repr(made_again(value)) == repr(value)


def rebuilding(value):
    writer = ObjectWriter()
    return script(writer.steps_for(Step(writer.write(value))))


def test_a_lambda_is_written_with_what_it_needs():
    step = 2
    plain, other, closure = lambda x: x + 1, lambda x: x + 3, lambda x: x + step
    assert [rebuilding(each) for each in (plain, other, closure)] == [f"lambda x: x + {n}" for n in (1, 3, 2)]
    looped = []
    looped.append(looped)
    for value in (object(), looped, list(range(5000)), 10**5000):
        with pytest.raises(Unwritable):
            rebuilding(value)


def test_a_script_has_only_the_steps_that_bear_on_its_last():
    steps = [Step("V(1)", 0), Step("V(2)", 1), Step(method_text(A, "__rpow__", ["-2"]), 2), Step(f"{C}.backward()")]
    assert script([*steps, Step(f"{A}.grad")], taken=["a"]) == "b = V(1); ((-2) ** b).backward(); b.grad"
    assert script([*steps, Step(f"{B}.grad")]) == "V(2).grad"


def test_objects_travel_by_what_the_tests_read_and_iterators_by_what_they_yield():
    class Node:
        def __init__(self):
            self.next, self.secret = self, 1

    codec = AnswerCodec(["next", "absent"])
    assert codec.decode(codec.encode([Node(), iter("ab")])) == [
        Thing("Node", {"next": Thing("Node", {})}),
        Yielded(["a", "b"]),
    ]
    assert len(codec.decode(codec.encode(iter(int, 1))).items) == 100
    assert codec.decode(codec.encode("x" * 10**6)) is Mark.OVERSIZED
    with pytest.raises(ZeroDivisionError):
        codec.encode(1 / n for n in (1, 0))


def test_guesses_keep_sorted_what_the_tests_keep_sorted_and_pairs_as_pairs():
    guesser = Guesser("f", ["f([1, 5, 10], [('a', 3)])", "f([2, 2, 3], [('b', 1), ('c', 0)])"])
    guesses = guesser.guesses(100, seed=0)
    assert len(guesses) == 100 and guesses == guesser.guesses(100, seed=0)
    for call in guesses + guesser.smaller(Call("f", "f([1, 5, 10], [('a', 3)])")):
        numbers, pairs = eval(call.text, {"f": lambda *arguments: arguments})
        assert numbers == sorted(numbers) and all(len(pair) == 2 for pair in pairs)


def test_hints_give_calls_only_if_every_required_parameter_has_a_usable_one():
    def calls(head):
        return hinted_calls(ast.parse(f"def f({head}): ...").body[0], 50, 0)

    rows = [
        eval(text, {"f": lambda *given: given}) for text in calls("a: dict[str, list[int]], b: 'float | None', c=1")
    ]
    assert {(type(a), type(b)) for a, b in rows} == {(dict, float), (dict, type(None))}
    assert calls("a: int, b") == calls("a: Tree") == calls("a: int, *, b: int") == []


def test_the_starting_inputs_are_strategies_that_follow_the_tests():
    text = starting_inputs(
        {
            "f": ["f(3, [1, 5, 10], (('May', 1),))", "f(-2, [2, 4, 4], ())"],
            "g": ["g(lambda: 1)"],
            "h": ["h(1)", "h(2, k=3)"],
        }
    )
    assert text.splitlines()[-2:] == [
        "# g = st.tuples(...)  Its arguments are not plain values.",
        "h = st.tuples(st.integers(1, 1)) | st.tuples(st.integers(2, 2), keywords(k=st.integers(3, 3)))",
    ]
    assert text.splitlines()[-3] == (
        "f = st.tuples(st.integers(-2, 3), st.lists(st.integers(1, 10), max_size=8).map(sorted), "
        "st.lists(st.tuples(st.sampled_from(['May']), st.integers(1, 1)), max_size=8).map(tuple))"
    )
    exec(text, names := {})
    assert choices.draw(names["f"]).values == ((0, [], ()),)


def test_draws_start_with_the_simplest_and_never_leave_the_strategy():
    strategy = (
        st.lists(st.integers(min_value=3), min_size=1, unique=True).map(sorted).filter(lambda each: 4 not in each)
    )
    draws = list(islice(choices.simplest_first(strategy), 60))
    drawn = choices.draw(strategy, random=Random(1), is_wild=True)
    draws += [choices.draw(strategy, each) for each in choices.simpler(drawn)]
    values = [value for each in draws for value in each.values]
    assert values[0] == [3] and [3, 5] in values
    assert all(value == sorted(set(value)) and value[0] >= 3 and 4 not in value for value in values)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("[1, 'a']", "[1]"),
        ("None", "0"),
        ("0.1 + 0.2", "0.31"),
        ("{'a': [0.5, float('nan')]}", "{'a': [0.5, 1.0]}"),
        ("iter([1.5])", "iter([2.5])"),
        ("itertools.count()", "itertools.count(1)"),
        ("numpy.array([0.5])", "numpy.array([0.6])"),
        ("types.SimpleNamespace(size=1)", "types.SimpleNamespace(size=2)"),
        ("int('x')", "1"),
    ],
)
def test_the_test_for_a_call_passes_on_the_right_answer_and_fails_on_the_wrong_one(right, wrong):
    codec, modules = AnswerCodec(["size"]), {name: __import__(name) for name in ("itertools", "numpy", "types")}
    expected = Raised(("ValueError",)) if "'x'" in right else codec.decode(codec.encode(eval(right, modules)))
    finding = call_finding(Call("f", "f()"), Shown(expected, ""), Shown(0, ""), Rule(), is_guess=False)
    exec(finding.reproduce, {"f": lambda: eval(right, modules)})
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        exec(finding.reproduce, {"f": lambda: eval(wrong, modules)})


def test_a_students_program_is_cut_down_to_its_code():
    text = '"""By Sample Student."""\n__author__ = "Sample"\nLIMIT = 3  # mine\n'
    text += """def unused(): ...\ndef f(x):\n    "Doc."\n"""
    text += "    if x:\n        print('Sample')\n    return x > LIMIT\n\nprint(f(1))\n"
    assert stripped(text, ["f"]) == "LIMIT = 3\n\n\ndef f(x):\n    if x:\n        pass\n    return x > LIMIT\n"
    assert mentions("def samplesHelper(): sampleList = 1", "Sample, Max 1234567", "")
    assert mentions("ID = 1234567", "Sample, Max 1234567", "")
    assert not mentions("max(count, 12)", "Count, Max 12", "count = 0")


def test_the_test_for_a_changed_argument_keeps_the_calls_keywords():
    call, shown = Call("f", "f([1], more=[2])"), (Shown(0, ""), Shown(Mark.CHANGED, ""))
    test = call_finding(call, *shown, Rule(unchanged=True), is_guess=False).reproduce
    exec(test, {"f": lambda items, *, more: 0})
    with pytest.raises(AssertionError):
        exec(test, {"f": lambda items, *, more: more.clear()})


def test_a_changed_argument_of_what_is_no_call_gets_no_test():
    call, shown = Call("Stack", "s = Stack(); s.size"), (Shown(0, ""), Shown(Mark.CHANGED, ""))
    assert call_finding(call, *shown, Rule(), is_guess=False).reproduce == ""
