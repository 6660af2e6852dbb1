"""Grades a class: downloads, students, gradebooks and Gradescope.

It may import `solution` and the packages that `solution` may import.
"""
