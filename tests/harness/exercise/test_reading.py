"""Signatures, stubs and headers, read without running anything."""

import pytest
from support import write

import mutagrade
from mutagrade.exercise.signatures import differences
from mutagrade.exercise.stubs import is_untouched, stub_from_contract
from mutagrade.suite.headers import catalogue

FUNCTION = "def f(a, b, *, c=...): ..."
CLASS = "class K:\n    def __init__(self, a): ...\n    def m(self, x): ...\n    @property\n    def p(self): ...\n"


@pytest.mark.parametrize(
    ("contract", "source"),
    [
        (FUNCTION, "def f(a, b, *, c=1): pass"),
        (FUNCTION, "def f(a, b, extra=0, c=1, *more, flag=False, **rest): pass"),
        (FUNCTION, "def f(*args, **kwargs): pass"),
        (FUNCTION, "f = lambda *_: 0"),
        (FUNCTION, "from helper import g as f"),
        (FUNCTION, "from helper import *"),
        (FUNCTION, "if True:\n    def f(a, b, c=0): pass"),
        (FUNCTION, "@wrap\ndef f(other): pass"),
        (FUNCTION, "def f(x): pass\ndef f(a, b, c=0): pass"),
        ("def _private(a): ...\nLIMIT: int", ""),
        (CLASS, "class K:\n    def __init__(me, a): me.p = 1\n    def m(me, x, y=0): pass"),
        (CLASS, "@dataclass\nclass K:\n    a: int\n    p: int = 0\n    def m(self, x): pass"),
        (CLASS, "class B:\n    def m(self, x): pass\nclass K(B):\n    p = 1\n    def __init__(self, a): pass"),
        (CLASS, "class K(Imported): pass"),
        (CLASS, "class A(B, B, B): pass\nclass B(A, A, A, Imported): pass\nclass K(A): pass"),
        ("class K:\n    def __eq__(self, other): ...", "class K:\n    def __eq__(self, rhs): pass"),
    ],
)
def test_these_are_not_drift(contract, source):
    assert differences(contract, source) == {}


@pytest.mark.parametrize(
    ("contract", "source", "name"),
    [
        (FUNCTION, "", "f"),
        (FUNCTION, "def outer():\n    def f(a, b, c=0): pass", "f"),
        (FUNCTION, "def f(b, a, c=0): pass", "f"),
        (FUNCTION, "def f(a, *, b, c=0): pass", "f"),
        (FUNCTION, "def f(a, b): pass", "f"),
        (FUNCTION, "def f(a, b, *, c): pass", "f"),
        (FUNCTION, "def f(a, b, extra, c=0): pass", "f"),
        (FUNCTION, "async def f(a, b, c=0): pass", "f"),
        (CLASS, "class K:\n    p = 1\n    def __init__(self, a): pass", "K.m"),
        (CLASS, "@dataclass\nclass K:\n    b: int\n    p: int = 0\n    def m(self, x): pass", "K.__init__"),
        (CLASS, "class K(object):\n    p = 1\n    def __init__(self): pass\n    def m(self, x): pass", "K.__init__"),
    ],
)
def test_these_are_drift(contract, source, name):
    assert list(differences(contract, source)) == [name]


def test_a_stub_keeps_the_contract_and_raises():
    stub = stub_from_contract('"""Doc."""\n' + CLASS + "def g(k: Later) -> int: ...\nclass Later: ...\n", "X1")
    namespace = {}
    exec(stub, namespace)
    with pytest.raises(NotImplementedError, match="X1"):
        namespace["g"](None)
    assert differences(CLASS, stub) == {} and namespace["__doc__"] == "Doc."


@pytest.mark.parametrize(
    "contract",
    [
        "class A:\n\tdef f(self):\n\t\t...\nf = A().f\n",
        "class A:\n\tdef f(self): ...\nf = A().f\n",
        'def f():\n  """Doc."""\n',
        'def f(): "Doc."\n',
        'def f(): "Doc."; ...\n',
        'def f(): """Two\n    lines."""\n',
        "x: int\n\ndef  f(é=1): pass\n",
    ],
)
def test_a_stub_works_however_its_contract_is_laid_out(contract):
    namespace = {}
    exec(stub_from_contract(contract, "X1"), namespace)
    with pytest.raises(NotImplementedError, match="X1"):
        namespace["f"]()


def test_a_stub_is_untouched_until_its_code_changes():
    unit = mutagrade.load("M06.1").project.units[0]
    stubs = unit.stubs
    assert is_untouched("# my notes\n" + stubs[0].replace("    ", "\t"), unit)
    assert not is_untouched(stubs[0].replace("    raise Not", "    order = []\n    raise Not"), unit)


def test_headers_are_read_above_and_below_the_def(tmp_path):
    file = write(
        tmp_path / "test_x.py",
        '''
        # WHY: above
        # KIND: unit smoke
        @mark
        def test_a():
            pass
            # WHY: the end of a body belongs to nobody
        def test_b(
            fixture,
        ):
            """A docstring."""
            # WHY: first
            #   and second
            # CATCHES: m1,m2 (and a remark)
            # CHAPTER: 3
            def inner(): pass
        class TestC:
            # KIND: boundary
            def test_c(self): pass
        ''',
    )
    assert [(each.name, each.why, each.kind, each.catches, each.chapter) for each in catalogue([file])] == [
        ("test_a", "above", ("unit", "smoke"), (), ""),
        ("test_b", "first and second", (), ("m1", "m2"), "3"),
        ("TestC::test_c", "", ("boundary",), (), ""),
    ]
