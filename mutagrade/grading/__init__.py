"""Pure functions from outcomes to verdicts, findings, kills and scores."""
