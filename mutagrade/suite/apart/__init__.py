"""Runs the tests in one confined child, and the solution in another that cannot see them.

`pairs` and `replay` are the judge's side. `proxies` and `requests` run beside the tests, and `host` beside the
solution.
"""
