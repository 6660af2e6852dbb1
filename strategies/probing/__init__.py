"""The parts of the probe. None imports Hypothesis or networkx, and `gradient` works without mutagrade."""
