"""A store of values on disk, and the digests from which cache keys are made."""

import contextlib
import hashlib
import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import UsageError
from .files import is_tool_folder, write_atomically

T = TypeVar("T")

_MAX_ENTRY_BYTES = 256 << 20
_HARNESS = Path(__file__).resolve().parent
_CODE = (".py", ".pyi", ".toml", ".ini", ".cfg")
_MAX_FILES = 50_000


def cache_folder() -> Path:
    if chosen := os.environ.get("MUTAGRADE_CACHE_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("mutagrade").absolute()


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).hexdigest().encode()


class Store:
    """A folder of entries, each a line with a checksum and then JSON. A damaged entry counts as missing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, key: str) -> bool:
        """The entry may still prove to be damaged."""
        return os.path.isfile(self.folder / f"{key}.json")  # noqa: PTH113 - This never raises.

    def get(self, key: str, kind: type[T]) -> T | None:
        path = self.folder / f"{key}.json"
        try:
            if not path.is_file() or path.stat().st_size > _MAX_ENTRY_BYTES:
                return None
            checksum, _, data = path.read_bytes().partition(b"\n")
            return msgspec.json.decode(data, type=kind) if checksum == _checksum(key, data) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        data = msgspec.json.encode(value)
        write_atomically(self.folder / f"{key}.json", _checksum(key, data) + b"\n" + data)

    def try_put(self, key: str, value: object) -> None:
        """Stores the value if it can. A cache that cannot be written costs only time."""
        with contextlib.suppress(UsageError, UnicodeError):
            self.put(key, value)


class TooManyFiles(Exception):
    """Hashing the files would take longer than the cache saves."""


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def _every_file(top: Path, skipped: Collection[str]) -> Iterator[str]:
    """Yields every folder and file under `top`, including dot-files and following links."""
    if not top.is_dir():
        yield str(top)
    visited: set[str] = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited or (real in skipped and visited) or (visited and is_tool_folder(Path(folder))):
            folders.clear()
            continue
        visited.add(real)
        folders.sort()
        yield folder
        yield from (f"{folder}{os.sep}{name}" for name in sorted(names))


def digest_files(paths: Iterable[str | Path], skipped: Iterable[Path] = (), *, reads_code: bool = True) -> str:
    """Hashes code by its content, and data, which may be large, by its size and times."""
    hasher = hashlib.sha256()
    real_skipped = {os.path.realpath(path) for path in skipped}
    files = (file for path in dict.fromkeys(map(Path, paths)) for file in _every_file(path, real_skipped))
    for number, name in enumerate(files):
        if number == _MAX_FILES:
            raise TooManyFiles
        hasher.update(os.fsencode(name))
        with contextlib.suppress(OSError):  # A missing file counts by its name alone.
            status = os.stat(name)  # noqa: PTH116 - a Path for each would double the time
            if stat.S_ISREG(status.st_mode) and reads_code and name.endswith(_CODE):
                hasher.update(Path(name).read_bytes())
            elif not stat.S_ISDIR(status.st_mode):
                hasher.update(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hasher.hexdigest()


def _package_folders() -> list[Path]:
    return [
        Path(path) for path in sys.path if path.endswith(("site-packages", "dist-packages")) and Path(path).is_dir()
    ]


@cache
def digest_installation() -> str:
    """Hashes the versions of Python and the kernel, the harness's files, and the list of installed packages."""
    packages = []
    for entry in (entry for folder in _package_folders() for entry in os.scandir(folder)):
        # A package's own folder changes whenever Python writes bytecode, so its record of installation counts.
        is_stable = entry.name.endswith((".py", ".pth", "-info"))
        if entry.name != "__pycache__":
            packages.append((entry.name, entry.stat(follow_symlinks=False).st_mtime_ns if is_stable else 0))
    code = sorted(path for path in _HARNESS.iterdir() if path.name not in ("bundled", "template", "__pycache__"))
    system = os.uname().release if sys.platform != "win32" else ""
    return digest(sys.version, system, sorted(packages), digest_files(code, reads_code=False))


def loose_import_folders() -> list[Path]:
    """Returns the importable folders outside site-packages: those of PYTHONPATH and of editable installs."""
    folders = [Path(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    for listing in (file for folder in _package_folders() for file in sorted(folder.glob("*.pth"))):
        lines = listing.read_text(encoding="utf-8", errors="replace").splitlines()
        folders += [listing.parent / line for line in lines if line.strip() and not line.startswith(("#", "import"))]
    return [folder.resolve() for folder in folders]
