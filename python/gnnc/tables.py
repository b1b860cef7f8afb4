"""Writes a table folder, with one file for each column."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from gnnc.columns import to_column
from gnnc.commands import PathLike

#: A pandas data frame, an Arrow table, or a mapping from names to columns.
Table: TypeAlias = Any
#: A table folder, a store, or tables by the name of their set.
Data: TypeAlias = PathLike | Mapping[str, Table]


def _is_sparse(column: Any) -> bool:
    return hasattr(column, "tocoo")


def _frame_items(name: str, frame: Any) -> list[tuple[Any, Any]]:
    named = [level for level in frame.index.names if level is not None and level not in frame]
    items = [(level, frame.index.get_level_values(level)) for level in named] + list(frame.items())
    by_position = not {"id", "src"} & {str(key).lower() for key, _ in items}
    if by_position and not named and not np.array_equal(frame.index, np.arange(len(frame))):
        raise ValueError(
            f"table {name!r}: its index is not the row numbers, and it has no column 'id'; use "
            ".rename_axis('id') if the index holds the ids, or else .reset_index(drop=True)"
        )
    return items


def _items(name: str, table: Table) -> list[tuple[Any, Any]]:
    if isinstance(table, Mapping):
        return list(table.items())
    if hasattr(table, "column_names"):
        return list(zip(table.column_names, table.columns))
    if hasattr(table, "iloc") and table.ndim == 2:
        return _frame_items(name, table)
    raise TypeError(
        f"table {name!r} is a {type(table).__name__}, not a data frame, an Arrow table or a "
        "dictionary of columns"
    )


def columns_of(name: str, table: Table) -> dict[str, Any]:
    """A table's columns, as arrays or SciPy matrices with the same number of rows."""
    columns: dict[str, Any] = {}
    for key, values in _items(name, table):
        try:
            if str(key) in columns:
                raise ValueError("two columns have this name")
            column = columns[str(key)] = values if _is_sparse(values) else to_column(values)
            first = next(iter(columns))
            if column.shape[0] != (rows := columns[first].shape[0]):
                raise ValueError(f"it has {column.shape[0]} rows, but {first!r} has {rows}")
        except ValueError as problem:
            raise ValueError(f"table {name!r}, column {key!r}: {problem}") from None
    if not columns:
        raise ValueError(f"table {name!r} has no columns; give it an 'id' column, or leave it out")
    return columns


def _write_table(folder: Path, name: str, table: Table) -> None:
    if not isinstance(name, str) or not name or set(name) & set("./\0"):
        raise ValueError(f"table {name!r}: a table's name is text with no '.' or '/'")
    for key, column in columns_of(name, table).items():
        if not key or set(key) & set("/\0"):
            raise ValueError(f"table {name!r}, column {key!r}: a column needs a name with no '/'")
        if _is_sparse(column):
            import scipy.io

            scipy.io.mmwrite(folder / f"{name}.{key}.mtx", column.astype(float), symmetry="general")
        else:
            np.save(folder / f"{name}.{key}.npy", column, allow_pickle=False)


def write_tables(folder: PathLike, tables: Mapping[str, Table], overwrite: bool = False) -> Path:
    """Writes a folder for `--data`. `overwrite` replaces one that holds only column files."""
    path = Path(folder)
    old = sorted(path.iterdir()) if path.exists() else []
    if old and not overwrite:
        raise FileExistsError(f"{path} is not empty; pass overwrite=True to replace its tables")
    for file in old:
        if not (file.is_file() and (file.match("*.*.npy") or file.match("*.*.mtx"))):
            raise FileExistsError(f"{path} is not replaced, because {file.name} is not a column")
    path.mkdir(parents=True, exist_ok=True)
    # A mistake in the last table must not cost the old folder.
    with tempfile.TemporaryDirectory(prefix=".", dir=path) as staged:
        for name, table in tables.items():
            _write_table(Path(staged), name, table)
        new = {file.replace(path / file.name) for file in list(Path(staged).iterdir())}
        for file in set(old) - new:
            file.unlink()
    return path


@contextmanager
def on_disk(data: Data) -> Iterator[PathLike]:
    """The path of the data. Tables are written to a temporary folder."""
    if isinstance(data, str | os.PathLike):
        yield data
    elif isinstance(data, Mapping):
        with tempfile.TemporaryDirectory(prefix="gnnc-") as folder:
            yield write_tables(folder, data)
    else:
        raise TypeError(
            f"the data is a {type(data).__name__}, not a path or a dictionary of tables; "
            "gnnc.pyg.to_tables and gnnc.dgl.to_tables convert graphs"
        )
