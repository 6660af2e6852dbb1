"""Runs a project's pytest in private copies, and reads what happened. It may import `project` and all below that."""
