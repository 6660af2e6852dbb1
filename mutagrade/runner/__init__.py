"""Runs a candidate against a suite or a probe in a confined child, and returns plain data.

The judge's side is runner, launch and watch. The child's side is server, preload, child,
overlay, sandbox, plugin and examples. They share only protocol and probes.
"""
