"""`mutate` on a generated project at two sizes, with the same work for each mutant."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from .harness import JOBS, watched

_MUTANTS_PER_MODULE = 100
_FUNCTION = """
def price_{n}(count, unit):
    total = count * unit
    if count > 10:
        total = total - {n} - 1
    return total + 2
"""
_TEST = """
def test_price_{n}():
    assert prices.price_{n}(2, 3) == 8
    assert prices.price_{n}(11, 3) == 34 - {n}
"""


def _write_project(folder: Path, modules: int) -> None:
    (folder / "shop").mkdir(parents=True)
    (folder / "tests").mkdir()
    (folder / "shop/__init__.py").touch()
    for module in range(modules):
        (folder / f"shop/prices_{module}.py").write_text("".join(_FUNCTION.format(n=n) for n in range(10)))
        tests = "".join(_TEST.format(n=n) for n in range(10))
        (folder / f"tests/test_prices_{module}.py").write_text(f"from shop import prices_{module} as prices\n{tests}")


def mutant_scaling(folder: Path) -> Iterator[str]:
    yield "| Mutants | Tests | Time | Per mutant | Peak of the judge |\n|---|---|---|---|---|"
    for size in (1_000, 10_000):
        project, modules = folder / f"project{size}", size // _MUTANTS_PER_MODULE
        _write_project(project, modules)
        command = [sys.executable, "-m", "mutagrade", "mutate", "--json", "--no-cache", "--jobs", str(JOBS)]
        usage = watched(command, project, folder / "report.json")
        report = json.loads((folder / "report.json").read_text())
        mutants = len(report["mutants"])
        times = f"{usage.seconds:.0f} s | {1000 * usage.seconds / mutants:.1f} ms"
        yield f"| {mutants:,} | {len(report['tests']):,} | {times} | {usage.judge_mb} MB |"
