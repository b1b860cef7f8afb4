"""Lays out graphs as tables. `gnnc.pyg` and `gnnc.dgl` both describe theirs as a `Graph`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gnnc.columns import to_numpy

Columns: TypeAlias = dict[str, NDArray[Any]]
#: The rows of each part, such as {"train": [0, 1], "test": [2]}, or those by node type; or which
#: column to take of masks that hold several splits.
Split: TypeAlias = Mapping[str, Any] | int

_PARTS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MASKS = tuple(f"{part}_mask" for part in _PARTS)
_RESERVED = ("id", "src", "dst", "graph")


@dataclass
class Nodes:
    count: int
    columns: Columns


@dataclass
class Edges:
    source: str
    destination: str
    #: The rows in `source`, then those in `destination`, with the shape (2, edges).
    ends: NDArray[Any]
    columns: Columns


@dataclass
class Graph:
    nodes: dict[str, Nodes] = field(default_factory=dict)
    edges: dict[str, Edges] = field(default_factory=dict)
    #: The graph's own values, each with one row.
    columns: Columns = field(default_factory=dict)


def edge_table_name(source: str, relation: str, destination: str) -> str:
    """`gnnc init` reads the two ends from such a name."""
    return f"{source}_{relation}_{destination}"


def _stack(name: str, parts: Sequence[Columns]) -> Columns:
    for key in parts[0]:
        if key in _RESERVED:
            raise ValueError(f"{name}: a table has its own use for {key!r}; rename that attribute")
    shapes = [{key: values.shape[1:] for key, values in part.items()} for part in parts]
    for index, found in enumerate(shapes):
        if found != shapes[0]:
            raise ValueError(f"{name}: graph {index} has {found}, but graph 0 has {shapes[0]}")
    if len(parts) == 1:
        return dict(parts[0])
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _mark(name: str, rows: int, parts: Mapping[str, Any]) -> NDArray[Any]:
    """The `split` column, from each part's mask or row numbers."""
    split = np.full(rows, "", "U5")
    for part, chosen in parts.items():
        if part not in _PARTS:
            raise ValueError(f"split: {part!r} is not train, val, valid, validation or test")
        picked = to_numpy(chosen)
        if picked.dtype == bool and picked.shape == (rows,):
            picked = np.flatnonzero(picked)
        elif picked.size and picked.dtype.kind not in "iu":
            raise ValueError(f"{name}: {part!r} is neither row numbers nor a mask of {rows} rows")
        picked = picked.astype(np.int64).ravel()
        for row in picked[(picked < 0) | (picked >= rows)][:1]:
            raise ValueError(f"{name}: {part!r} has row {row}, but there are {rows} rows")
        for row in picked[split[picked] != ""][:1]:
            raise ValueError(f"{name}: row {row} is in both {split[row]} and {part}")
        split[picked] = _PARTS[part]
    return split


def _add_split(name: str, table: Columns, split: Split | None, is_main: bool) -> None:
    rows = len(next(iter(table.values())))
    masks = {part: table.pop(f"{part}_mask") for part in _PARTS if f"{part}_mask" in table}
    parts = {}
    if isinstance(split, Mapping):
        for part, chosen in split.items():
            if isinstance(chosen, Mapping):
                parts.update({part: chosen[name]} if name in chosen else {})
            elif is_main:
                parts[part] = chosen
    else:
        for part, mask in masks.items():
            count = mask.shape[1] if mask.ndim == 2 else 1
            if count > 1 and (split is None or not 0 <= split < count):
                raise ValueError(
                    f"{name}: {part}_mask holds {count} splits; pass split=0 to split={count - 1}"
                )
            parts[part] = (mask[:, split] if count > 1 else mask.ravel()).astype(bool)
    if parts:
        table["split"] = _mark(name, rows, parts)


def _check_split(split: Split | None, main: str | None, names: Sequence[str]) -> None:
    for part, chosen in split.items() if isinstance(split, Mapping) else ():
        if not isinstance(chosen, Mapping) and main is None:
            raise ValueError(f"split: say whose rows these are, as in {{{part!r}: {{TYPE: rows}}}}")
        for name in chosen if isinstance(chosen, Mapping) else ():
            if name not in names:
                raise ValueError(f"split: {name!r} is not one of the tables {list(names)}")


def _join_edges(name: str, graphs: Sequence[Graph], starts: Columns) -> Columns:
    table = {}
    sets = [graph.edges[name] for graph in graphs]
    for side, (key, nodes) in enumerate(
        {"src": sets[0].source, "dst": sets[0].destination}.items()
    ):
        if nodes not in starts:
            raise ValueError(f"{name}: the graph has no nodes of the type {nodes!r}")
        for index, (graph, edges) in enumerate(zip(graphs, sets)):
            ends, count = edges.ends[side], graph.nodes[nodes].count
            # Unchecked, it would name a node of the next graph.
            for node in ends[(ends < 0) | (ends >= count)][:1]:
                raise ValueError(f"{name}: graph {index} has {count} nodes, but an edge at {node}")
        table[key] = np.concatenate([e.ends[side] + at for e, at in zip(sets, starts[nodes])])
    return table | _stack(name, [edges.columns for edges in sets])


def join_graphs(
    graphs: Sequence[Graph], graph_table: str | None, split: Split | None
) -> dict[str, Columns]:
    """The tables of one graph, or with `graph_table`, of a set of graphs."""
    if not graphs:
        raise ValueError("the dataset has no graphs")
    first = graphs[0]
    names = [*([graph_table] if graph_table else []), *first.nodes, *first.edges]
    if len(set(names)) < len(names):
        raise ValueError(f"two of the tables {names} have the same name")
    for index, graph in enumerate(graphs):
        if graph.nodes.keys() != first.nodes.keys() or graph.edges.keys() != first.edges.keys():
            raise ValueError(f"graph {index} has other node or edge types than graph 0")

    tables, starts = {}, {}
    numbers = np.arange(len(graphs))
    if graph_table:
        tables[graph_table] = {"id": numbers} | _stack(graph_table, [g.columns for g in graphs])
    for name in first.nodes:
        counts = np.array([graph.nodes[name].count for graph in graphs])
        starts[name] = np.cumsum(counts) - counts
        tables[name] = {"id": np.arange(counts.sum())}
        if graph_table:
            tables[name]["graph"] = np.repeat(numbers, counts)
        tables[name] |= _stack(name, [graph.nodes[name].columns for graph in graphs])
    for name in first.edges:
        tables[name] = _join_edges(name, graphs, starts)

    main = graph_table or (names[0] if len(first.nodes) == 1 else None)
    _check_split(split, main, names)
    for name, table in tables.items():
        _add_split(name, table, split, name == main)
    return tables
