"""The cache is never stale or poisoned."""

import shutil

import pytest
from support import RIGHT, append, run, small_exercise, write

import mutagrade

SOLUTION = "def same(text):\n    return text.replace('q', '')\n"
READERS = {
    "a dot-file": ("tests/contract/.golden", "(HERE / '.golden').read_text()"),
    "a folder without __init__.py": ("helpers/cases.py", "__import__('helpers.cases').cases.__doc__"),
    "a data folder": ("data/deep/text.txt", "(HERE.parents[1] / 'data/deep/text.txt').read_text()"),
    "the working folder": ("text.txt", "open('text.txt').read()"),
    "a hidden folder": ("tests/contract/.cases/text", "next(HERE.glob('.*/text')).read_text()"),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.slow
def test_a_change_to_anything_that_a_test_reads_is_noticed(name, tmp_path):
    file, expression = READERS[name]
    tests = f"""
    import pathlib
    from calc import same
    HERE = pathlib.Path(__file__).parent
    def test_it():
        text = {expression}
        assert same(text) == text
    """
    exercise = small_exercise(tmp_path / "ex", "def same(text):\n    return text\n", tests)
    solution = write(tmp_path / "a.py", SOLUTION)
    for text, code in (("'zz'", 0), ("'qq'", 1)):
        write(exercise / file, text)
        assert mutagrade.check(exercise, solution).exit == code


@pytest.mark.slow
def test_a_change_to_a_library_on_pythonpath_is_noticed(tmp_path):
    tests = "from calc import same\nfrom loose import TEXT\ndef test_it():\n    assert same(TEXT) == TEXT"
    exercise = small_exercise(tmp_path / "ex", "def same(text):\n    return text\n", tests)
    solution = write(tmp_path / "a.py", SOLUTION)
    for text, code in (("z", 0), ("qq", 1)):
        write(tmp_path / "library/loose.py", f"TEXT = {text!r}")
        assert run("check", exercise, solution, PYTHONPATH=str(tmp_path / "library")).returncode == code


@pytest.mark.slow
def test_a_change_to_a_borrowed_probe_is_noticed(plain_exercise, tmp_path):
    borrower = shutil.copytree(plain_exercise, tmp_path / "borrower")
    assert mutagrade.matrix(borrower, borrow_from=plain_exercise, html=tmp_path / "a.html").mutants[0].findings
    append(plain_exercise / "strategies/probe.py", "type(probe).explain = lambda *_: []")
    assert not mutagrade.matrix(borrower, borrow_from=plain_exercise, html=tmp_path / "a.html").mutants[0].findings


def test_a_run_without_the_sandbox_is_not_stored(plain_exercise, tmp_path):
    append(
        plain_exercise / "tests/contract/test_runs.py",
        f"def test_3():\n    assert encode(open({str(tmp_path / 'x')!r}).read())",
    )
    solution = write(tmp_path / "a.py", RIGHT.replace("(text)]", "(text.strip('#'))]"))
    for text, code in (("a", 0), ("#", 1)):
        write(tmp_path / "x", text)
        assert mutagrade.check(plain_exercise, solution, options=mutagrade.Options(sandbox=False)).exit == code


@pytest.mark.parametrize(
    "damage",
    [lambda _: b'{"zz":' + b"[" * 200_000, lambda entry: entry.replace(b'"result":"pass"', b'"result":"fail"')],
    ids=["nested too deeply", "another valid verdict"],
)
def test_a_damaged_entry_is_a_miss(damage, plain_exercise, tmp_path, monkeypatch):
    monkeypatch.setenv("MUTAGRADE_CACHE_DIR", str(tmp_path / "cache"))
    solution = write(tmp_path / "a.py", RIGHT)
    mutagrade.check(plain_exercise, solution)
    (entry,) = (each for each in (tmp_path / "cache").iterdir() if b'"verdict"' in each.read_bytes())
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert entry.read_bytes() != whole
    assert mutagrade.check(plain_exercise, solution).exit == 0 and entry.read_bytes() == whole


@pytest.mark.parametrize(
    ("asks", "is_stored"),
    [
        ("import time\nOFF = time.time() < 0", False),
        ("import os\nOFF = not os.urandom(1)", False),
        ("OFF = 0  # Not now.", True),
    ],
)
def test_an_answer_that_may_depend_on_the_clock_or_on_chance_is_not_stored(asks, is_stored, tmp_path, monkeypatch):
    monkeypatch.setenv("MUTAGRADE_CACHE_DIR", str(tmp_path / "cache"))
    tests = "from calc import same\ndef test_it():\n    assert same(1) == 1"
    exercise = small_exercise(tmp_path / "ex", "def same(x):\n    return x\n", tests)
    assert mutagrade.check(exercise, write(tmp_path / "a.py", f"{asks}\ndef same(x):\n    return x + OFF\n")).exit == 0
    assert any(b'"verdict"' in entry.read_bytes() for entry in (tmp_path / "cache").iterdir()) == is_stored
