"""The installed pytest plugins that a confined suite gets."""

from importlib import metadata

# These measure, reorder, distribute or decorate a run. No test needs them, and the runner does their job.
UNUSED_PLUGINS = (
    "cov",
    "hypothesispytest",
    "pastebin",
    "pytest_cov",
    "randomly",
    "setuponly",
    "setupplan",
    "stepwise",
    "sugar",
    "xdist",
    "xdist.looponfail",
)


def plugin_packages() -> list[metadata.Distribution]:
    return [
        package
        for package in metadata.distributions()
        if any(entry.name not in UNUSED_PLUGINS for entry in package.entry_points.select(group="pytest11"))
    ]
