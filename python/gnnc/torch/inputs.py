"""Checks the dictionary of a call, and derives the views of fields that a trainer's runtime would.

`torch.compile` follows this file, which therefore keeps to plain Python.
"""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from gnnc.layer.interface import Index, Interface
from gnnc.torch.graphs import INTEGERS
from gnnc.torch.variants import FLOATS

FLOAT, CATEGORY, TIME = 0, 1, 2
_GRAPHS, _EDGES = 0, 2


class Schema:
    """The keys that a call may have."""

    def __init__(self, interface: Interface) -> None:
        #: By key: its table, and its declaration if it is a field.
        self.keys: dict[str, tuple[str, dict[str, Any] | None]] = {}
        self.edge_sets: list[str] = []
        #: The graph set of each node set that is in one.
        self.graphs: dict[str, str] = {}
        scored = interface.declared["Scored"]["Table"]
        for table in interface.declared["Tables"]:
            own = table["Name"]
            for name in [own, *[f"pairs({own})"] * (own == scored)]:
                others = [
                    "split",
                    *["graph"] * bool(table["Graphs"]),
                    *["positive"] * (name != own),
                ]
                self.keys[name] = name, None
                self.keys |= {f"{name}.{each}": (name, None) for each in others}
                self.keys |= {f"{name}.{each['Name']}": (name, each) for each in table["Fields"]}
                self.edge_sets += [name] * (table["Kind"] == _EDGES)
            if table["Graphs"]:
                self.graphs[own] = table["Graphs"]


def _kind_of(given: Any) -> str:
    return str(given.dtype) if isinstance(given, Tensor) else type(given).__name__


def _as_count(key: str, given: Any) -> Any:
    is_count = isinstance(given, (int, torch.SymInt))
    count = given if is_count else given.__index__() if hasattr(given, "__index__") else -1
    if isinstance(given, bool) or count < 0:
        raise TypeError(f"{key} must be its number of rows, not this {_kind_of(given)}")
    return count


def _rows_of(key: str, given: Any, are_ends: bool) -> Any:
    shape = given.shape if isinstance(given, Tensor) and given.layout == torch.strided else ()
    if not shape:
        raise TypeError(f"{key} must be a dense tensor with rows, not this {_kind_of(given)}")
    if are_ends and (len(shape) != 2 or shape[0] != 2):
        raise ValueError(f"{key} has the shape {list(shape)}, not [2, edges]")
    return shape[1] if are_ends else shape[0]


