"""Tables from DGL's graphs and datasets."""

from typing import Any

import dgl
import numpy as np

from gnnc.columns import to_numpy
from gnnc.graphs import Columns, Edges, Graph, Nodes, Split, edge_table_name, join_graphs


def _columns(data: Any) -> Columns:
    # DGL keeps its own records, such as _ID, under names like these.
    return {key: to_numpy(values) for key, values in data.items() if not key.startswith("_")}


def _describe(index: int, item: Any, nodes: str, edges: str) -> Graph:
    source, label = item if isinstance(item, tuple) and len(item) == 2 else (item, None)
    if not isinstance(source, dgl.DGLGraph):
        raise TypeError(f"item {index} is a {type(item).__name__}, not a graph or (graph, label)")
    names = {kind: nodes if kind == "_N" else kind for kind in source.ntypes}
    graph = Graph(columns={} if label is None else {"y": to_numpy(label).reshape(1, -1)})
    for kind, name in names.items():
        graph.nodes[name] = Nodes(source.num_nodes(kind), _columns(source.nodes[kind].data))
    for kind in source.canonical_etypes:
        start, end = names[kind[0]], names[kind[2]]
        name = edges if kind[1] == "_E" else edge_table_name(start, kind[1], end)
        ends = np.stack([to_numpy(side) for side in source.edges(order="eid", etype=kind)])
        graph.edges[name] = Edges(start, end, ends, _columns(source.edges[kind].data))
    return graph


def to_tables(
    data: Any,
    *,
    nodes: str = "node",
    edges: str = "edge",
    graphs: str = "graph",
    split: Split | None = None,
) -> dict[str, Columns]:
    """The tables of a graph, a batch, or a dataset of graphs or of (graph, label) pairs."""
    if isinstance(data, dgl.DGLGraph):
        items = dgl.unbatch(data) if data.batch_size > 1 else [data]
    else:
        items = [data[index] for index in range(len(data))]
    described = [_describe(index, item, nodes, edges) for index, item in enumerate(items)]
    return join_graphs(described, graphs if len(items) > 1 else None, split)
