"""One module per command: each drives the runner, and hands the outcomes to grading."""