class Inputs:
    def __init__(
        self, schema: Schema, given: Mapping[str, Any], device: torch.device | None
    ) -> None:
        """Without a `device`, the first tensor says which it is."""
        if not isinstance(given, (dict, Mapping)):
            raise TypeError(f"a module takes one dictionary of its inputs, not a {_kind_of(given)}")
        self.schema, self.given = schema, given
        self.rows: dict[str, Any] = {}
        for key, value in given.items():
            if key not in schema.keys:
                raise ValueError(f"the model has no {key!r}; it has {', '.join(schema.keys)}")
            if value is None:
                continue
            table = schema.keys[key][0]
            if key == table and table not in schema.edge_sets:
                count = _as_count(key, value)
            else:
                count = _rows_of(key, value, are_ends=key == table)
                if device is None:
                    device = value.device
                elif value.device != device:
                    raise ValueError(f"{key} is on {value.device}, and the module on {device}")
            if table not in self.rows:
                self.rows[table] = count
            elif self.rows[table] != count:
                raise ValueError(
                    f"{key} has {count} rows, but an earlier input has {self.rows[table]}"
                )
        self.device = torch.device("cpu") if device is None else device

    def count(self, table: str) -> Any:
        if table not in self.rows:
            for nodes, graphs in self.schema.graphs.items():
                if graphs == table and self.given.get(f"{nodes}.graph") is not None:
                    owners = self._integers(f"{nodes}.graph")
                    self.rows[table] = int(owners.max()) + 1 if len(owners) else 0
                    return self.rows[table]
            what = (
                "its [2, edges] tensor" if table in self.schema.edge_sets else "its number of rows"
            )
            raise ValueError(f"the call lacks {table!r}: give {what}")
        return self.rows[table]

    def _needed(self, key: str) -> Tensor:
        found: Tensor | None = self.given.get(key)
        if found is None:
            raise ValueError(f"the call lacks {key!r}, which the outputs depend on")
        return found

    def _integers(self, key: str) -> Tensor:
        found = self._needed(key)
        if found.dtype not in INTEGERS:
            if found.is_floating_point() or found.is_complex():
                raise TypeError(f"{key} must be integers, not {found.dtype}")
            found = found.long()
        if key not in self.schema.edge_sets and found.dim() != 1:
            if found.shape[1:] != (1,):
                raise ValueError(f"{key} has the shape {list(found.shape)}, not [rows]")
            found = found[:, 0]
        return found

    def _constant(self, table: str, number: float, shape: tuple[int, ...] | None = None) -> Tensor:
        """Integers, if there is no `shape`."""
        dtype = torch.int64 if shape is None else torch.float32
        return torch.full(
            (self.count(table), *(shape or ())), number, dtype=dtype, device=self.device
        )

    def cells(self, table: str, name: str) -> Tensor:
        """A field as it was given. An empty cell is NaN, or negative for a category."""
        key = f"{table}.{name}"
        declared: Any = self.schema.keys[key][1]
        shape = tuple(declared["Shape"])
        if declared["Label"] and self.given.get(key) is None:
            return (
                self._constant(table, math.nan, shape)
                if declared["Kind"] == FLOAT
                else self._constant(table, -1)
            )
        if declared["Kind"] == CATEGORY:
            return self._integers(key)
        found = self._needed(key)
        if found.dtype not in FLOATS:
            raise TypeError(f"{key} must be float32, bfloat16 or float16, not {found.dtype}")
        if tuple(found.shape)[1:] != shape:
            if found.dim() == 1 and shape == (1,):
                return found.unsqueeze(1)
            raise ValueError(
                f"{key} has the shape {list(found.shape)}, not {['rows', *shape]}".replace("'", "")
            )
        return found

    def training_rows(self, table: str) -> Tensor:
        return self.index(Index(table, "(split)")) == 0

    def view(self, table: str, name: str, fill: Any = None) -> Tensor:
        """A field under the name that a program reads it by. `fill` is for `= mean`."""
        if name == "(counted)":
            return self._constant(table, 1, (1,))
        if name == "(label)":
            positives = self.index(Index(table, "(positive)"))
            return (
                (positives == torch.arange(len(positives), device=self.device)).float().unsqueeze(1)
            )
        field, _, suffix = name.partition(" ")
        declared: Any = self.schema.keys[f"{table}.{field}"][1]
        cells = self.cells(table, field)
        is_float = declared["Kind"] == FLOAT
        if declared["Fill"] is not None and not declared["Label"]:
            fill = declared["Fill"]
        if not suffix and fill is None:
            return cells
        is_empty = cells.isnan() if is_float else cells < 0
        if suffix.endswith("(missing)"):
            return is_empty.float() if is_float else is_empty.float().unsqueeze(1)
        if suffix.startswith("(shown)"):
            fill = declared["ShownFill"]
            fill = (0 if is_float else -1) if fill is None else fill
            if self.given.get(f"{table}.{field}") is not None and declared["Shown"] == 1:
                if self.given.get(f"{table}.split") is None:
                    raise ValueError(
                        f"the network reads the label {table}.{field}, so give '{table}.split' "
                        "too: only its rows of 0 show their labels"
                    )
                is_hidden = ~self.training_rows(table)
                is_empty = is_empty | is_hidden.reshape([-1] + [1] * (cells.dim() - 1))
        return (
            cells if fill is None else torch.where(is_empty, fill if is_float else int(fill), cells)
        )

    def index(self, index: Index) -> Tensor:
        table, field = index.table, index.field
        if not field:
            return self._integers(table)
        if field[0] != "(":
            return self.view(table, field)
        key = f"{table}.{field[1:-1]}"
        if field == "(graph)" or self.given.get(key) is not None:
            return self._integers(key)
        if field == "(split)":
            return self._constant(table, 0)
        return torch.arange(self.count(table), device=self.device)
