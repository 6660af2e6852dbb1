"""Hosts a suite in the sandbox. Its code is compiled once, and pytest is warmed up, for all the children."""

import ast
import builtins
import contextlib
import importlib
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from _pytest.assertion.rewrite import rewrite_asserts
from msgspec import structs

from ...files import files_under
from ...process.outcomes import IMPORT
from ...project.layout import above_packages
from ...project.model import Suite
from ...project.suites import conftests_above, import_folders, test_files
from ...sandbox import paths
from ...sandbox.host import SHARED_PACKAGES, Host
from ...sandbox.journal import Journal
from ...sandbox.overlay import Layout, Precompiled, top_name
from ...sandbox.protocol import CandidateJob, Setup
from ...source.names import PRIVATE_PACKAGES, imported_names, with_packages
from ...source.top_level import GUARD
from ...text import describe, one_line
from . import examples
from .collection import describe_test
from .messages import INSPECTS, Observer, RunTests, TopLevel
from .plugin import Reporter
from .pytest_start import PytestStarter

_PROCESS_CALL = re.compile(
    rb"\bos\.(fork|system|popen|spawn|posix_spawn)|create_subprocess_|ProcessPoolExecutor|\bpytester\b"
)
_CODE_ATTRIBUTES = {"__code__", "f_code", "gi_code", "cr_code", "ag_code"}
_SEARCHES_MEMORY = {"gc.get_objects", "gc.get_referents", "gc.get_referrers"}
# These hand code objects, or what is in them, to whoever calls them.
_GO_BETWEENS = {"dis", "pydoc", "copy", "pickle"}
_INSPECTING_FUNCTIONS = {"_getmembers", "getclosurevars"}
_SAFE_TO_PRELOAD = ("hypothesis", "hypothesis.strategies", "hypothesis.stateful", "networkx", "numpy")


def _module_file(place: Path) -> Path | None:
    return next((file for file in (place.with_name(place.name + ".py"), place / "__init__.py") if file.is_file()), None)


