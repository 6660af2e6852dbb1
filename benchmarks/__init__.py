"""mutagrade beside its peers, in one run. `python -m benchmarks --help`; the method is in docs/benchmarks.md."""

import os

# Without bytecode, each pytest process of a peer would rewrite its plugins and tests anew, and seem slower than it is.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
