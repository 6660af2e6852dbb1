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
