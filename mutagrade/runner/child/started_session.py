"""A pytest session that is configured and started once, in the server. That is half of a short run."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from _pytest.config import _prepareconfig

from ...text import describe
from .plugin import Reporter


def _resources() -> tuple[int, int]:
    """Open files and threads, which a child does not inherit."""
    return len(list(Path("/dev/fd").iterdir())), threading.active_count()


class StartedSession:
    def __init__(self, session: pytest.Session) -> None:
        self._session = session

    @classmethod
    def start(cls, arguments: Sequence[str], plugins: Sequence[object]) -> "StartedSession | None":
        """Only for a suite whose start runs none of its own code. None if a plugin stands in the way."""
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
            logging.log_file_handler.close()  # it writes to nowhere
            if _resources() == before:
                return cls(session)
        except Exception:
            pass  # each child then starts pytest itself, and reports what goes wrong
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
