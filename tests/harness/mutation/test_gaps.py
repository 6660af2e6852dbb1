"""Each survivor is told why it survives: weak inputs, weak assertions, or no test at all."""

import pytest
from projects import added_line, lay_out
from support import run, run_json, write

import mutagrade

pytestmark = pytest.mark.usefixtures("no_plugins")

CODE = """\
import logging, pathlib, random, warnings

def dropped(n):
    return n + 101

def never_at_the_edge(n):
    return n > 102

def uncalled(n):
    return n + 103

def _inner(n):
    return n + 104

def masked(n):
    return bool(_inner(n))

def raises(n):
    raise ValueError(n + 105)

def fills(items):
    items.append(106)

def prints():
    print(107)

def yields():
    yield 0
    yield 108

def warns():
    warnings.warn(str(109))

def logs():
    logging.getLogger("calc").error("%d", 110)

class Tally:
    def add(self):
        self.total = 111
        self._hint = 112

def writes(path):
    pathlib.Path(path).write_text(str(113))

def wobbles():
    return random.SystemRandom().random() + 114

def lazily():
    return map(abs, [115])

def unordered():
    return {object(), object(), str(min(116, 0))}
"""
TESTS = """\
import pytest
from calc import *

def test_plain(tmp_path):
    dropped(1), masked(1), fills([]), prints(), list(yields()), logs(), Tally().add(), list(lazily()), unordered()
    assert never_at_the_edge(500) and not never_at_the_edge(0)
    with pytest.raises(ValueError):
        raises(1)
    with pytest.warns(UserWarning):
        warns()

def test_files(tmp_path):
    writes(tmp_path / "out")

def test_chance():
    wobbles()
"""
# The mutant of each number has it one higher.
GAPS = {
    101: ("unchecked", "dropped(1)", "returns 102", "returns 103"),
    102: ("same_answers",),
    103: ("not_run",),
    104: ("same_answers",),
    105: ("unchecked", "raises(1)", "raises ValueError(106)", "raises ValueError(107)"),
    106: ("unchecked", "fills([])", "leaves items as [106]", "leaves items as [107]"),
    107: ("unchecked", "prints()", "prints '107\\n'", "prints '108\\n'"),
    108: ("unchecked", "yields()", "yields 0, 108", "yields 0, 109"),
    109: ("unchecked", "warns()"),
    110: ("unchecked", "logs()"),
    111: ("unchecked", "Tally().add()", "leaves self as Tally(total=111)", "leaves self as Tally(total=112)"),
    112: ("same_answers",),
    113: (None,),
    114: (None,),
    115: ("unchecked", "lazily()"),
    116: ("same_answers",),
}


@pytest.fixture(scope="module")
def by_number(tmp_path_factory):
    folder = lay_out(tmp_path_factory.mktemp("gaps"), {"calc.py": CODE, "test_calc.py": TESTS})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        report = mutagrade.mutate(folder / "calc.py", include_ignored=True, options=mutagrade.Options(sandbox=False))
    changed = {added_line(mutant): mutant for mutant in report.mutants if mutant.operator in ("number", "string.wrap")}
    return {
        number: next(changed[line] for line in changed if str(number + 1) in line and str(number) in changed[line].diff)
        for number in GAPS
    }


@pytest.mark.parametrize("number", GAPS)
@pytest.mark.slow
def test_each_kind_of_answer_is_compared(number, by_number):
    mutant, difference = by_number[number], by_number[number].difference
    found = (mutant.gap, *((difference.call, difference.expected, difference.got) if difference else ()))
    assert found[: len(GAPS[number])] == GAPS[number]
    assert bool(mutant.covered_by) == (mutant.gap != "not_run")


@pytest.mark.slow
def test_a_gap_that_is_not_known_says_why(by_number):
    assert "test_files uses code that works on files" in by_number[113].explanation
    assert "test_chance gets other answers from run to run" in by_number[114].explanation


PROPERTY = """\
from hypothesis import given, strategies as st
from calc import is_bulk

LIMIT = 50

@given(st.integers(0, 9) | st.integers(200, 900))
def test_bulk(amount):
    assert is_bulk(amount) == (amount >= 2 * LIMIT)
"""


