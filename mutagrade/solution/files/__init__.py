"""From what learners hand in to source text. Nothing here runs or extracts it."""
