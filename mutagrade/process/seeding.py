"""Seeds a process's global generators. A project's own interpreter runs this too."""

import sys
from random import seed


def seed_everything(number: int) -> None:
    seed(number)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(number % 2**32)
