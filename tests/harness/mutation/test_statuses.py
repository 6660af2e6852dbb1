"""A mutant has the status that plain pytest gives it on disk, whatever a quicker run would say."""

import pytest
from projects import environment, lay_out, mutate, mutated, verdicts
from support import run, thinned

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("no_plugins")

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
    "cache filled by an earlier test": (
        "import functools\n@functools.cache\ndef one():\n    return 1\n",
        "from calc import *\ndef test_a(): one()\ndef test_b(): assert one() == 1\n",
        {"one#1": "killed"},
    ),
    "cache filled at collection": (
        "import functools\n@functools.cache\ndef one():\n    return 1\n",
        "from calc import *\nEARLY = one()\ndef test_a(): assert EARLY\ndef test_b(): assert one() == 1\n",
        {"one#1": "killed"},
    ),
    "docstring": (
        "def build():\n    'Build It'\n",
        "import calc\ndef test_help():\n    assert calc.build.__doc__ == 'Build It'\n",
        {"build#1": "killed"},
    ),
    "test that fails only out of order": (
        "ITEMS = []\ndef empty():\n    del ITEMS[0:]\n",
        "import time\nfrom calc import *\ndef test_a():\n    time.sleep(0.05)\n    ITEMS.append(1)\n"
        "    assert ITEMS == [1]\n    empty()\ndef test_b():\n    ITEMS.append(2)\n    empty()\n",
        {"empty#1": "survived"},
    ),
    "state that a later test sees": (
        "DEPTH = [1]\ndef leave():\n    DEPTH.append(0)\n",
        "import calc\ndef test_a(): calc.leave()\ndef test_b(): assert calc.DEPTH[-1] == 0\n",
        {"leave#1": "killed", "leave#2": "killed"},
    ),
    "lock that a failure leaves held": (
        "import multiprocessing\nLOCK = multiprocessing.Lock()\n"
        "def size(items):\n    LOCK.acquire()\n    n = len(items[0])\n    LOCK.release()\n    return n\n"
        "def one():\n    with LOCK:\n        return 1\n",
        "import calc\ndef test_a(): assert calc.size(['ab']) == 2\ndef test_b(): calc.one()\n",
        {"size#1": "killed", "one#1": "survived"},
    ),
    "skip that the mutant lifts": (
        "def has_backend():\n    return False\n",
        "import calc, pytest\ndef test_ok(): pass\n"
        "@pytest.mark.skipif(not calc.has_backend(), reason='none')\ndef test_backend(): assert False\n",
        {"has_backend#1": "killed"},
    ),
    "skip that the mutant brings": (
        "def has_backend():\n    return True\ndef one():\n    return 1\n",
        "import calc, pytest\ndef test_ok(): pass\n@pytest.mark.skipif(not calc.has_backend(), reason='none')\n"
        "def test_backend(): assert calc.one.__code__.co_consts[-1] == 1\n",
        {"has_backend#1": "survived", "one#1": "killed"},
    ),
    "isolated Python": (
        "def one():\n    return 1\nif __name__ == '__main__':\n    print(one())\n",
        "import subprocess, sys\ndef test_script():\n"
        "    assert subprocess.check_output([sys.executable, '-I', 'calc.py']).strip() == b'1'\n",
        {"one#1": "killed"},
    ),
    "decorator that compiles the source again": (
        "import inspect\ndef again(function):  # pragma: no mutate block\n    scope = {'again': lambda f: f}\n"
        "    exec(inspect.getsource(function), scope)\n    return scope[function.__name__]\n"
        "@again\ndef one():\n    return 1\n",
        "import calc\ndef test_one(): assert calc.one() == 1\n",
        {"one#1": "killed"},
    ),
    "cache on disk that goes by the file's time": (
        "def one():\n    return 1\n",
        "import calc, os, pathlib\ndef test_one():\n    stamp = os.stat(calc.__file__)\n"
        "    kept = pathlib.Path('__pycache__', f'{int(stamp.st_mtime)}-{stamp.st_size}')\n"
        "    kept.parent.mkdir(exist_ok=True)\n    kept.exists() or kept.write_text(str(calc.one()))\n"
        "    assert kept.read_text() == '1'\n",
        {"one#1": "killed"},
    ),
    "two mutants that would hide each other": (
        "def inner():\n    return 1\ndef outer():\n    return inner() - 1\nSEEN = []\n",
        "import calc\ndef test_a(): calc.SEEN.append(calc.outer())\ndef test_b(): assert calc.SEEN == [0]\n",
        {"inner#1": "killed", "outer#1": "killed", "outer#2": "killed"},
    ),
}


