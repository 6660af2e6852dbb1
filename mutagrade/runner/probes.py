"""Loading an exercise's probe, which the judge and the observing child both do."""

import hashlib
import importlib
import importlib.util
import sys
import threading
from pathlib import Path
from types import ModuleType

from ..errors import ExerciseError
from ..text import describe

_REQUIRED = ("cases", "observe", "explain")
_LOADING = threading.Lock()


def load_probe(path: Path) -> ModuleType:
    """Import `strategies/probe.py` under a name of its own, since every exercise has a `strategies`."""
    folder = path.parent
    stamps = [(str(file), file.stat().st_mtime_ns) for file in sorted(folder.rglob("*.py"))]
    package = f"_strategies_{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:12]}"
    try:
        with _LOADING:
            if package not in sys.modules:
                _import_package(package, folder)
            probe = importlib.import_module(f"{package}.{path.stem}")
    except Exception as error:
        sys.modules.pop(package, None)
        raise ExerciseError(f"{path} does not import ({describe(error)}). Imports there must be relative.") from error
    if missing := [name for name in _REQUIRED if not hasattr(probe, name)]:
        raise ExerciseError(f"{path} does not define {', '.join(missing)}. A probe needs {', '.join(_REQUIRED)}.")
    return probe


def _import_package(name: str, folder: Path) -> None:
    spec = importlib.util.spec_from_file_location(
        name, folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec is not None and spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    if (folder / "__init__.py").is_file():
        spec.loader.exec_module(sys.modules[name])
