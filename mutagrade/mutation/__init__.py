"""Makes mutants, finds their killers, confirms the survivors and scores the suite.

It may import `suite`, `probe` and the packages that they may import.
"""
