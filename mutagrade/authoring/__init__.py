"""Helps an author to make an exercise, to verify it, and to learn from a class.

It may import `classroom` and the packages that `classroom` may import.
"""
