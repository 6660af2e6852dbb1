"""What the commands share: running suites and probes on candidates, and remembering the results."""
