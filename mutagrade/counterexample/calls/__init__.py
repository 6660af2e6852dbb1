"""Calls of the code under test, as Python text. They are the cases of a probe that nobody had to write."""
