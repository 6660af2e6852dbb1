"""Loads and grades one submission, and names its mistake.

It may import `exercise` and the packages that `exercise` may import.
"""
