"""Inputs and the probe. Nothing here imports impl/ or mutants/."""
