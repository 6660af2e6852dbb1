"""`mutate` on public libraries: its speed beside other mutation testers, and whether its verdicts hold."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from .contest import heading, row, verdict_on
from .workbench import Library, Run, Workbench

_TARGET = 4
_SAMPLE = 40  # mutants for `--isolation spawn`; half of them survivors, where there are so many

INFLECTION = Library("inflection", "0.6.1", "inflection", "test_inflection.py")
CACHETOOLS = Library("cachetools", "8.0.5", "src", "tests")
TOOLZ = Library(
    "toolz",
    "1.2.0",
    "toolz",
    "toolz/tests",
    "do_not_mutate = ['*/tests/*']\nalso_copy = ['tlz']\n",
    "-k 'not (test_curried_operator or test_curried_namespace or test_has_version)'",
)


def _only(names: Iterable[str]) -> list[str]:
    return [f"--only={name}" for name in names]


def _timing(library: Library, tool: str, run: Run, ratio: str = "") -> str:
    rate = run.tested / run.seconds
    return row(library.name, tool, f"{run.tested:,}", f"{run.seconds:.1f} s", f"{rate:.1f}", ratio)


def _speed(bench: Workbench, library: Library, mutmut: Run, ours: Run, whole: Run) -> Iterator[str]:
    """The other two make mutants of their own, so they are compared by mutants a second."""
    peers = {"mutmut, tuned": mutmut, "irradiate": bench.irradiate(library), "fermut": bench.fermut(library)}
    for name, peer in peers.items():
        ratio = (mutmut.tested / ours.seconds) / (peer.tested / peer.seconds)
        yield _timing(library, name, peer, f"{ratio:.1f}x ({verdict_on(ratio, _TARGET)})")
    yield _timing(library, "mutagrade, on mutmut's mutants", ours)
    yield _timing(library, "mutagrade, on all of its own", whole)
    copy = bench.fresh_copy(library)
    usual = bench.mutagrade(copy, "--no-cache", "--skip-import-time")
    if names := whole.verdicts.keys() - usual.verdicts.keys():
        on_import = bench.mutagrade(copy, "--no-cache", *_only(names))
        yield _timing(library, "mutagrade, on those that run only on import", on_import)


def _plainly(verdict: str) -> str:
    """mutmut counts a mutant that breaks the import as killed, and one in an unreached branch as a survivor."""
    return {"invalid": "killed", "uncovered": "survived"}.get(verdict, verdict)


def _disagreements(ours: Run, theirs: Run) -> list[str]:
    return [name for name, verdict in theirs.verdicts.items() if _plainly(verdict) != _plainly(ours.verdicts[name])]


def _agreement(bench: Workbench, library: Library, ours: Run, theirs: Run) -> str:
    """Plain pytest settles each disagreement."""
    names = _disagreements(ours, theirs)
    lost = [name for name in names if bench.plain_pytest(library, *ours.changes[name]) != _plainly(ours.verdicts[name])]
    settled = f"; plain pytest sides with mutagrade on {len(names) - len(lost)} of the other {len(names)}"
    return f"{theirs.tested - len(names):,} of {theirs.tested:,}{settled if names else ''} {' '.join(lost)}".strip()


def _sample(whole: Run) -> list[str]:
    names = sorted(whole.verdicts)
    random.Random(0).shuffle(names)
    survivors = [name for name in names if whole.verdicts[name] == "survived"][: _SAMPLE // 2]
    others = [name for name in names if whole.verdicts[name] in ("killed", "invalid")]
    return survivors + others[: _SAMPLE - len(survivors)]


def libraries(folder: Path) -> Iterator[str]:
    """The rows of two tables."""
    bench, trust = Workbench(folder), []
    yield heading("Library", "Tool", "Mutants tested", "Time", "A second", "mutagrade's speed over it")
    for library in (INFLECTION, CACHETOOLS, TOOLZ):
        mutmut, copy = bench.mutmut(library), bench.fresh_copy(library)
        ours = bench.mutagrade(copy, "--no-cache", *_only(mutmut.verdicts), pytest_options=library.pytest_options)
        whole, again = bench.mutagrade(copy), bench.mutagrade(copy)
        slow = bench.mutagrade(copy, "--no-cache", "--isolation", "spawn", *_only(_sample(whole)))
        if library is not TOOLZ:
            yield from _speed(bench, library, mutmut, ours, whole)
        rerun = whole.seconds / again.seconds
        trust.append(
            row(
                library.name,
                _agreement(bench, library, ours, mutmut),
                _agreement(bench, library, whole, slow),
                f"{again.seconds:.2f} s, {rerun:.1f}x",
            )
        )
    yield "\n" + heading("Library", "Verdicts as in mutmut", "As with `--isolation spawn`", "An unchanged rerun")
    yield from trust
