"""Starts pytest for a confined run. Starting is half of a short run, so where it can, the server does it once."""

import contextlib
import importlib.metadata
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from importlib.metadata import Distribution
from pathlib import Path
from types import ModuleType
from typing import Any

import _pytest.unraisableexception  # noqa: F401 - once for all children, as the warm-up does without it
import pytest
from _pytest.config import _prepareconfig
from _pytest.fixtures import FixtureManager, getfixturemarker

from ...process.disk import remove_tree
from ...project.model import Suite
from ...sandbox.journal import Journal
from ...sandbox.protocol import REFERENCE_PLUGIN
from ...text import describe
from .installed_plugins import UNUSED_PLUGINS, plugin_packages
from .plugin import Reporter

# These settings and options make pytest import nothing.
_PLAIN_SETTING = re.compile(r"addopts|asyncio_\w+|markers|minversion|norecursedirs|python\w+|testpaths|xfail_strict")
_PLAIN_OPTIONS = re.compile(r"(\0(-[qv]+|-r\w+|-[mk]\0[^\0]*|--strict-markers|--tb=\w+))*")
_OWN_FOLDER = Path("/proc/self/cwd")  # This names the working folder in the same way in every run.
_WARM_UP_MODULE = "test_mutagrade_warm_up"
_WARM_UP_TESTS = "".join(f"def test_{number}(): pass\n" for number in range(12))
_UNUSED_OPTION = re.compile(
    rf"-p{REFERENCE_PLUGIN}|-n.*|--(no-)?cov.*|--(numprocesses|dist|maxprocesses|randomly|hypothesis|sw|stepwise|pdb|trace|lf|last-failed"
    r"|ff|failed-first|nf|new-first|junit-?xml|html|log-file|co|collect-only|setup-(only|plan|show))([=-].*)?"
)


def _resources() -> tuple[int, int]:
    """Counts the open files and the threads, which a child does not inherit."""
    return len(list(Path("/dev/fd").iterdir())), threading.active_count()


class StartedSession:
    def __init__(self, session: pytest.Session) -> None:
        self._session = session

    @classmethod
    def start(cls, arguments: Sequence[str], plugins: Sequence[object]) -> "StartedSession | None":
        """Starts a session, or returns None if a plugin is in the way. Starting must run none of the suite's code."""
        if not Path("/dev/fd").is_dir():
            return None
        before, config = _resources(), None
        try:
            config = _prepareconfig([*arguments, "-pno:faulthandler"], list(plugins))
            session = pytest.Session.from_config(config)
            session.exitstatus = pytest.ExitCode.OK
            config._do_configure()
            config.hook.pytest_sessionstart(session=session)
            logging: Any = config.pluginmanager.get_plugin("logging-plugin")
            logging.log_file_handler.close()  # It writes to nowhere.
            if _resources() == before:
                return cls(session)
        except Exception:
            pass  # Each child then starts pytest itself, and reports what goes wrong.
        if config:
            config._ensure_unconfigure()
        return None

    def run(self, reporter: Reporter, scratch: Path) -> str:
        """Returns only if no test ran, with the cause."""
        config: Any = self._session.config
        object.__setattr__(config.invocation_params, "dir", Path.cwd())
        config._tmp_path_factory._given_basetemp = scratch / "pytest"
        config.cache._cachedir = scratch / "cache"
        os.environ["PYTEST_VERSION"] = pytest.__version__
        reporter.import_candidate()
        try:
            config.pluginmanager.register(reporter)
            config.hook.pytest_collection(session=self._session)
            config.hook.pytest_runtestloop(session=self._session)
        except BaseException as error:
            return describe(error)
        return "it ran no test"


def _spare_own_plugins_the_search_for_fixtures() -> None:
    """pytest looks at every attribute of each of its own plugins, which is a third of a short run."""
    search = FixtureManager.pytest_plugin_registered
    with_fixtures = {
        name
        for name, module in sys.modules.items()
        if name.startswith("_pytest.") and any(map(getfixturemarker, vars(module).values()))
    }
    with_fixtures.add("_pytest.legacypath")  # It keeps `tmpdir` in a class.

    def pytest_plugin_registered(self: FixtureManager, plugin: object, plugin_name: str) -> None:
        home = vars(plugin)["__name__"] if isinstance(plugin, ModuleType) else type(plugin).__module__
        if not home.startswith("_pytest.") or home in with_fixtures:
            search(self, plugin, plugin_name)

    FixtureManager.pytest_plugin_registered = pytest_plugin_registered  # type: ignore[method-assign]


