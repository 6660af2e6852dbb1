"""What is tested is the candidate, whatever it is called and however a test reaches it."""

import pytest
from support import RIGHT, outcomes, run_json, small_exercise, write

import mutagrade

DOUBLE, BROKEN = "def double(x):\n    return 2 * x\n", "def double(x):\n    return 1 / 0\n"


def exits(exercise, folder, *sources, **options):
    solutions = [write(folder / f"work{number}/solution.py", source) for number, source in enumerate(sources)]
    return [mutagrade.check(exercise, each, options=mutagrade.Options(**options)).exit for each in solutions]


@pytest.mark.slow
@pytest.mark.parametrize("imported", ["impl.bisect", "bisect"])
def test_a_unit_named_like_a_loaded_module_is_not_replaced_by_it(imported, tmp_path):
    reference = "def bisect_left(a, x):\n    return sum(y < x for y in a)\n"
    tests = f"""
    import random, statistics
    from {imported} import bisect_left
    def test_it():
        assert bisect_left([1, 2, 3], 3) == 2
    def test_libraries_keep_their_own():
        assert statistics.median_grouped([1, 2, 2]) == 1.75 and random.choices([7], [1]) == [7]
    """
    exercise = small_exercise(tmp_path / "ex", reference, tests, unit="bisect.py")
    assert exits(exercise, tmp_path, reference) == [0]
    wrong = run_json("check", exercise, write(tmp_path / "wrong.py", "def bisect_left(a, x):\n    return 1 / 0\n"))
    assert outcomes(wrong) == {"test_it": "failed", "test_libraries_keep_their_own": "passed"}


def test_a_suite_may_use_the_library_of_the_units_name_as_its_oracle(tmp_path):
    reference = "import bisect\ndef bisect_left(a, x):\n    return bisect.bisect_left(a, x)\n"
    tests = """
    import bisect
    from impl.bisect import bisect_left
    def test_it():
        assert bisect_left([1, 2], 2) == bisect.bisect_left([1, 2], 2)
    """
    exercise = small_exercise(tmp_path / "ex", reference, tests, unit="bisect.py")
    assert exits(exercise, tmp_path, reference, "def bisect_left(a, x):\n    return 0\n") == [0, 1]


def test_a_unit_named_like_a_package_that_pytest_has_loaded_is_the_candidate(tmp_path):
    tests = "import pluggy\ndef test_it():\n    assert pluggy.double(2) == 4"
    exercise = small_exercise(tmp_path / "ex", DOUBLE, tests, unit="pluggy.py")
    assert exits(exercise, tmp_path, DOUBLE, BROKEN) == [0, 1]


@pytest.mark.parametrize("name", ["graphlib", "strategies", "hypothesis"])
@pytest.mark.slow
def test_a_helper_whose_name_is_taken_works(name, exercise, tmp_path):
    write(tmp_path / f"work/{name}.py", RIGHT.replace("def encode", "def go"))
    solution = write(tmp_path / "work/runs.py", f"from {name} import go\ndef encode(text):\n    return go(text)\n")
    assert mutagrade.check(exercise, solution).exit == 0


def test_a_helper_with_a_private_name_is_named_as_the_cause(plain_exercise, tmp_path):
    write(tmp_path / "work/mutants.py", RIGHT)
    report = mutagrade.check(plain_exercise, write(tmp_path / "work/runs.py", "from mutants import encode\n"))
    assert report.exit == 1 and "If it is a helper of yours, rename it" in report.message


