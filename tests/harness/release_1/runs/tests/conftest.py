from hypothesis import HealthCheck, settings

# Pinned, because Hypothesis changes its defaults when CI is set.
settings.register_profile(
    "exercise", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("exercise")
