"""The instructor's own spreadsheets: a platform's exported gradebook, and overrides."""
