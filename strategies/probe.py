"""The probe of M06.1: all that the harness needs to know about graphs. See docs/probes.md."""

from .probing.cases import cases, coverage, size
from .probing.clauses import CLAUSES, explain, notes
from .probing.illustrate import illustrate
from .probing.observe import observe
from .probing.pitfalls import diagnose
from .probing.scripts import as_test

__all__ = [
    "CLAUSES",
    "as_test",
    "cases",
    "coverage",
    "diagnose",
    "explain",
    "illustrate",
    "notes",
    "observe",
    "size",
]
