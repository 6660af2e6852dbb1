"""A suite's own code: its tests, its conftests and all that they import, compiled with pytest's assertions."""

import ast
import contextlib
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType

from _pytest.assertion.rewrite import rewrite_asserts

from ...project.model import Suite
from ...project.suites import conftests_above, test_files
from ...sandbox.host import SHARED_PACKAGES
from ...sandbox.overlay import top_name
from ...sandbox.protocol import Setup
from ...source.imports import PRIVATE_PACKAGES, imported_names, with_packages

_PROCESS_CALL = re.compile(
    rb"\bos\.(fork|system|popen|spawn|posix_spawn)|create_subprocess_|ProcessPoolExecutor|\bpytester\b"
)


def _package_root(file: Path) -> Path:
    """The folder that pytest puts on sys.path for this file."""
    folder = file.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def _module_file(place: Path) -> Path | None:
    return next((file for file in (place.with_name(place.name + ".py"), place / "__init__.py") if file.is_file()), None)


class SuiteCode:
    def __init__(self, setup: Setup, suite: Suite) -> None:
        self._setup = setup
        self._tests = test_files(suite)
        # A test may import a helper that lies beside it, as under plain pytest.
        beside = [str(file.parent) for file in self._tests]
        self.folders = tuple(dict.fromkeys((*suite.importable, *suite.import_paths, *beside)))
        self.files: set[str] = set()
        self.code: dict[str, CodeType] = {}
        self.modules: set[str] = set()  # those of its files that lie in a package of the reference's
        self.imports: list[str] = []  # all other names that it imports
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
            root = _package_root(file)
            roots.setdefault(file.relative_to(root).parts[0], set()).add(root)
        return self._imports_relatively or any(len(places) > 1 for places in roots.values())

    def _compile(self, file: Path) -> None:
        source = file.read_bytes()
        tree = ast.parse(source, str(file))
        self.starts_processes |= bool(_PROCESS_CALL.search(source))
        if file in self._tests and _package_root(file) == file.parent:
            self._imports_relatively |= any(isinstance(node, ast.ImportFrom) and node.level for node in tree.body)
        root = next((Path(folder) for folder in self.folders if file.is_relative_to(folder)), file.parent)
        package = ".".join(file.parent.relative_to(root).parts)
        for name in imported_names(tree, package):
            self._follow(name, [file.parent, *map(Path, self.folders)])
        rewrite_asserts(tree, source, str(file))
        self.code[str(file)] = compile(tree, str(file), "exec", dont_inherit=True)

    def _local_modules(self, name: str, folders: Sequence[Path]) -> Iterator[tuple[str, Path]]:
        """The files that importing `name` runs, without the reference and other solutions."""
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
        local = [] if name.startswith(SHARED_PACKAGES) else list(self._local_modules(name, folders))
        if not local or top_name(name) in self._setup.provided:
            self.imports.append(name)
        for module, file in local:
            if module in PRIVATE_PACKAGES:
                continue  # its __init__.py may import what only the reference needs
            self._pending.append(file)
            if top_name(module) in self._setup.provided:
                self.modules.add(module)
