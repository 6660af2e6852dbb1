"""mutagrade beside its peers, in one run. `python -m benchmarks --help`; the method is in docs/benchmarks.md."""
