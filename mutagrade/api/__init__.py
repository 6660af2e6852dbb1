"""Every command as a function, which returns a verdict and raises only a MutagradeError.

Each parameter is declared here with its flag, and the command line is built from these signatures. A module loads when
one of its functions is first used. It may import every package but `cli`.
"""
