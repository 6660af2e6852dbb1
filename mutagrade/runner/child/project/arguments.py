"""The command line for a project's pytest: its own options, less those that would take over the run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....exercise.project import Suite

# The first two reorder or decorate a run, and the last would spend long on each failure.
_UNUSED_PLUGINS = ("randomly", "sugar", "hypothesispytest")
_UNUSED_FLAG = re.compile(
    r"-n.+|--(no-cov.*|cov-(branch|append|reset)|randomly-dont.*|sw|stepwise.*|pdb|trace|lf|last-failed|ff|failed-first"
    r"|nf|new-first|co|collect-only|setup-(only|plan|show)|strict-config|cache-clear|forked|testmon.*|hypothesis-explain"
    r"|hypothesis-show-statistics|self-contained-html|random-order)"
)
_UNUSED_WITH_VALUE = re.compile(
    r"-n|--(cov.*|numprocesses|dist|maxprocesses|randomly-seed|hypothesis-.*|junit-?xml|html|log-file|basetemp|reruns)"
)


def _kept(options: Sequence[str]) -> Iterator[str]:
    awaits_value = False
    for word in options:
        name = word.partition("=")[0]
        is_value = awaits_value and not word.startswith("-")
        awaits_value = False
        if is_value or _UNUSED_FLAG.fullmatch(name):
            continue
        if _UNUSED_WITH_VALUE.fullmatch(name):
            awaits_value = name == word
        else:
            yield word


def arguments_for(suite: Suite, folder: Path) -> list[str]:
    """`folder` takes what pytest would write into the project."""
    return [
        *suite.paths,
        *_kept(suite.options),
        *(() if suite.config else (f"--rootdir={suite.root}",)),
        *(f"-o{key}=" for key in ("addopts", "log_file", "required_plugins")),
        f"-ocache_dir={folder / 'cache'}",
        # With plain assertions, every module is loaded in the usual way, and so can be changed.
        *("--assert=plain", "--capture=no", "--tb=no", "--verbosity=-2"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    ]
