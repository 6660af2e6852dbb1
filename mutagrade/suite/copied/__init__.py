"""Runs a trusted suite in private copies of its project, under the project's own interpreter."""
