"""The probe of M06.1: all that the harness needs to know about graphs. See docs/probes.md."""

from .probing.cases import SURVIVOR_BOUND, cases, coverage, cpu_seconds, size
from .probing.clauses import explain, notes
from .probing.illustrate import illustrate
from .probing.observe import observe
from .probing.pitfalls import diagnose
from .probing.scripts import as_test

__all__ = [
    "SURVIVOR_BOUND",
    "as_test",
    "cases",
    "coverage",
    "cpu_seconds",
    "diagnose",
    "explain",
    "illustrate",
    "notes",
    "observe",
    "size",
]