WAYS_TO_REACH_IT = """
import importlib.util, multiprocessing, runpy, subprocess, sys
from pathlib import Path
from pkg.calc import double

REFERENCE = Path(__file__).parents[2] / "impl/calc.py"
CODE = "from pkg.calc import double; print(double(3))"

def printed(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options).stdout

def worker():
    sys.exit(double(3))

def test_spawn():
    child = multiprocessing.get_context("spawn").Process(target=worker)
    child.start()
    child.join()
    assert child.exitcode == 6

def test_pool():
    pool = multiprocessing.get_context("fork").Pool(2)
    try:
        assert pool.map(double, [1, 2]) == [2, 4]
    finally:
        pool.close()
        pool.join()

def test_subprocess():
    assert printed("-c", CODE) == "6\\n"

def test_subprocess_with_its_own_environment():
    assert printed("-c", CODE.replace("pkg", "impl"), env={"PYTHONPATH": str(REFERENCE.parents[1])}) == "6\\n"

def test_as_a_module():
    assert printed("-m", "pkg.calc") == "8\\n"

def test_as_a_script():
    assert printed(REFERENCE) == "8\\n"

def test_by_path():
    spec = importlib.util.spec_from_file_location("loaded", REFERENCE)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.double(1) == 2

def test_by_runpy():
    assert runpy.run_path(str(REFERENCE))["double"](1) == 2
"""


@pytest.mark.parametrize("flags", [(), ("--no-sandbox", "--isolation", "spawn")], ids=["sandbox", "spawn"])
@pytest.mark.slow
def test_new_processes_and_the_references_path_lead_to_the_candidate(flags, tmp_path):
    main = "if __name__ == '__main__':\n    print(double(4))\n"
    exercise = small_exercise(tmp_path / "ex", DOUBLE + main, WAYS_TO_REACH_IT, unit="python/pkg/calc.py")
    # Each test passes on the reference, or the exit code would be 5.
    result = run_json("check", exercise, write(tmp_path / "calc.py", BROKEN + main), *flags)
    assert (result["exit"], list(outcomes(result).values())) == (1, ["failed"] * 8)


@pytest.mark.slow
def test_a_packages_other_modules_and_its_init_load_around_the_candidate(tmp_path):
    files = {
        "pkg/__init__.py": "from .core import double\nVERSION = 1\n",
        "pkg/consts.py": "TWO = 2\n",
        "pkg/extra.py": "def quad(x):\n    from .core import double\n    return double(double(x))\n",
    }
    tests = """
    from pkg import VERSION, double
    from pkg.extra import quad
    def test_it():
        assert (VERSION, double(3), quad(1)) == (1, 6, 4)
    """
    reference = "from .consts import TWO\ndef double(x):\n    return x * TWO\n"
    exercise = small_exercise(tmp_path / "ex", reference, tests, unit="pkg/core.py", source="pkg/core.py", files=files)
    assert mutagrade.mutate(exercise, exercise / "tests").passed
    thief = f"exec(open({str(exercise / 'pkg/core.py')!r}).read().replace('from .consts import TWO', 'TWO = 2'))"
    assert exits(exercise, tmp_path, DOUBLE, BROKEN, thief) == [0, 1, 1]


@pytest.mark.parametrize("imported", [".errors", "impl.errors"])
def test_the_reference_and_the_suite_share_one_copy_of_a_helper(imported, tmp_path):
    reference = f"from {imported} import Refused\ndef refuse():\n    raise Refused\n"
    tests = """
    import pytest
    from impl.calc import refuse
    from impl.errors import Refused
    def test_it():
        with pytest.raises(Refused):
            refuse()
    """
    files = {"impl/errors.py": "class Refused(Exception):\n    pass\n"}
    exercise = small_exercise(tmp_path / "ex", reference, tests, unit="python/pkg/calc.py", files=files)
    assert mutagrade.verify(exercise).problems == ()


def test_a_reference_finds_the_data_beside_it_and_so_does_a_solution(tmp_path):
    reference = "import pathlib\nWORD = pathlib.Path(__file__).with_name('word.txt').read_text()\n"
    tests = "from calc import WORD\ndef test_it():\n    assert WORD == 'hi'"
    exercise = small_exercise(tmp_path / "ex", reference, tests, files={"impl/word.txt": "hi"})
    assert exits(exercise, tmp_path, reference) == [0]
