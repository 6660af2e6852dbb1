"""The reference and other right solutions."""
