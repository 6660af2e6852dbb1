"""Reads what learners hand in as source text, without running it or extracting it to disk."""
