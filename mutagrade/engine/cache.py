"""Results on disk, each under the hash of everything that can change it. Deleting them is always safe."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

from .. import debug
from ..errors import UsageError
from ..exercise.model import Exercise
from ..files import files_under
from ..options import Options
from .once import OncePerKey
from .store import Store

T = TypeVar("T")

_HARNESS = Path(__file__).parents[1]
_READ_WHOLE = (".py", ".pyi", ".toml", ".ini")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("MUTAGRADE_CACHE_DIR") or user_cache_path("mutagrade")).absolute()


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def digest_files(paths: Iterable[str | Path]) -> str:
    """Code counts by its content; data, which may be large, by its size and times."""
    hasher = hashlib.sha256()
    for file in (file for path in paths for file in files_under(Path(path))):
        with contextlib.suppress(OSError):
            status = file.stat()
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            hasher.update(ascii((str(file), file.read_bytes() if file.suffix in _READ_WHOLE else stamp)).encode())
    return hasher.hexdigest()


@cache
def digest_installation() -> str:
    """Python, the harness, and the version of every installed package, read off its folder's name."""
    packages = [info.name for path in sys.path for info in Path(path).glob("*-info")]
    code = [path for path in _HARNESS.iterdir() if path.name not in ("bundled", "template", "__pycache__")]
    return digest(sys.version, sorted(set(packages)), digest_files(sorted(code)))


class ResultCache:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._store = Store(cache_folder()) if options.cache else None
        self._exercise_keys: OncePerKey[str, str] = OncePerKey()

    def _exercise_key(self, exercise: Exercise) -> str:
        suite, probe, options = exercise.project.suite, exercise.known.probe, self._options
        inputs = [*suite.paths, *suite.inputs, *suite.importable]
        inputs += [str(probe.parent)] if probe else []
        inputs += [regression.path for regression in exercise.assignment.regressions]
        return digest(
            digest_installation(), digest_files(inputs), exercise, options.seed, options.forks, options.sandbox
        )

    def key(self, exercise: Exercise, *request: object) -> str:
        """The hash of a request and of everything else that can change its result."""
        return digest(self._exercise_keys.get(exercise.id, lambda: self._exercise_key(exercise)), *request)

    def fetch(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        if self._store is None:
            return compute()
        value = self._store.get(key, kind)
        debug.log(f"cache {'miss' if value is None else 'hit'}: {key}")
        if value is None:
            value = compute()
            with contextlib.suppress(UsageError, UnicodeError):  # a cache that cannot be written costs only time
                self._store.put(key, value)
        return value
