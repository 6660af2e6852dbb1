"""The bundled exercises, importable as `mutagrade.bundled.impl` and `mutagrade.bundled.strategies`."""

from pathlib import Path

_HERE = Path(__file__).resolve().parent

# A wheel carries a copy of the exercises here. A checkout has them at the repository root.
ROOT = _HERE if (_HERE / "impl").is_dir() else _HERE.parents[1]
TEMPLATE = _HERE.parent / "template"  # what `new` copies, reference and all
__path__ = [str(ROOT)]
