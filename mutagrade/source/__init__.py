"""Reads Python source: its text, names, imports and statements, and edits and patches to it.

It imports no other package.
"""
