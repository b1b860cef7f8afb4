"""Turns a column from NumPy, PyTorch, pandas or Arrow into an array that a .npy file can hold."""

import datetime
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_numpy(values: Any) -> NDArray[Any]:
    """Also takes tensors that are sparse, on a GPU, in bfloat16 or part of a gradient's graph."""
    if not hasattr(values, "detach"):
        return np.asarray(values)
    tensor = values.detach().cpu().to_dense()
    return np.asarray(tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor)


def _plain(cell: Any) -> Any:
    if isinstance(cell, datetime.datetime) and cell.tzinfo is not None:
        cell = cell.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    if isinstance(cell, bool | np.bool_):
        return int(cell)
    return cell.decode() if isinstance(cell, bytes) else cell


def _from_lists(cells: list[Any], first: int) -> NDArray[Any]:
    shape = np.shape(cells[first])
    rows = [np.full(shape, np.nan) if cell is None else to_numpy(cell) for cell in cells]
    for row, values in enumerate(rows):
        if values.shape != shape:
            raise ValueError(f"row {row} has the shape {values.shape}, but row {first} has {shape}")
    stacked = np.stack(rows)
    return stacked.astype(float) if stacked.dtype == object else stacked


def _from_cells(cells: list[Any]) -> NDArray[Any]:
    """`None` and NaN are missing."""
    cells = [None if isinstance(c, float) and np.isnan(c) else _plain(c) for c in cells]
    present = [row for row, cell in enumerate(cells) if cell is not None]
    if present and np.ndim(cells[present[0]]) > 0:
        return _from_lists(cells, present[0])
    for row in present:
        if not isinstance(cells[row], str | numbers.Number):
            raise ValueError(f"row {row} holds a {type(cells[row]).__name__}")
    if all(isinstance(cell, int | float | np.number) for cell in cells):
        return np.array(cells)
    # As text, a large integer beside a missing one keeps its digits.
    return np.array(["" if cell is None else str(cell) for cell in cells], dtype=str)


def _from_pandas(series: Any) -> NDArray[Any]:
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return np.asarray(series)
    return _from_cells([None if gap else c for c, gap in zip(series.tolist(), series.isna())])


def _from_arrow(column: Any) -> NDArray[Any]:
    if column.null_count == 0 and (array := np.asarray(column)).dtype != object:
        return array
    return _from_cells(column.to_pylist())


def to_column(values: Any) -> NDArray[Any]:
    """An array with a row for each row of the table. Raises ValueError if there is none."""
    if hasattr(values, "isna") and values.ndim == 1:
        array = _from_pandas(values)
    elif hasattr(values, "to_pylist"):
        array = _from_arrow(values)
    elif np.ma.is_masked(values) and values.ndim > 0:
        array = _from_cells(values.tolist())
    elif isinstance(values, list | tuple):
        array = _from_cells(list(values))
    else:
        array = to_numpy(values)
    if array.ndim == 0:
        raise ValueError("it is one value, not one for each row")
    if array.dtype.kind in "OT":
        array = _from_cells(array.tolist())
    if array.dtype.kind not in "biufSUM":
        raise ValueError(f"its type, {array.dtype}, is not numbers, text or times")
    return array
