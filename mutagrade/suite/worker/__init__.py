"""The code that runs in a project's own interpreter, beside its tests.

This folder is copied into each private environment as `_mutagrade.suite.worker`. It must run on Python 3.10 with
pytest 7, and may import only the standard library, pytest, `process.forks` and itself. Every Python that a test starts
loads `startup` and what that imports, so those modules avoid even the slower parts of the standard library.
"""
