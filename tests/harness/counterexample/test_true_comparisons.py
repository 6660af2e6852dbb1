"""A derived probe compares as Python does, and shows what it compared."""

import pytest
from support import adopted, run, write

import mutagrade

REFERENCE = """
import dataclasses, math

@dataclasses.dataclass
class Point:
    x: int
    y: int
    def norm(self):
        return abs(self.x) + abs(self.y)

class Cell:
    def __init__(self, value):
        self.value = value

def point(x, y):
    return Point(x, y)

def pairs(table):
    return len(table) * (len(table) - 1)

def factorial(n):
    return math.factorial(n)

def adder(n):
    return lambda x: x + n

def each(items):
    yield from items

def double(cell):
    cell.value *= 2
"""
TESTS = "def test_it():\n    assert point(1, 1) == Point(1, 1)\n"
INPUTS = """
digits = st.integers(0, 3)
point = st.tuples(digits, digits)
pairs = calls(st.tuples(st.dictionaries(digits, digits, max_size=2)), unchanged=True)
factorial = st.tuples(st.sampled_from([3, 2000]))
adder = calls(st.tuples(digits), view=lambda add: [add(0), add(1)])
each = st.tuples(st.lists(digits, max_size=1))
double = calls(st.tuples(st.builds(own("Cell"), digits)), in_place=True, reads=("value",))
"""
CHANGES = {
    "point": ("return Point(x, y)", "return Point(x, x)"),
    "pairs": (
        "    return len(table)",
        "    for key in list(table)[:1]:\n        table[key] = table.pop(key)\n    return len(table)",
    ),
    "factorial": ("math.factorial(n)", "math.factorial(n) + (n > 3)"),
    "adder": ("x + n", "x * n"),
    "each": ("yield from items", "yield from map(each, items)"),
    "double": ("*= 2", "**= 2"),
}


@pytest.mark.slow
def test_each_difference_is_true_and_can_be_seen(tmp_path):
    exercise, found = adopted(tmp_path, REFERENCE, TESTS, INPUTS), {}
    for names in (("point", "pairs", "factorial"), ("adder", "each", "double")):
        text = REFERENCE
        for name in names:
            text = text.replace(*CHANGES[name])
        report = mutagrade.check(exercise, write(tmp_path / "calc.py", text))
        found |= {each.witness.text: each.got for each in report.findings}
    assert found == {
        "point(0, 1)": "Point(0, 0)",
        "factorial(2000)": "33162750924506332411...00000000000000000001 (5,736 digits)",
        "adder(0)": "function(...), compared as [0, 0]",
        "each([0])": "an iterator over [an iterator over [] that then raises TypeError]",
        "double(Cell(1))": "None, leaving Cell(value=1)",
    }


HEAP = """
class Heap:
    def __init__(self):
        self.items = []
    def __len__(self):
        return len(self.items)
    def push(self, item):
        items, at = self.items, len(self.items)
        items.append(item)
        while at and items[at] < items[above := (at - 1) // 2]:
            items[at], items[above], at = items[above], items[at], above
    def pop(self):
        items, at = self.items, 0
        items[0], items[-1] = items[-1], items[0]
        top = items.pop()
        while (below := 2 * at + 1) < len(items):
            below += below + 1 < len(items) and items[below + 1] < items[below]
            if items[at] <= items[below]:
                break
            items[at], items[below], at = items[below], items[at], below
        return top
"""
HEAP_BUGS = [
    ("below += below + 1", "below + 1"),
    ("+= below + 1", "+= below + 2"),
    ("items[at], below", "items[at], 99"),
]


@pytest.mark.soak
def test_sequences_reach_deep_states_and_keep_only_the_steps_that_matter(tmp_path):
    methods = '{"push": st.tuples(st.integers(0, 20)), "pop": st.tuples(), "__len__": st.tuples()}'
    inputs = f"Heap = sequences(st.tuples(), {methods})"
    exercise = adopted(tmp_path, HEAP, "def test_it():\n    assert not Heap()\n", inputs)
    for number, bug in enumerate(HEAP_BUGS):
        write(tmp_path / f"class/{number}.py", HEAP.replace(*bug))
    calls = [row.counterexample for row in mutagrade.grade(exercise, tmp_path / "class", tmp_path / "out").students]
    assert [(call.count("push"), "len" in call) for call in calls] == [(4, False), (4, False), (6, False)]


def test_a_failed_test_shows_its_facts_and_no_call_with_a_gap(tmp_path):
    tests = """
    import numpy
    class Box:
        size = 2
    def test_it():
        numpy.testing.assert_allclose(area(Box()), 4, err_msg="\\n\\nA box of 2 covers 4.")
    """
    exercise = adopted(tmp_path, "def area(box):\n    return box.size**2\n", tests)
    said = run("check", exercise, write(tmp_path / "calc.py", "def area(box):\n    return 6\n")).stdout
    assert "A box of 2 covers 4." in said and "DESIRED" in said and "area(...)" not in said
