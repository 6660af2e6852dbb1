"""A helper for an author's own tests of a probe."""

from collections.abc import Iterable
from copy import deepcopy
from types import ModuleType

from .codec import Codec
from .protocol import Case, Observation, Probe, Trial


def run_trials(
    probe: Probe[Case, Observation], candidate: ModuleType, reference: ModuleType, cases: Iterable[Case]
) -> list[Trial[Case, Observation]]:
    """Runs the cases in this process, with no limits and no sandbox."""
    codec = Codec(probe.record_types)
    cases = list(cases)

    def observations(module: ModuleType) -> list[Observation]:
        observer = deepcopy(probe)
        return [codec.decode(codec.encode(observer.observe(module, deepcopy(case)))) for case in cases]

    return [
        Trial(case, observed, expected, tuple(probe.explain(case, observed, expected)))
        for case, observed, expected in zip(cases, observations(candidate), observations(reference), strict=True)
    ]
