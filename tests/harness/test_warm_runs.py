"""A change made in a warm process, and tried on a few tests, gets the verdict of a fresh run of them all."""

import pytest
from projects import mutated, verdicts

slow = pytest.mark.slow

# Each has its code, its tests, and the verdicts that a mere swap on the reaching tests would get wrong.
TRAPS = {
    "default": (
        "def f(n=1):\n    return n\ndef g(n=1):\n    return n\n",
        "from calc import *\ndef test_f():\n    assert f() == 1\n",
        {"f#1": "killed", "g#1": "uncovered"},
    ),
    "default that is only read": (
        "import inspect\ndef f(n=1):\n    return n\ndef g(*, n=1):\n    return n\nUSAGE = str(inspect.signature(g))\n",
        "from calc import *\ndef test_call():\n    f(0), g(n=0)\n"
        "def test_f():\n    assert f.__defaults__ == (1,)\ndef test_g():\n    assert USAGE == '(*, n=1)'\n",
        {"f#1": "killed", "g#1": "killed"},
    ),
    "table built on import": (
        "def key(n):\n    return n + 1\nTABLE = {key(5): 'five'}\ndef find(n):\n    return TABLE[key(n)]\n",
        "from calc import *\ndef test_find():\n    assert find(5) == 'five'\n",
        {"key#1": "survived", "key#2": "survived"},
    ),
    "broken import": (
        "def size():\n    return 1\nLAST = [0, 0][size()]\n",
        "import calc\ndef test_last():\n    assert calc.LAST == 0\n",
        {"size#1": "invalid"},
    ),
    "closure built on import": (
        "def adder(n):\n    def add(m):\n        return m + n\n    return add\nadd_two = adder(2)\n",
        "from calc import *\ndef test_add():\n    assert add_two(1) == 3\n",
        {"adder#1": "killed"},
    ),
    "cache": (
        "import functools\n@functools.cache\ndef one():\n    return 1\n",
        "from calc import *\ndef test_a(): one()\ndef test_b(): assert one() == 1\ndef test_c(): one()\n",
        {"one#1": "killed"},
    ),
    "shared fixture": (
        "def one():\n    return 1\n",
        "import calc, pytest\n@pytest.fixture(scope='module')\ndef n():\n    return calc.one()\n"
        "def test_a(n): pass\ndef test_b(n):\n    assert n == 1\ndef test_c(n): pass\n",
        {"one#1": "killed"},
    ),
    "shared fixture between direct calls": (
        "def one():\n    return 1\n",
        "import calc, pytest\n@pytest.fixture(scope='module')\ndef n():\n    return calc.one()\n"
        "def test_a(n): calc.one()\ndef test_b(n):\n    assert n == 1\ndef test_c(n): calc.one()\n",
        {"one#1": "killed"},
    ),
    "parameters": (
        "def one():\n    return 1\n",
        "import calc, pytest\n@pytest.mark.parametrize('n', [calc.one()])\ndef test_n(n):\n    assert n == 1\n",
        {"one#1": "killed"},
    ),
    "order": (
        "def one():\n    return 1\ndef two():\n    return 2\n",
        "import calc\nSEEN = []\ndef test_a():\n    SEEN.append(calc.one())\n"
        "def test_b():\n    assert calc.two() and SEEN == [1]\n",
        {"one#1": "killed", "two#1": "survived"},
    ),
    "order that a backward run hides": (
        "def two():\n    return 2\n",
        "import calc\nSEEN = []\ndef test_a():\n    SEEN.append(1)\n"
        "def test_b():\n    assert calc.two() and SEEN\ndef test_c():\n    SEEN.append(1)\n",
        {"two#1": "survived"},
    ),
    "methods": (
        "class A:\n    def __init__(self, n):\n        self.__n = n\n    @property\n    def n(self):\n"
        "        return (self.__n\n            + 1)\nclass B(A):\n    def __init__(self):\n"
        "        self.made = super().__init__(1)\n",
        "from calc import *\ndef test_n():\n    assert B().n == 2\n",
        {"A.n#1": "killed", "A.n#2": "killed", "B.__init__#1": "killed"},
    ),
    "generator under way": (
        "def count():\n    yield 0\n    yield 1\nCOUNTER = count()\nnext(COUNTER)\n",
        "from calc import *\ndef test_next():\n    assert next(COUNTER) == 1\n",
        {"count#1": "survived", "count#2": "killed"},
    ),
    "thread started on import": (
        "import queue, threading\nIN, OUT = queue.Queue(), queue.Queue()\ndef one():\n    return 1\n"
        "threading.Thread(target=lambda: OUT.put(IN.get() + one()), daemon=True).start()\n",
        "from calc import *\ndef test_one():\n    IN.put(0)\n    assert OUT.get() == 1\n",
        {"one#1": "killed"},
    ),
    "new processes": (
        "def one():\n    return 1\ndef two():\n    return 2\nif __name__ == '__main__':\n    print(two())\n",
        "import subprocess, sys\ndef output(*words):\n"
        "    return subprocess.check_output([sys.executable, *words], env={}).strip()\n"
        "def test_import():\n    assert output('-c', 'import calc; print(calc.one())') == b'1'\n"
        "def test_script():\n    assert output('calc.py') == b'2'\n",
        {"one#1": "killed", "two#1": "killed"},
    ),
    "stream kept on import": (
        "import sys\nOUT = sys.stdout\ndef one():\n    return 1\n",
        "import calc, sys\ndef test_out():\n    assert calc.OUT is sys.stdout and calc.one() == 1\n",
        {"one#1": "killed"},
    ),
    "bytecode": (
        "def one():\n    return 1\n",
        "import calc\ndef test_names():\n    assert calc.one.__code__.co_names == () and calc.one() == 1\n",
        {"one#1": "killed"},
    ),
    "hang and sleep": (
        "import time\ndef wait():\n    time.sleep(0)\ndef spin(n):\n    while n:\n        n -= 1\n",
        "from calc import *\ndef test_both():\n    wait()\n    spin(1)\n",
        {"wait#2": "survived", "spin#1": "killed"},
    ),
}
QUICK = ("table built on import", "cache")


