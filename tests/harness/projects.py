"""Small ordinary projects, and mutagrade's verdicts on them."""

from support import write

import mutagrade

CALC = """\
def double(n):
    return n * 2


def is_adult(age):
    return age >= 18


def unused(n):
    return n - n
"""
CALC_TESTS = """\
from shop.calc import double, is_adult


def test_double():
    assert double(3) == 6


def test_adult():
    assert is_adult(40)
"""
CALC_VERDICTS = {
    "double#1": "killed",
    "double#2": "killed",
    "is_adult#1": "survived",
    "is_adult#2": "survived",
    "unused#1": "uncovered",
}


def lay_out(folder, files):
    for name, text in {"pyproject.toml": "", **files}.items():
        write(folder / name, text)
    return folder


def shop(folder, files=None):
    usual = {"src/shop/__init__.py": "", "src/shop/calc.py": CALC, "tests/test_calc.py": CALC_TESTS}
    return lay_out(folder, usual | (files or {}))


def verdicts(report):
    return {mutant.name: mutant.status for mutant in report.mutants}


def mutated(folder, code, tests, files=None, **options):
    """For a project of one module, calc.py."""
    lay_out(folder, {"calc.py": code, "test_calc.py": tests, **(files or {})})
    return mutagrade.mutate(folder / "calc.py", options=mutagrade.Options(**options))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
