"""Runs a pytest suite on some version of the code, and records its outcomes, its coverage and its baseline.

It may import `sandbox` and the packages that `sandbox` may import.
"""
