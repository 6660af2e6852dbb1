"""From a folder to a frozen `Exercise`. Layouts differ here and nowhere else."""
