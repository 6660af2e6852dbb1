"""Runs a candidate against a suite or a probe in a confined child, and returns plain data.

The modules here run in the judge, and those in `child/` in the processes that it starts. The two
sides share only `protocol` and `sandbox`.
"""
