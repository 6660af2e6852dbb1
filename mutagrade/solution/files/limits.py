"""The limits on reading one submission. `make docs` copies the figures to docs/classes.md."""

from ...errors import MutagradeError

MAX_SOURCE_BYTES = 8 << 20
MAX_TRANSFORMED = 1_000_000  # IPython may read so many characters in turning one notebook into Python.
MAX_NOTEBOOK_BYTES = 100 << 20  # This includes the outputs.
MAX_TOTAL_SOURCE_BYTES = 16 << 20  # This covers the possible solutions and their helpers.
MAX_SEARCHED_BYTES = 256 << 20  # This covers everything that is read in search of the solution.

MAX_COMPILE_BYTES = 256 << 20
COMPILE_BYTES_PER_BYTE = 600  # That limit grows by this much with the text.

MAX_IMPORT_LENGTH = 250
MAX_IMPORTED_NAMES = 50_000  # `import a.b` counts as two.

MAX_PATH_LENGTH = 1000
MAX_PATH_DEPTH = 40
MAX_ENTRIES = 50_000  # A zipped virtual environment has about 30,000.
MAX_CLASS_ENTRIES = 500_000

MAX_ZIPS = 50  # Each zip stays open while the submission is read.
MAX_ZIP_BYTES = 512 << 20
MAX_INNER_ZIP_BYTES = 64 << 20  # A zip inside a zip is copied to a temporary file.
MAX_UNPACKED_BYTES = 1 << 30
MAX_NESTING = 2

MAX_ATTEMPTS = 5  # This many of the latest attempts are read, as each may hold a helper.
MAX_TEST_FILES = 50
MAX_METADATA_BYTES = 64 << 20

HAND_IN_LESS = "Hand in only the solution and the files that it imports."


class Unusable(MutagradeError):
    """The submission cannot be read, or leaves open which file is the solution."""


class TooLarge(Unusable):
    """A file of the submission is past a limit on size."""


class OverLimit(TooLarge):
    """The submission as a whole is past a limit, so skipping one of its files does not help."""


class Allowance:
    """A limit that several files share."""

    def __init__(self, limit: float, refusal: str) -> None:
        self._left = limit
        self._refusal = refusal

    def spend(self, amount: float, name: object) -> None:
        self._left -= amount
        if self._left < 0:
            raise OverLimit(f"{name} {self._refusal}. {HAND_IN_LESS}")
