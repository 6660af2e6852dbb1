"""The parts of the probe."""
