"""The parts of the probe. None imports Hypothesis, networkx or the harness."""
