"""Starts, limits, confines and ends child processes. It imports no other package of ours."""
