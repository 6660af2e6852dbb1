"""Runs a suite in the sandbox, under our interpreter. `suite` is the judge's side, and `messages` is shared."""
