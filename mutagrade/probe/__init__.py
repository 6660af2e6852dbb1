"""What a probe is made of. docs/probes.md shows how to write one.

Nothing here imports pytest, Hypothesis or the rest of the harness. The submodules `codec`, `console`,
`testing` and `writing` are public too, and load only when they are imported.
"""

from .answers import Answer, Raised, Returned, Stalled, attempt
from .meters import CpuBudget, OverBudget, collector_paused, linear_allowance, peak_depth
from .protocol import Arrow, Blame, Clause, Diagram, Illustration, Probe, Trial, first_breaches

__all__ = [
    "Answer",
    "Arrow",
    "Blame",
    "Clause",
    "CpuBudget",
    "Diagram",
    "Illustration",
    "OverBudget",
    "Probe",
    "Raised",
    "Returned",
    "Stalled",
    "Trial",
    "attempt",
    "collector_paused",
    "first_breaches",
    "linear_allowance",
    "peak_depth",
]
