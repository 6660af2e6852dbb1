"""What a child may read and do."""

import contextlib
import site
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

_SYSTEM = (
    "/bin",
    "/dev/random",
    "/dev/urandom",
    "/etc/group",
    "/dev/zero",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/passwd",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
    "/usr",
)
_HARNESS = Path(__file__).resolve().parents[1]


def installed_software() -> Iterator[str]:
    for prefix in (sys.prefix, sys.base_prefix, sys.exec_prefix):
        # The whole prefix is not allowed, since `python -m venv .` makes that somebody's project.
        yield from (str(Path(prefix, part)) for part in ("bin", "lib", "lib64", "share", "pyvenv.cfg"))
    yield from (*_SYSTEM, site.getusersitepackages(), *sys.path, str(_HARNESS))


class Policy:
    """What the children of one server may read and do. Of two nested paths, the inner one decides.

    Make it before the suite's folders join sys.path, which it takes for installed software.
    """

    def __init__(
        self,
        readable: Iterable[str],
        listable: Iterable[str],
        hidden: Iterable[Path],
        processes: bool,
        loopback: bool,
        guarded: Sequence[str] = (),
        clearance: int = 0,
    ) -> None:
        """`users.py` explains `guarded` and `clearance`."""
        self.processes, self.loopback, self.guarded, self.clearance = processes, loopback, guarded, clearance
        self._hidden = {path.resolve() for path in hidden}
        self._above_hidden = {parent for path in self._hidden for parent in path.parents}
        self.listable = [path for path in listable if Path(path).is_dir()]
        wanted = {Path(path).resolve() for path in (*installed_software(), *readable) if path and Path(path).exists()}
        self.readable = sorted({each for path in wanted for each in self._without_hidden(path)})

    def _without_hidden(self, path: Path) -> Iterator[str]:
        """Landlock can only allow, so a folder with a hidden part becomes a list of its other parts."""
        if path in self._hidden:
            return
        if path not in self._above_hidden:
            yield str(path)
            return
        self.listable.append(str(path))
        with contextlib.suppress(OSError):
            for child in path.iterdir():
                # A rule for a link would apply to its target, and a version history holds what is hidden too.
                if not child.is_symlink() and child.name not in (".git", ".hg", ".mutmut"):
                    yield from self._without_hidden(child)