@pytest.mark.parametrize("name", [name if name in QUICK else pytest.param(name, marks=slow) for name in TRAPS])
def test_the_verdicts_are_right(tmp_path, name):
    code, tests, expected = TRAPS[name]
    assert verdicts(mutated(tmp_path, code, tests)).items() >= expected.items()


@slow
@pytest.mark.parametrize("name", ["default", "table built on import", "broken import", "order", "new processes"])
def test_a_fresh_interpreter_for_each_mutant_agrees(tmp_path, name):
    code, tests, expected = TRAPS[name]
    assert verdicts(mutated(tmp_path, code, tests, isolation="spawn")).items() >= expected.items()


@slow
def test_a_flaky_test_earns_no_kills(tmp_path):
    counter = tmp_path / "counter"
    tests = f"""\
        import calc, os, time
        def test_flaky():
            calc.many(), time.time()
            with open({str(counter)!r}, "a") as file:
                file.write("x")
            assert os.path.getsize({str(counter)!r}) % 3
        """
    report = mutated(tmp_path / "project", "def many():\n    return 1, 2, 3\n", tests)
    assert report.flaky == ("test_calc.py::test_flaky",) and set(verdicts(report).values()) == {"survived"}


@slow
@pytest.mark.parametrize(("generator", "is_repeated"), [("Random(0)", False), ("Random()", True)])
def test_a_killer_is_repeated_only_if_no_seed_controls_its_randomness(tmp_path, generator, is_repeated):
    counter = tmp_path / "counter"
    tests = f"""\
        import calc, random
        def test_one():
            random.{generator}.random()
            assert calc.one() == 1
            with open({str(counter)!r}, "a") as file:
                file.write("x")
        """
    mutated(tmp_path / "project", "def one():\n    return 1\n", tests)
    assert (counter.stat().st_size > 3) == is_repeated  # forwards, backwards and alone
