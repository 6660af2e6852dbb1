"""Finds a project's source, tests, settings and interpreter, and copies it. It may import `source` and `process`."""