QUICK_TRAPS = list(TRAPS)[:18]


@pytest.mark.parametrize("name", [*QUICK_TRAPS, *thinned([name for name in TRAPS if name not in QUICK_TRAPS], slow)])
def test_the_verdicts_are_right(tmp_path, name):
    code, tests, expected = TRAPS[name]
    assert verdicts(mutated(tmp_path, code, tests)).items() >= expected.items()


@pytest.mark.soak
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
    # With two jobs, the other worker could draw all the failures that the original is due.
    report = mutated(tmp_path / "project", "def many():\n    return 1, 2, 3\n", tests, jobs=1)
    assert report.flaky == ("test_calc.py::test_flaky",) and set(verdicts(report).values()) == {"survived"}


@slow
def test_a_module_that_the_mutant_no_longer_skips_can_kill_it(tmp_path):
    skipped = "import calc, pytest\nif not calc.is_on():\n    pytest.skip(allow_module_level=True)\n"
    files = {"test_backend.py": f"{skipped}def test_backend():\n    assert False\n"}
    report = mutated(tmp_path, "def is_on():\n    return False\n", "def test_ok(): pass\n", files)
    assert report.mutants[0].killed_by == ("test_backend.py::test_backend",)


@slow
def test_optimized_python_still_checks_the_asserts_of_tests(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    report = mutated(tmp_path, "def one():\n    return 1\n", "import calc\ndef test_one(): assert calc.one() == 1\n")
    assert report.score == 1


@slow
def test_a_session_hook_that_fails_the_run_kills(tmp_path):
    conftest = "import calc\ndef pytest_sessionfinish(session):\n    session.exitstatus = int(calc.one() != 1)\n"
    report = mutated(tmp_path, "def one():\n    return 1\n", "def test_ok(): pass\n", {"conftest.py": conftest})
    assert verdicts(report) == {"one#1": "killed"}


@slow
@pytest.mark.parametrize("conftest", ["", "import gc\ndef pytest_collection_finish():\n    gc.freeze()\n"])
def test_an_ordinary_kill_needs_no_plain_run(tmp_path, conftest):
    files = {"calc.py": "def one():\n    return 1\n", "conftest.py": conftest}
    lay_out(tmp_path, files | {"test_calc.py": "import calc\ndef test_one(): assert calc.one() == 1\n"})
    done = run("mutate", cwd=tmp_path, MUTAGRADE_DEBUG="1")
    assert done.returncode == 0 and "the fresh stage takes 0" in done.stderr and "plain pytest" not in done.stderr


@slow
def test_a_line_that_a_busy_function_reaches_late_is_covered(tmp_path):
    code = "def pick(n):\n    if n:\n        return None\n    return 2\n"
    tests = "import calc\ndef test_many():\n    [calc.pick(n) for n in range(2000, -1, -1)]\n"
    assert verdicts(mutated(tmp_path, code, tests)) == {"pick#1": "survived", "pick#2": "survived"}


@slow
def test_a_pytest_that_starts_slowly_makes_no_mutant_invalid(tmp_path):
    python = environment(tmp_path / "venv", "pytest")
    [site] = (tmp_path / "venv").glob("lib/*/site-packages")
    hook = "lambda event, about: event == 'import' and about[0] == 'pluggy' and __import__('time').sleep(5.5)"
    (site / "slow.pth").write_text(
        f"import sys; hasattr(sys, 'is_slow') or sys.addaudithook({hook}); sys.is_slow = True\n"
    )
    tests = "import calc\ndef test_one():\n    assert calc.one()\n"
    project = lay_out(tmp_path / "project", {"calc.py": "def one():\n    return 1\n", "test_calc.py": tests})
    assert verdicts(mutate(project, python=python)) == {"one#1": "survived"}
