"""Runs code that nobody vouches for. A warm server forks a confined child for each job.

`runner` is the judge's side, and `protocol` is shared. The rest runs in the server and its children.
It may import `project` and the packages that `project` may import.
"""
