"""The entry point of a Gradescope bundle: `python -m mutagrade.cli.autograder ROOT`."""

import sys
from pathlib import Path

from ..commands.autograde import autograde

if __name__ == "__main__":
    print(autograde(Path(sys.argv[1]).resolve()))  # Gradescope shows this to the staff alone
