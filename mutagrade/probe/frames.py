"""Takes pandas' values apart for the codec, and builds them again. pandas is loaded only if one is built."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

Parts = tuple[Any, ...]  # The first is the tag of a builder, and the rest are its arguments.


def is_table(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def _column_parts(values: Any) -> list[Any]:
    if str(values.dtype) == "category":
        array = values.array
        return ["category", array.codes.tolist(), _index_parts(array.categories), array.ordered]
    return [str(values.dtype), values.tolist()]


def _index_parts(index: Any) -> list[Any]:
    levels = [_column_parts(index.get_level_values(level)) for level in range(index.nlevels)]
    frequency = index.freqstr if type(index).__name__ in ("DatetimeIndex", "TimedeltaIndex") else None
    return [list(index.names), levels, frequency, type(index).__name__ == "RangeIndex"]


def parts_of(value: Any) -> Parts | None:
    """Returns None for a value that is not one of pandas' tables or scalars."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return None
    if isinstance(value, pandas.DataFrame):
        columns = [_column_parts(column) for _, column in value.items()]
        return "data frame", _index_parts(value.index), _index_parts(value.columns), columns
    if isinstance(value, pandas.Series):
        return "series", _index_parts(value.index), _column_parts(value), value.name
    if value is pandas.NA or value is pandas.NaT:
        return "missing", value is pandas.NA
    if isinstance(value, pandas.Timestamp):
        return "timestamp", value.isoformat(), value.unit, value.tz and str(value.tz)
    if isinstance(value, pandas.Timedelta):
        return "duration", value.isoformat(), value.unit
    if isinstance(value, pandas.Period):
        return "period", value.ordinal, value.freqstr
    return ("interval", value.left, value.right, value.closed) if isinstance(value, pandas.Interval) else None


def _pandas() -> Any:
    return import_module("pandas")


def _column(dtype: str, values: list[Any], categories: Any = None, is_ordered: bool = False) -> Any:
    if not isinstance(values, list):  # A range of a few bytes could fill the memory.
        raise TypeError("a column needs a list")
    if dtype == "category":
        return _pandas().Series(_pandas().Categorical.from_codes(values, _index(*categories), is_ordered))
    return _pandas().Series(values, dtype=dtype)


def _index(names: list[Any], levels: list[Any], frequency: str | None, is_range: bool) -> Any:
    pandas, columns = _pandas(), [_column(*level) for level in levels]
    if columns[1:]:
        return pandas.MultiIndex.from_arrays(columns, names=names)
    if is_range:
        start, step = (columns[0][0], columns[0].diff().fillna(1).iloc[-1]) if len(columns[0]) else (0, 1)
        return pandas.RangeIndex(start, start + len(columns[0]) * int(step), int(step), name=names[0])
    index = pandas.Index(columns[0], dtype=columns[0].dtype, name=names[0], tupleize_cols=False)
    return type(index)(index, freq=frequency) if frequency else index


def _series(index: list[Any], column: list[Any], name: Any) -> Any:
    series = _column(*column).set_axis(_index(*index))
    series.name = name
    return series


def _frame(index: list[Any], labels: list[Any], columns: list[Any]) -> Any:
    rows = _index(*index)
    frame = _pandas().DataFrame({at: _column(*each) for at, each in enumerate(columns)}, index=range(len(rows)))
    return frame.set_axis(rows).set_axis(_index(*labels), axis="columns")


def _timestamp(text: str, unit: str, zone: str | None) -> Any:
    moment = _pandas().Timestamp(text).as_unit(unit)
    return moment.tz_convert(zone) if zone else moment


BUILDERS: dict[str, Callable[..., object]] = {
    "data frame": _frame,
    "series": _series,
    "missing": lambda is_na: _pandas().NA if is_na else _pandas().NaT,
    "timestamp": _timestamp,
    "duration": lambda text, unit: _pandas().Timedelta(text).as_unit(unit),
    "period": lambda ordinal, frequency: _pandas().Period(ordinal=ordinal, freq=frequency),
    "interval": lambda *parts: _pandas().Interval(*parts),
}
