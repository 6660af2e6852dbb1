"""Reads Python source: its text, its statements, edits to it and its changed lines. It imports no other package."""
