"""A suite, compiled once with pytest's assertions, and pytest warmed up."""

import ast
import contextlib
import warnings
from pathlib import Path
from types import CodeType

from _pytest.assertion.rewrite import rewrite_asserts

from ...exercise.headers import test_files
from ...exercise.imports import imported_names
from ...exercise.project import Suite
from ...exercise.suites import conftests_above
from ..protocol import Job, RunTests, Setup
from .host import SHARED_PACKAGES, Host
from .journal import Journal
from .plugin import run_suite, warm_up


def _local_file(name: str, folders: list[Path]) -> Path | None:
    for folder in folders:
        place = folder.joinpath(*name.split("."))
        for file in (place.with_name(place.name + ".py"), place / "__init__.py"):
            if file.is_file():
                return file
    return None


class SuiteHost(Host):
    def __init__(self, setup: Setup, suite: Suite) -> None:
        self._suite = suite
        tests = test_files(suite.paths)
        # A test may import a helper that lies beside it, as under plain pytest.
        folders = list(dict.fromkeys((*suite.import_paths, *(str(file.parent) for file in tests))))
        pending = [*tests, *(conftest for file in tests for conftest in conftests_above(file, Path(suite.root)))]
        seen: list[str] = []
        imports: list[str] = []
        code: dict[str, CodeType] = {}
        while pending:
            file = pending.pop()
            if str(file) in seen:
                continue
            seen.append(str(file))
            # A broken file is left for pytest, which reports it against each candidate.
            with contextlib.suppress(SyntaxError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
                source = file.read_bytes()
                tree = ast.parse(source, str(file))
                for name in imported_names(tree):
                    if name.partition(".")[0] in setup.provided:
                        continue
                    if not name.startswith(SHARED_PACKAGES) and (
                        local := _local_file(name, [file.parent, *map(Path, folders)])
                    ):
                        pending.append(local)
                    else:
                        imports.append(name)
                rewrite_asserts(tree, source, str(file))
                code[str(file)] = compile(tree, str(file), "exec", dont_inherit=True)
        readable = [*seen, *suite.inputs, *folders]
        super().__init__(setup, readable=readable, listable=[suite.root, *folders], folders=folders, imports=imports)
        self.code, self.environment = code, suite.environment
        warm_up()

    def run(self, job: Job, journal: Journal) -> None:
        assert isinstance(job, RunTests)
        run_suite(self._suite, job, journal)
