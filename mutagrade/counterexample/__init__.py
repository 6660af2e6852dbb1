"""Finds calls on which a project's survivors differ, and writes their tests. It may import `engine` and all below."""
