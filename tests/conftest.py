import os
from pathlib import Path

from hypothesis import HealthCheck, settings

# Pinned, because Hypothesis changes its defaults when CI is set. Grading pins its own seed.
settings.register_profile(
    "exercise", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("exercise")

# The exercise also works on its own, copied out without the harness.
if not (Path(__file__).parent.parent / "mutagrade").is_dir():
    collect_ignore = ["harness"]


def pytest_collection_modifyitems(items):
    # mutmut passes tests in an order of its own. Plain examples go first: they kill at once, where
    # a property would spend many seconds shrinking a runaway walk.
    if "MUTANT_UNDER_TEST" in os.environ:
        items.sort(key=lambda item: (hasattr(item.obj, "hypothesis"), item.location))
