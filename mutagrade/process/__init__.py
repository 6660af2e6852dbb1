"""Starts, limits, confines and ends child processes, with a file for each platform.

It imports no other package.
"""