@pytest.mark.soak
def test_a_project_shows_the_input_that_a_strategy_never_drew_and_gets_it_as_an_example(tmp_path):
    lay_out(tmp_path, {"calc.py": "def is_bulk(amount):\n    return amount >= 100\n", "test_calc.py": PROPERTY})
    done = run("mutate", "calc.py", "--html", "page.html", cwd=tmp_path, COLUMNS="120")
    for text in (done.stdout, (tmp_path / "page.html").read_text()):
        assert "never tell it apart" in text and "is_bulk(100)" in text and "amount=one_of(integers(min_value=0" in text
    assert list(run_json("mutate", "calc.py", "--suggest", "test_more.py", cwd=tmp_path)["suggested"].values()) == [
        ["calc.x_is_bulk__mutmut_1", "calc.x_is_bulk__mutmut_2"]
    ]
    written = (tmp_path / "test_more.py").read_text()
    assert "@example(amount=100)\ndef test_bulk_" in written and "LIMIT = 50" in written


@pytest.mark.soak
def test_a_property_with_several_cases_gets_a_plain_test_instead(tmp_path):
    tests = PROPERTY.replace("@given", 'import pytest\n@pytest.mark.parametrize("case", [1, 2])\n@given')
    tests = tests.replace("test_bulk(amount)", "test_bulk(case, amount)")
    lay_out(tmp_path, {"calc.py": "def is_bulk(amount):\n    return amount >= 100\n", "test_calc.py": tests})
    assert run_json("mutate", "calc.py", "--suggest", "test_more.py", cwd=tmp_path)["suggested"]
    assert "is_bulk(100)" in (tmp_path / "test_more.py").read_text()


CHAINS = """
from hypothesis import given, strategies as st
from impl import toposort

@given(st.integers(1, 9))
def test_order(n):
    nodes = [[i] for i in range(n)]
    assert toposort(nodes[0], lambda node: nodes[node[0] + 1:node[0] + 2]) == nodes
"""
ONLY_THE_ROOT = """
from hypothesis import given
from impl import toposort
from strategies import dags

@given(dags())
def test_order(graph):
    assert toposort(graph.root, graph.parents)[0] is graph.root
"""


@pytest.mark.soak
def test_a_weak_strategy_is_told_from_a_weak_property(tmp_path):
    (weak_inputs,), (weak_check,) = (
        mutagrade.mutate("M06.1", write(tmp_path / f"{name}/test_order.py", text), only=["s02"]).mutants
        for name, text in (("a", CHAINS), ("b", ONLY_THE_ROOT))
    )
    assert (weak_inputs.gap, weak_inputs.covered_by) == ("same_answers", ("test_order",))
    assert weak_inputs.strategies == {"test_order": "n=integers(min_value=1, max_value=9)"}
    assert weak_inputs.findings[0].witness.text == "r:[a,b] b:[a]"
    assert weak_check.gap == "unchecked" and "Graph.parse(" in weak_check.difference.call
    expected, got = weak_check.difference.expected, weak_check.difference.got
    assert expected.startswith("returns [r, ") and expected != got and sorted(expected) == sorted(got)


TABLES = {
    "a global": "TABLE = {}\ndef table():\n    if not TABLE:\n        TABLE.update(a=0, b=7)\n    return TABLE\n",
    "a cache": "import functools\n@functools.cache\ndef table():\n    return dict(a=0, b=7)\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", TABLES)
def test_a_later_test_gets_its_answer_from_a_table_that_an_earlier_one_built(kind, tmp_path):
    tests = "from calc import price\ndef test_a(): assert price('a') == 0\ndef test_b(): assert price('b') > 0\n"
    lay_out(tmp_path, {"calc.py": TABLES[kind] + "def price(key):\n    return table()[key]\n", "test_calc.py": tests})
    report = mutagrade.mutate(tmp_path / "calc.py", options=mutagrade.Options(sandbox=False))
    (mutant,) = (each for each in report.mutants if "b=8" in each.diff)
    assert (mutant.gap, mutant.covered_by) == ("unchecked", ("test_calc.py::test_a",))
    assert (mutant.difference.call, mutant.difference.got) == ("price('b')", "returns 8")
