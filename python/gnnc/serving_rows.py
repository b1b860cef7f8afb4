"""Gives the tables of a request to a handle."""

import datetime
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gnnc.commands import GnncError
from gnnc.serving_handle import USAGE, Handle
from gnnc.tables import Table, columns_of

#: The `sets` of the library's description.
Sets: TypeAlias = Mapping[str, Mapping[str, Any]]

_NO_TIME = np.iinfo(np.int64).min
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@contextmanager
def placed(place: str) -> Iterator[None]:
    """Says where a mistake is."""
    try:
        yield
    except (GnncError, ValueError, OverflowError) as problem:
        raise GnncError(f"{place}: {problem}", getattr(problem, "status", USAGE)) from None


def _text(cell: object) -> str:
    # Whole numbers become floats in a column that has gaps.
    if isinstance(cell, float):
        return "" if np.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    return cell.decode() if isinstance(cell, bytes) else str(cell)


def texts(column: NDArray[Any]) -> list[str]:
    if column.size != len(column):
        raise ValueError(f"each row needs one value, but has the shape {column.shape[1:]}")
    cells = column.astype(int) if column.dtype == bool else column
    return [_text(cell) for cell in cells.ravel().tolist()]


def _microseconds(text: str) -> int:
    moment = datetime.datetime.fromisoformat(text)
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)
    return (zoned - _EPOCH) // datetime.timedelta(microseconds=1)


def _times(column: NDArray[Any], dates: bool) -> NDArray[np.int64]:
    if column.dtype.kind == "M":
        if not dates:
            raise ValueError("it has dates, but the store's times are integers")
        return column.astype("datetime64[us]").view(np.int64)
    cells = texts(column)
    if dates and column.dtype.kind not in "SU" and any(cells):
        raise ValueError("it has numbers, but the store's times are dates")
    read = _microseconds if dates else int
    return np.array([read(cell) if cell else _NO_TIME for cell in cells], np.int64)


def _numbers(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind == "M":
        raise ValueError("it has dates, but the model reads numbers")
    if column.dtype.kind in "SU":
        return np.array([float(cell or "nan") for cell in column.ravel().tolist()])
    return column if column.dtype == np.float32 else column.astype(np.float64)


def _set_field(handle: Handle, field: str, kind: str, column: NDArray[Any]) -> None:
    if kind in ("category", "text"):
        handle.call("set_names", field, texts(column), len(column))
        return
    values = _numbers(column) if kind == "float" else _times(column, kind == "date")
    what = {"float32": "floats", "float64": "doubles", "int64": "integers"}[values.dtype.name]
    handle.call(f"set_{what}", field, np.ascontiguousarray(values), values.size)


def _give_table(
    handle: Handle, name: str, declared: Mapping[str, Any], columns: dict[str, Any]
) -> int:
    def rows_in(key: str) -> NDArray[np.int64]:
        if key not in columns:
            raise GnncError(f"table {name!r} needs the column {key!r}", USAGE)
        with placed(f"table {name!r}, column {key!r}"):
            return handle.find_rows(declared[key], texts(columns.pop(key)))

    count = next(iter(columns.values())).shape[0]
    if "src" in declared:
        handle.call("set_edges", name, rows_in("src"), rows_in("dst"), count)
    else:
        handle.call("set_rows", name, count)
    if "graph" in declared:
        handle.call("set_graphs", name, rows_in("graph"), count)
    for key, column in columns.items():
        with placed(f"table {name!r}, column {key!r}"):
            if kind := declared["fields"].get(key):
                dense = column.toarray() if hasattr(column, "toarray") else column
                _set_field(handle, f"{name}.{key}", kind, dense)
            elif key in ("id", "split"):
                handle.call("set_ids" if key == "id" else "set_split", name, texts(column), count)
            else:
                fields = ", ".join(declared["fields"]) or "none"
                raise ValueError(f"the model has no such field; it has {fields}")
    return int(count)


def give_tables(handle: Handle, sets: Sets, tables: Mapping[str, Table]) -> dict[str, int]:
    """Replaces the handle's added rows. Returns how many each table has."""
    handle.call("clear")
    for name in tables:
        if name not in sets:
            raise GnncError(f"the model has no set {name!r}; it has {', '.join(sets)}", USAGE)
    counts = {}
    # A table comes after those whose ids it names.
    for name in sorted(tables, key=lambda each: ("src" in sets[each], "graph" in sets[each])):
        try:
            columns = columns_of(name, tables[name])
        except ValueError as problem:
            raise GnncError(str(problem), USAGE) from None
        counts[name] = _give_table(handle, name, sets[name], columns)
    return counts
