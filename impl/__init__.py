"""The reference solution of M06.1."""

from .graph import toposort

__all__ = ["toposort"]
