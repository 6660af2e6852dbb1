"""A sample of an ordinary project."""
