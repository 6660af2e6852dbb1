"""DataFrames and Series as answers: how they are compared, shown, and written as Python."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from msgspec import Struct

_ROWS_SHOWN, _COLUMNS_SHOWN, _CELL_WIDTH = 6, 6, 24


class Table(Struct, frozen=True, eq=False):
    """This wraps a DataFrame or a Series, whose own `==` gives no truth value."""

    value: Any
    is_loose: bool = False  # Only its values and its meaningful labels count.

    def __repr__(self) -> str:
        return self.shown(0)

    @property
    def kind(self) -> str:
        return "Series" if self.value.ndim == 1 else "DataFrame"

    def shown(self, first: int) -> str:
        """Returns a few rows from position `first` on, under a line that gives the size."""
        rows, size = self.value.iloc[first : first + _ROWS_SHOWN], len(self.value)
        heading = f"a {self.kind} with {size:,} row{'s' * (size != 1)}"
        if not size:
            return heading + (f", and the columns {list(self.value.columns)}" if self.value.ndim == 2 else "")
        heading += f", of which {first + 1} to {first + len(rows)} are" * (len(rows) < size)
        frame = rows.to_frame("" if rows.name is None else rows.name) if rows.ndim == 1 else rows
        lines = frame.to_string(max_cols=_COLUMNS_SHOWN, max_colwidth=_CELL_WIDTH).split("\n")
        return "\n".join([heading, *(line.rstrip() for line in lines if line.strip())])


def _without_form(table: Any, has_row_labels: bool) -> Any:
    table = table if has_row_labels else table.reset_index(drop=True)
    return table if table.ndim == 1 else table.iloc[:, table.columns.map(str).argsort()]


def difference(expected: Table, got: Table, tolerance: float, near_zero: float) -> str:
    """Returns what pandas' own testing functions object to, or "" if nothing."""
    testing = import_module("pandas.testing")
    left, right, options = got.value, expected.value, dict[str, bool]()
    if expected.kind != got.kind:
        return f"a {got.kind} is no {expected.kind}"
    if expected.is_loose:  # Rows that are only numbered have no labels to speak of.
        has_row_labels = right.index.name is not None or right.index.dtype.kind not in "iu"
        left, right = _without_form(left, has_row_labels), _without_form(right, has_row_labels)
        ignored = ("dtype", "index_type", "names", "categorical", "freq", *["column_type"] * (right.ndim == 2))
        options = {f"check_{each}": False for each in ignored}
    check = testing.assert_series_equal if right.ndim == 1 else testing.assert_frame_equal
    has_floats = any(each.kind in "fcO" for each in (right.dtypes if right.ndim == 2 else [right.dtype]))
    limits = {"check_exact": False, "rtol": tolerance, "atol": tolerance * near_zero} if has_floats else {}
    try:
        check(left, right, **limits, **options)
    except AssertionError as error:
        return str(error).strip().replace("[left]", "yours").replace("[right]", "expected") or "they differ"
    return ""


def around_their_difference(expected: Table, got: Table) -> tuple[str, str]:
    """Shows both tables from a little above the first row that differs."""
    pairs = enumerate(zip(_rows(expected), _rows(got), strict=False))
    shorter = min(len(expected.value), len(got.value))
    differing = next((at for at, (one, other) in pairs if one != other), shorter)
    first = max(0, min(differing - 2, shorter - 1)) if differing >= _ROWS_SHOWN else 0
    return expected.shown(first), got.shown(first)


def _rows(table: Table) -> list[str]:
    frame = table.value.to_frame() if table.value.ndim == 1 else table.value
    return list(map(repr, frame.itertuples(name=None)))


def _values(column: Any, write: Callable[[object], str], as_what: str) -> str:
    """Writes a plain list if pandas gives it this type by itself."""
    values, dtype = column.tolist(), str(column.dtype)
    if dtype == "category":
        categories = _values(column.array.categories, write, "Index")
        return f"pandas.Categorical({write(values)}, {categories}, {column.array.ordered})"
    is_inferred = values and str(import_module("pandas").Series(values).dtype) == dtype
    if is_inferred or (dtype == "object" and as_what == "array"):
        return write(values)
    return f"pandas.{as_what}({write(values)}, {dtype!r})"


def _labels(index: Any, write: Callable[[object], str]) -> str:
    if index.nlevels > 1:
        return f"pandas.MultiIndex.from_tuples({write(index.tolist())}, names={write(list(index.names))})"
    values = _values(index, write, "Index")
    return values if index.name is None else f"pandas.Index({values}, name={write(index.name)})"


def as_python(table: Any, write: Callable[[object], str]) -> str:
    """Returns the call that builds the table, without `pandas.` in front."""
    is_numbered = table.index.name is None and table.index.tolist() == list(range(len(table)))
    index = "" if is_numbered else f", index={_labels(table.index, write)}"
    if table.ndim == 1:
        name = "" if table.name is None else f", name={write(table.name)}"
        return f"Series({_values(table, write, 'array')}{index}{name})"
    columns = ", ".join(f"{write(label)}: {_values(column, write, 'array')}" for label, column in table.items())
    named = "" if table.columns.name is None else f".rename_axis(columns={write(table.columns.name)})"
    return f"DataFrame({{{columns}}}{index}){named}"
