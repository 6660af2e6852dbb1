"""Hypothesis strategies."""

from hypothesis import strategies as st


def texts() -> st.SearchStrategy[str]:
    """Two letters only, so that runs are common."""
    return st.text(alphabet="ab", max_size=12)
