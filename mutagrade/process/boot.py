"""Code for a new interpreter, which imports this very copy of mutagrade however the judge came by it."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1] / "__init__.py"

IMPORT_HARNESS = f"""\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("mutagrade", {str(_PACKAGE)!a})
sys.modules["mutagrade"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["mutagrade"])"""
