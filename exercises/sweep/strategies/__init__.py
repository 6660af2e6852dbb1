"""Inputs, oracles and the probe. Nothing here imports impl/ or mutants/.

Hypothesis is imported only by `generate` and networkx only by `oracle`, so the probe loads neither.
"""
