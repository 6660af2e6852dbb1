"""Runs an ordinary project's tests where they lie, with one change to its code in memory."""
