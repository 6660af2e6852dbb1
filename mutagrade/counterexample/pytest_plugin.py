"""A pytest plugin for a project's copy under our own interpreter. It records the tests' calls, or confines them."""

import os
import sys
from collections.abc import Collection, Generator
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import pytest

from ..process.confinement import confine, prepare_to_confine
from ..process.policy import Policy
from ..suite.worker.protocol import Allowed
from .calls.model import Interface, TestCall
from .calls.recorder import CallRecorder
from .messages import CALLS_FILE, ORDERS_FILE, Orders

# With these a test deals with another process, even if it then swallows the sandbox's refusal.
_DEALINGS = ("socket.__new__", "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.kill")


def _worker(module: str) -> Any:
    """Returns a module from the copy of `suite.worker` that runs this pytest."""
    return import_module(f"_mutagrade.suite.worker.{module}")


def _shared_file(name: str) -> Path:
    return Path(_worker("startup").settings["private"][-1], name)


def _watching(interface: Interface, units: Collection[str], root: str) -> CallRecorder:
    """Returns a recorder that watches the project's modules, which must have been imported by now."""
    files = {name: os.path.realpath(file) for name, file in _worker("baseline").loaded_files().items()}
    own = [name for name, file in files.items() if file in units]
    recorder = CallRecorder(interface, tuple(files[name] for name in own))
    recorder.imported([sys.modules[name] for name in own])
    in_project = {name: file for name, file in files.items() if file.startswith(root)}
    recorder.pass_on(
        sys.modules[name] for name, file in in_project.items() if file not in units or file.endswith("__init__.py")
    )
    return recorder


class _Recording:
    def __init__(self, orders: Orders, interface: Interface) -> None:
        self._orders, self._interface = orders, interface
        self._calls: dict[str, tuple[TestCall, ...]] = {}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        root = _worker("startup").settings["copy"]
        self._recorder = _watching(self._interface, {str(Path(root, unit)) for unit in self._orders.units}, root)
        plugins = session.config.pluginmanager.get_plugins()
        self._id_of = next(each for each in plugins if isinstance(each, _worker("recorder").Recorder)).id_of

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._recorder.start_test(item.nodeid)
        yield
        self._calls[self._id_of(item)] = self._recorder.end_step()

    def pytest_sessionfinish(self) -> None:
        _shared_file(CALLS_FILE).write_bytes(msgspec.json.encode(self._calls))


class _Confinement:
    """A plugin that confines the tests. Whatever one tries outside its temporary folder is reported as refused."""

    def __init__(self) -> None:
        self._startup = _worker("startup")
        self._exchange_folder, self._station, self._shared = self._startup.settings["private"]
        self._policy: Policy | None = Policy([self._shared], (), (), processes=False, loopback=False)
        prepare_to_confine(self._policy)

    def _report_dealings(self, event: str, arguments: object) -> None:
        if event in _DEALINGS:
            self._startup.log.write("refused", event)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        if self._policy:
            confine(self._policy, Path(self._station))
            self._policy = None
            nothing = dict.fromkeys(Allowed.__annotations__, ())
            stricter = {"private": [self._exchange_folder, os.environ["TMPDIR"]], "allowed": nothing}
            _worker("guard").Guard(self._startup.settings | stricter, self._startup.log).install()
            sys.addaudithook(self._report_dealings)


def pytest_configure(config: pytest.Config) -> None:
    orders = msgspec.json.decode(_shared_file(ORDERS_FILE).read_bytes(), type=Orders)
    config.pluginmanager.register(_Recording(orders, orders.records) if orders.records else _Confinement())