class SuiteCode:
    def __init__(self, setup: Setup, suite: Suite) -> None:
        self._setup = setup
        self._tests = test_files(suite)
        self._redacted, self.folders = suite.redacted, import_folders(suite)
        # The server loads the strategies from disk for all its children, unless they hold a secret.
        self._shared = () if any("strategies" in Path(file).parts for file in suite.redacted) else SHARED_PACKAGES
        self.files: set[str] = set()
        self.code: dict[str, CodeType] = {}
        self.modules: set[str] = set()  # These modules of the suite lie in a package of the reference's.
        self.imports: list[str] = []  # These are all the other names that the suite imports.
        self.starts_processes = False
        self._imports_relatively = False
        self._pending = [*self._tests, *conftests_above(self._tests, Path(suite.root))]
        while self._pending:
            file = self._pending.pop()
            if str(file) not in self.files:
                self.files.add(str(file))
                # A broken file is left for pytest, which reports it against each candidate.
                with contextlib.suppress(SyntaxError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
                    self._compile(file)

    @property
    def needs_importlib_mode(self) -> bool:
        """pytest's usual mode fails on two test modules with one name, and on relative imports outside a package."""
        roots: dict[str, set[Path]] = {}
        for file in self._tests:
            root = above_packages(file.parent)
            roots.setdefault(file.relative_to(root).parts[0], set()).add(root)
        return self._imports_relatively or any(len(places) > 1 for places in roots.values())

    def _compile(self, file: Path) -> None:
        source = self._redacted[str(file)].encode() if str(file) in self._redacted else file.read_bytes()
        tree = ast.parse(source, str(file))
        self.starts_processes |= bool(_PROCESS_CALL.search(source))
        if file in self._tests and above_packages(file.parent) == file.parent:
            self._imports_relatively |= any(isinstance(node, ast.ImportFrom) and node.level for node in tree.body)
        root = next((Path(folder) for folder in self.folders if file.is_relative_to(folder)), file.parent)
        package = ".".join(file.parent.relative_to(root).parts)
        for name in imported_names(tree, package):
            self._follow(name, [file.parent, *map(Path, self.folders)])
        rewrite_asserts(tree, source, str(file))
        self.code[str(file)] = compile(tree, str(file), "exec", dont_inherit=True)

    def _local_modules(self, name: str, folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
        """Yields the modules and files that importing `name` runs, without the reference and other solutions."""
        for module in with_packages(name):
            parts = module.split(".")
            if (
                module in self._setup.supplied
                or parts[0] == "mutants"
                or (parts[0] in self._setup.provided and "solutions" in parts)
            ):
                return
            file = next(filter(None, (_module_file(folder.joinpath(*parts)) for folder in folders)), None)
            if file and str(file.resolve()) not in self._setup.reference_files:
                yield module, file

    def _follow(self, name: str, folders: Sequence[Path]) -> None:
        local = [] if name.startswith(self._shared) else list(self._local_modules(name, folders))
        if not local or top_name(name) in self._setup.provided:
            self.imports.append(name)
        for module, file in local:
            if module in PRIVATE_PACKAGES:
                continue  # Its __init__.py may import what only the reference needs.
            self._pending.append(file)
            if top_name(module) in self._setup.provided:
                self.modules.add(module)


def forbid_inspection(candidate_folder: str, test_files: Collection[str]) -> None:
    """Keeps tests from reading the candidate's code objects. pytest, Hypothesis and `inspect.signature` still may."""
    is_checking = False

    def is_asked_by_a_test() -> bool:
        frame = sys._getframe(2)
        code = frame.f_code
        is_written_by_tests = code.co_filename in test_files or code.co_filename == "<string>"
        is_go_between = frame.f_globals.get("__name__") in _GO_BETWEENS or code.co_name in _INSPECTING_FUNCTIONS
        return is_written_by_tests or is_go_between

    def is_candidates(holder: object, attribute: str) -> bool:
        code = getattr(holder, attribute)
        return isinstance(code, CodeType) and code.co_filename.startswith(candidate_folder)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal is_checking
        reads_code = event == "object.__getattr__" and arguments[1] in _CODE_ATTRIBUTES
        if is_checking or not (reads_code or event in _SEARCHES_MEMORY):
            return
        is_checking = True  # The checks raise the same audit events.
        try:
            if is_asked_by_a_test() and (not reads_code or is_candidates(*arguments)):
                raise RuntimeError(INSPECTS)
        finally:
            is_checking = False

    sys.addaudithook(hook)


def _cause(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "exits"
    return "reads input" if isinstance(error, EOFError) else f"raises {one_line(describe(error))}"


def report_statements(journal: Journal) -> None:
    @contextmanager
    def guard(module: str, position: int) -> Iterator[None]:
        journal.write(TopLevel(module, position))
        try:
            yield
        except BaseException as error:
            journal.write(TopLevel(module, position, _cause(error)))

    setattr(builtins, GUARD, guard)


class SuiteHost(Host):
    subject_type, job_type = Suite, RunTests

    def __init__(self, setup: Setup, suite: Suite) -> None:
        self._suite = suite
        self._code = code = SuiteCode(setup, suite)
        super().__init__(
            setup,
            readable=[*code.files, *suite.inputs, *code.folders],
            unhidden=code.files - suite.redacted.keys(),
            listable=[suite.root, *code.folders],
            # The server is not confined, so nothing that it imports may be of a student's choosing or making.
            folders=() if suite.is_untrusted else code.folders,
            imports=[name for name in code.imports if name in _SAFE_TO_PRELOAD or not suite.is_untrusted],
            starts_processes=code.starts_processes and not suite.is_untrusted,
        )
        importlib.import_module("..apart.proxies", __package__)  # Most solutions need it, and no child should load it.
        self._starter = PytestStarter(suite, code.needs_importlib_mode)
        self._starter.warm_up()
        if examples.in_use():
            examples.warm_up()
        files = [*map(Path, code.files), *(file for path in suite.paths for file in files_under(Path(path)))]
        if not (suite.is_untrusted or any(file.name == "conftest.py" for file in files)):
            self._starter.start_early()

    def _bare_layout(self, job: CandidateJob, scratch: Path) -> tuple[Layout, Collection[str]]:
        layout, _ = super()._bare_layout(job, scratch)
        layout = structs.replace(
            layout,
            suite_files=frozenset(self._code.files),
            suite_modules=frozenset(self._code.modules),
            has_own_locks=self.policy is not None and sys.platform == "linux",
            is_concealed=self._suite.is_untrusted,
        )
        imported = set(map(top_name, self._code.imports))
        return layout, {unit for alias, unit in self.setup.aliases.items() if top_name(alias) in imported}

    def enter(self, job: CandidateJob, scratch: Path) -> None:
        super().enter(job, scratch)
        paths.copy_into_working_folder(self.layout, self.setup.places)
        self._scratch, self._temporary = scratch, Path(job.shared or scratch)
        self._make_observer = pkgutil.resolve_name(job.observer) if isinstance(job, RunTests) and job.observer else None
        os.environ.update(self._suite.variables(job.seed, self._temporary))
        sys.meta_path.insert(0, Precompiled(self._code.code))

    def install_candidate(self) -> None:
        super().install_candidate()
        replacements = paths.replacements_for(self.layout, self.setup.reference_files | self.setup.places)
        paths.redirect_loading(replacements)
        paths.redirect_reading(paths.replacements_for(self.layout, self.setup.places))
        if self.allows_processes or self.policy is None:
            paths.redirect_new_processes(self.layout, replacements, self._scratch / "site")

    def run(self, job: RunTests, journal: Journal) -> None:
        if examples.in_use():
            examples.pin(job.seed)
        if job.has_guards:
            report_statements(journal)
        if self._suite.is_untrusted:
            sys.path[:0] = self._code.folders
            forbid_inspection(self.layout.folder, self._code.files)
        journal.begin(IMPORT)
        observer: Observer | None = (
            self._make_observer(self.layout, job.observer_input) if self._make_observer else None
        )

        def import_units() -> bool:
            has_imported = self.import_units(journal, self.setup.imported)
            if has_imported and observer:
                names = map(self.layout.installed_name, self.setup.called)
                observer.imported([sys.modules[name] for name in names if name in sys.modules])
            return has_imported

        describer = partial(
            describe_test,
            suite_files=self._code.files,
            slow_tests=self.setup.limits.slow_tests,
            starts_processes=self.allows_processes,
        )
        reporter = Reporter(job, journal, describer, import_units, observer)
        self._starter.run(reporter, journal, self._temporary)
