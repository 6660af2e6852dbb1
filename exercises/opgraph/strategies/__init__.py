"""Inputs, oracles and the probe. Nothing here imports impl/ or mutants/: the module under test is passed in.

rules     tensors and operator calls as plain data, and what each call must give
generate  Hypothesis strategies for that data
machine   a state machine that checks a module against a networkx model
programs  short programs of operations, smallest first
running   runs a program on a module, and records its answers
probe     compares those answers with the reference's, for mutagrade

Import the one you need. This file imports none, so that the probe loads without Hypothesis or networkx.
"""
