"""Tables from PyG's `Data`, `HeteroData` and datasets."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch_geometric.data import Batch, Data, HeteroData

from gnnc.columns import to_numpy
from gnnc.graphs import MASKS, Columns, Edges, Graph, Nodes, Split, edge_table_name, join_graphs

_STRUCTURE = ("edge_index", "num_nodes")


def _array(value: Any) -> NDArray[Any] | None:
    try:
        array = to_numpy(value)
    except ValueError:
        return None
    return None if array.dtype == object else array


def _attributes(stores: Sequence[Any]) -> dict[str, list[Any]]:
    """Each attribute's array in every graph, or None where it is not one."""
    dictionaries = [store.to_dict() for store in stores]
    for index, found in enumerate(dictionaries):
        for key in sorted((found.keys() ^ dictionaries[0].keys()) - {"num_nodes"}):
            raise ValueError(f"only one of the graphs 0 and {index} has the attribute {key!r}")
    keys = [key for key in dictionaries[0] if key not in _STRUCTURE]
    return {key: [_array(found[key]) for found in dictionaries] for key in keys}


def _distribute(stores: Sequence[Any], homes: Sequence[Sequence[tuple[int, Columns]]]) -> list[str]:
    """Puts each attribute in the first home whose row counts it has in every graph.

    A home is a row count and the columns, for each graph. Returns the attributes that fit none.
    """
    left = []
    for key, arrays in _attributes(stores).items():
        arrays = [None if array is None else np.atleast_1d(array) for array in arrays]
        counts = [None if array is None else len(array) for array in arrays]
        # As in PyG, the name decides if there are as many edges as nodes.
        ordered = [*homes[1:2], *homes] if "edge" in key else homes
        home = next((h for h in ordered if counts == [rows for rows, _ in h]), None)
        if home is None:
            left.append(key)
        for (_, columns), array in zip(home or (), arrays):
            columns[key] = array
    return left


def _add_nodes(name: str, stores: Sequence[Any], graphs: Sequence[Graph]) -> list[Any]:
    for store, graph in zip(stores, graphs):
        if store.num_nodes is None:
            raise ValueError(f"{name}: PyG cannot tell how many nodes there are; set num_nodes")
        graph.nodes[name] = Nodes(int(store.num_nodes), {})
    return [(graph.nodes[name].count, graph.nodes[name].columns) for graph in graphs]


def _add_edges(
    name: str, source: str, destination: str, stores: Sequence[Any], graphs: Sequence[Graph]
) -> list[Any]:
    for store, graph in zip(stores, graphs):
        if "edge_index" not in store and ("adj_t" in store or "adj" in store):
            raise ValueError(f"{name}: it needs an edge_index; leave out ToSparseTensor")
        ends = to_numpy(store.edge_index) if "edge_index" in store else np.zeros((2, 0), int)
        if ends.ndim != 2 or len(ends) != 2:
            raise ValueError(f"{name}: edge_index has the shape {ends.shape}, not (2, edges)")
        graph.edges[name] = Edges(source, destination, ends, {})
    return [(graph.edges[name].ends.shape[1], graph.edges[name].columns) for graph in graphs]


def _describe(items: Sequence[Any], nodes: str, edges: str) -> tuple[list[Graph], list[str]]:
    """The graphs, and the attributes that have no place in them."""
    graphs = [Graph() for _ in items]
    own = [[(1, graph.columns) for graph in graphs]] if len(items) > 1 else []
    if not items or isinstance(items[0], Data):
        stores = [item.stores[0] for item in items]
        homes = [_add_nodes(nodes, stores, graphs), _add_edges(edges, nodes, nodes, stores, graphs)]
        return graphs, _distribute(stores, homes + own) if items else []

    left = _distribute([item.stores[0] for item in items], own)
    for kind in [*items[0].node_types, *items[0].edge_types]:
        stores = [item[kind] for item in items]
        if isinstance(kind, str):
            name, home = kind, _add_nodes(kind, stores, graphs)
        else:
            name = edge_table_name(*kind)
            home = _add_edges(name, kind[0], kind[2], stores, graphs)
        left += [f"{name}.{key}" for key in _distribute(stores, [home])]
    return graphs, left


def _kinds(item: Any) -> set[Any]:
    return {*item.node_types, *item.edge_types} if isinstance(item, HeteroData) else set()


def to_tables(
    data: Any,
    *,
    nodes: str = "node",
    edges: str = "edge",
    graphs: str = "graph",
    split: Split | None = None,
) -> dict[str, Columns]:
    """The tables of a `Data`, a `HeteroData`, a `Batch`, or a dataset or list of them."""
    if isinstance(data, Batch):
        items = data.to_data_list()
    else:
        items = [data] if isinstance(data, Data | HeteroData) else list(data)
    for index, item in enumerate(items):
        if not isinstance(item, Data | HeteroData):
            raise TypeError(f"item {index} is a {type(item).__name__}, not a Data or a HeteroData")
        if _kinds(item) != _kinds(items[0]):
            raise ValueError(f"graph {index} has other node or edge types than graph 0")
    described, left = _describe(items, nodes, edges)
    for key in left:
        if key.rpartition(".")[2] in MASKS:
            raise ValueError(
                f"{key} is not one row for each node, edge or graph, so it is no split"
            )
    if left:
        message = f"left out {', '.join(left)}: not one row for each node, edge or graph"
        warnings.warn(message, stacklevel=2)
    return join_graphs(described, graphs if len(items) > 1 else None, split)
