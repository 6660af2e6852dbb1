"""The probe: finds the smallest graph on which a candidate breaks a clause, and names the mistake."""

from .probing.cases import SURVIVOR_BOUND, cases, coverage, cpu_seconds, size
from .probing.observe import explain, observe
from .probing.pitfalls import diagnose
from .probing.present import as_test, illustrate

__all__ = [
    "SURVIVOR_BOUND",
    "as_test",
    "cases",
    "coverage",
    "cpu_seconds",
    "diagnose",
    "explain",
    "illustrate",
    "observe",
    "size",
]
