"""Finds and shrinks an input on which two versions of the code differ, and writes a test for it.

It may import `mutation` and the packages that `mutation` may import.
"""