class PytestStarter:
    def __init__(self, suite: Suite, importlib_mode: bool) -> None:
        self._suite, self._importlib_mode = suite, importlib_mode
        self._started: StartedSession | None = None
        # These are listed once, since looking through every installed package takes longer than most suites.
        self._plugin_packages = plugin_packages()

    def _arguments(self, suite: Suite, options: Sequence[str], scratch: Path) -> list[str]:
        arguments = [
            *suite.paths,
            *(option for option in options if not _UNUSED_OPTION.fullmatch(option)),
            *("-c", suite.config or os.devnull, f"--rootdir={suite.root}", f"--confcutdir={suite.root}"),
            *(f"-o{key}=" for key in ("addopts", "log_file", "required_plugins")),
            *(f"-ocache_dir={scratch / 'cache'}", f"--basetemp={scratch / 'pytest'}"),
            # The server has rewritten the assertions, and the journal captures the output.
            *("--assert=plain", "--capture=no", "--tb=no", "--verbosity=-2"),
            *(f"-pno:{name}" for name in UNUSED_PLUGINS),
        ]
        return [*arguments, "--import-mode=importlib"] if self._importlib_mode else arguments

    @contextlib.contextmanager
    def _only_plugin_packages(self, packages: Sequence[Distribution]) -> Iterator[object]:
        """Hides all other packages from one pytest.main. Yields a plugin that restores them once plugins are loaded."""
        list_all = importlib.metadata.distributions

        class Restorer:
            @pytest.hookimpl(tryfirst=True)
            def pytest_load_initial_conftests(self) -> None:
                importlib.metadata.distributions = list_all

        importlib.metadata.distributions = lambda **_: packages
        try:
            yield Restorer()
        finally:
            importlib.metadata.distributions = list_all

    def warm_up(self) -> None:
        """Runs a few empty tests, which import the plugins and fill pytest's caches once for all children."""
        # pytest frees its sets of paths in the order of their hashes, so a random path would change later addresses.
        folder = (_OWN_FOLDER if _OWN_FOLDER.is_dir() else Path.cwd()) / "warm_up"
        folder.mkdir()
        with (
            self._only_plugin_packages(self._plugin_packages) as restorer,
            contextlib.suppress(Exception),  # If a plugin is broken, the children do without it.
        ):
            (folder / f"{_WARM_UP_MODULE}.py").write_text(_WARM_UP_TESTS)
            # That plugin would collect garbage five times as the session ends.
            options = ["-pno:unraisableexception", "--import-mode=importlib"]
            pytest.main(self._arguments(Suite((str(folder),), str(folder)), options, folder), [restorer])
        remove_tree(folder)
        sys.modules.pop(_WARM_UP_MODULE, None)
        _spare_own_plugins_the_search_for_fixtures()

    def start_early(self) -> None:
        """Starts pytest in the server for a suite with no conftest, unless its settings could import the candidate."""
        suite = self._suite
        options = [option for option in suite.options if not _UNUSED_OPTION.fullmatch(option)]
        is_plain = _PLAIN_OPTIONS.fullmatch("\0".join(["", *options])) and all(
            map(_PLAIN_SETTING.fullmatch, suite.settings)
        )
        if suite.environment or not is_plain:
            return
        with self._only_plugin_packages(self._plugin_packages) as restorer:
            self._started = StartedSession.start(self._arguments(suite, options, Path.cwd() / "unused"), [restorer])

    def _start(
        self, reporter: Reporter, scratch: Path, options: Sequence[str], packages: Sequence[Distribution]
    ) -> str:
        """Returns only if no test ran, with the cause."""
        with self._only_plugin_packages(packages) as restorer:
            try:
                code = pytest.main(self._arguments(self._suite, options, scratch), [restorer, reporter])
                cause = f"it stopped with exit code {int(code)}"
            except Exception as error:
                cause = describe(error)
        if reporter.has_started_tests:
            os._exit(1)  # A test ended the session, which counts as its crash.
        return cause

    def run(self, reporter: Reporter, journal: Journal, scratch: Path) -> None:
        """Runs pytest. If it does not even start, it is tried again with less.

        First go the options that it does not know, as their plugin is not installed. Then go the plugins, one of
        which may be broken. The options, which can decide a verdict, go last.
        """
        reporter.test_paths = list(self._suite.paths)
        if self._started:
            cause = self._started.run(reporter, scratch)
            if reporter.has_started_tests:
                os._exit(1)
            reporter.give_up(cause)
            return
        options, packages = list(self._suite.options), self._plugin_packages
        cause = self._start(reporter, scratch, options, packages)
        unknown = " ".join(re.findall(r"unrecognized arguments: (.*)", journal.printed())).split()
        known = [option for option in options if option not in unknown]
        for fewer_options, fewer_packages in ((known, packages), (known, []), ([], packages), ([], [])):
            if not reporter.collection_errors and (fewer_options, fewer_packages) != (options, packages):
                options, packages = fewer_options, fewer_packages
                self._start(reporter, scratch, options, packages)
        reporter.give_up(cause)
