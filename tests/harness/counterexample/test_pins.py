"""`mutate --suggest` on ordinary projects."""

import pytest
from projects import CALC, CALC_TESTS, lay_out, shop
from support import write

import mutagrade
from mutagrade.process.confinement import available_layers
from mutagrade.process.outcomes import Layer

needs_sandbox = pytest.mark.skipif(set(available_layers()) != set(Layer), reason="needs the whole sandbox")
pytestmark = [pytest.mark.slow, needs_sandbox, pytest.mark.usefixtures("no_plugins")]


@pytest.mark.soak
def test_suggested_tests_kill_what_they_claim_on_the_next_run(tmp_path):
    code = CALC.replace("unused(n)", "unused(n: int)")
    shop(tmp_path, {"src/shop/calc.py": code, "tests/test_calc.py": CALC_TESTS.replace("(40)", "(19)")})
    report = mutagrade.mutate(tmp_path, suggest=tmp_path / "tests/test_pins.py")
    claimed = {name for names in report.suggested.values() for name in names}
    assert claimed == {each.id for each in report.mutants if each.status != "killed"} and len(claimed) == 3
    text = (tmp_path / "tests/test_pins.py").read_text()
    assert "pin today's behaviour" in text and "assert is_adult(18)" in text and not report.notes
    assert mutagrade.mutate(tmp_path).score == 1


def test_a_guessed_call_never_touches_a_real_file(tmp_path):
    precious = write(tmp_path / "precious", "keep")
    code = f"""\
        import contextlib, os
        def tidy(n):
            if n != 5:
                with contextlib.suppress(OSError):
                    os.remove({str(precious)!r})
            return n > 3
        """
    tests = "from calc import tidy\ndef test_tidy():\n    assert tidy(5)\n"
    project = lay_out(tmp_path / "project", {"calc.py": code, "test_calc.py": tests})
    report = mutagrade.mutate(project, suggest=project / "test_pins.py", only=["*_mutmut_7", "*_mutmut_8"])
    assert any(each.findings for each in report.mutants)
    assert report.suggested == {} and precious.exists() and not (project / "test_pins.py").exists()


def test_suggest_says_why_it_cannot_search(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_MODE", "test")
    shop(tmp_path, {"src/shop/calc.py": f"import os\nMODE = os.environ['SHOP_MODE']\n{CALC}"})
    report = mutagrade.mutate(tmp_path, suggest=tmp_path / "tests/test_pins.py")
    assert any("does not import: KeyError: 'SHOP_MODE'" in note for note in report.notes)


@pytest.mark.soak
def test_suggest_pins_the_message_of_an_exception(tmp_path):
    code = "def half(n):\n    if n % 2:\n        raise ValueError('odd number')\n    return n // 2\n"
    tests = "import pytest\nfrom shop.calc import half\ndef test_half():\n    assert half(6) == 3\n"
    tests += "    with pytest.raises(ValueError):\n        half(1)\n"
    shop(tmp_path, {"src/shop/calc.py": code, "tests/test_calc.py": tests})
    mutagrade.mutate(tmp_path, suggest=tmp_path / "tests/test_pins.py", include_ignored=True)
    assert "assert str(caught.value) == 'odd number'" in (tmp_path / "tests/test_pins.py").read_text()
    again = mutagrade.mutate(tmp_path, include_ignored=True, explain=False)
    assert {each.status for each in again.mutants if each.line == 3} == {"killed"}


@pytest.mark.soak
def test_suggest_tries_the_constants_of_the_code_and_the_options_that_no_test_passes(tmp_path):
    code = """\
        MOST = 5000
        def label(n, loud=False):
            if n >= MOST:
                raise ValueError("too large")
            return str(n) + "!" if loud else str(n)
        """
    tests = "from calc import label\ndef test_label():\n    assert label(1) == '1'\n"
    lay_out(tmp_path, {"calc.py": code, "test_calc.py": tests})
    mutagrade.mutate(tmp_path, suggest=tmp_path / "test_pins.py")
    assert mutagrade.mutate(tmp_path).score == 1


@pytest.mark.soak
def test_suggest_reaches_a_method_through_its_alias_and_beside_a_random_one(tmp_path):
    code = """\
        import os
        class Coder:
            def fresh(self):
                return os.urandom(8)
            def double(self, n):
                return n * 2
            def triple(self, n):
                return n * 3
        triple = Coder().triple
        """
    tests = "from calc import *\ndef test_all():\n    coder = Coder()\n    coder.fresh(), coder.double(5), triple(5)\n"
    lay_out(tmp_path, {"calc.py": code, "test_calc.py": tests})
    report = mutagrade.mutate(tmp_path, suggest=tmp_path / "test_pins.py")
    claimed = {name for names in report.suggested.values() for name in names}
    assert {each.function for each in report.mutants if each.id in claimed} >= {"Coder.double", "Coder.triple"}


@pytest.mark.soak
def test_a_file_that_pytest_would_pass_over_is_proven_and_said(tmp_path):
    shop(tmp_path, {"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['tests']\n"})
    report = mutagrade.mutate(tmp_path, suggest=tmp_path / "test_pins.py", only=["is_adult#1"], explain=False)
    assert "is_adult(18)" in (tmp_path / "test_pins.py").read_text()
    assert any("does not collect" in note for note in report.notes)


def test_type_hints_do_not_crowd_out_the_calls_of_the_tests(tmp_path):
    code = "def minutes(text: str) -> int:\n    return int(text[:-1]) if len(text) > 1 and text[-1] == 'm' else -1\n"
    tests = "from calc import minutes\ndef test_it():\n    assert minutes('45m') == 45\n"
    lay_out(tmp_path, {"calc.py": code, "test_calc.py": tests})
    only = [each.name for each in mutagrade.mutate(tmp_path, list_only=True).mutants if "> 2" in each.diff]
    [survivor] = mutagrade.mutate(tmp_path, only=only).mutants
    assert survivor.findings[0].witness.text in ("minutes('4m')", "minutes('5m')")
