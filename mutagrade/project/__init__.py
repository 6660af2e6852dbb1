"""Describes source files with their suite, finds those of an ordinary project, and copies them.

It may import `source` and `process`.
"""
