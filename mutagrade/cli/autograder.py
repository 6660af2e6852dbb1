"""The entry point of a Gradescope bundle: `python -m mutagrade.cli.autograder ROOT`."""

import sys
from pathlib import Path

from ..commands.autograde import autograde

if __name__ == "__main__":
    autograde(Path(sys.argv[1]).resolve())
