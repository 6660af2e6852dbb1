"""Loads an exercise or an `ol` course: a project with a policy, named mutants and a probe.

It may import `counterexample` and the packages that `counterexample` may import.
"""
