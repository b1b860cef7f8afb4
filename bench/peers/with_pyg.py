"""Each workload from PyTorch Geometric's layers, in any of its modes."""

import os
import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import torch
import torch_geometric
from modes import Mode
from torch import Tensor, nn
from torch_geometric import EdgeIndex
from torch_geometric import nn as geometric
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader, NeighborLoader
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import sort_edge_index
from workloads import Workload

from peers import network, points, tables
from peers.network import Function, Job, Network, Prepare
from peers.sampler import Block, Sampler

# The seeds of a step, the nodes that they need, and the block of each layer.
Sample = tuple[Tensor, Tensor, list[Block]]


class CsrGCNConv(geometric.GCNConv):
    """An `EdgeIndex` keeps its transpose, which a plain CSR tensor builds in each backward pass."""

    def propagate(
        self, edge_index: EdgeIndex, x: Tensor, edge_weight: Tensor, size: None = None
    ) -> Tensor:
        return edge_index.matmul(x, edge_weight.to(x.dtype), transpose=True)


class SplitRGCNConv(geometric.FastRGCNConv):
    """A product for each relation's run of edges, as pyg-lib does, but with sizes known ahead."""

    sizes: list[int]

    def message(self, x_j: Tensor) -> Tensor:
        runs = zip(x_j.split(self.sizes), self.weight.unbind())
        return torch.cat([rows @ weight for rows, weight in runs])


def adjacency(edges: Tensor, rows: Tensor, destinations: int, mode: Mode) -> Tensor:
    """A batch's graph as a layer takes it with these rows. The edges are sorted by destination."""
    if not mode.has("csr"):
        return edges
    src, dst = edges.contiguous()
    starts = torch.searchsorted(dst, torch.arange(destinations + 1, device=edges.device))
    return torch.sparse_csr_tensor(starts, src, rows.new_ones(len(src)), (destinations, len(rows)))


def relational_layer(relations: Tensor, mode: Mode) -> nn.Module:
    if mode.has("split"):
        layer = SplitRGCNConv(64, 64, 237, aggr="sum")
        layer.sizes = relations.bincount(minlength=237).tolist()
        return layer
    # RGCNConv reads each relation's size on the host, which neither of these allows.
    traced = mode.has("compile") or mode.has("graph")
    kind = geometric.FastRGCNConv if traced else geometric.RGCNConv
    return kind(64, 64, 237, aggr="sum", is_sorted=True)


def whole_graph_model(name: str, graph: tables.Graph, mode: Mode) -> Network:
    if name in network.GCN_WIDTHS:
        kind = CsrGCNConv if mode.has("csr") else geometric.GCNConv
        layers = [kind(i, o, normalize=False) for i, o in pairwise(network.GCN_WIDTHS[name])]
        return Network(layers, dropout=0.5 if name == "gcn-cora" else 0)
    if name == "rgcn":
        layers = [relational_layer(graph.relations, mode) for _ in range(2)]
        return Network(layers, last=nn.Linear(64, 8))
    if name == "edgeconv":
        return network.on_workers(lambda: geometric.EdgeConv(network.perceptron(128, False)), 64)
    attention = {"gat": geometric.GATConv, "gatv2": geometric.GATv2Conv}[name]
    return network.on_workers(lambda: attention(128, 32, heads=4, add_self_loops=False), 128)


def whole_graph_structure(name: str, graph: tables.Graph, mode: Mode) -> tuple[Tensor, ...]:
    if name not in network.GCN_WIDTHS:
        return (graph.edges, graph.relations) if name == "rgcn" else (graph.edges,)
    nodes = len(graph.x)
    edges, weights = sort_edge_index(*gcn_norm(graph.edges, None, nodes), nodes, sort_by_row=False)
    if mode.has("csr"):
        edges = EdgeIndex(edges.contiguous(), sparse_size=(nodes, nodes), sort_order="col")
        edges.fill_cache_()
    return edges, weights


def whole_graph(name: str, graph: tables.Graph, mode: Mode, prepare: Prepare) -> Job:
    model = whole_graph_model(name, graph, mode)
    structure = whole_graph_structure(name, graph, mode)
    labels = graph.y[graph.train_rows]

    @prepare
    def logits() -> Tensor:
        rows = model(graph.x, lambda _, layer, h: layer(h, *structure))
        return rows.index_select(0, graph.train_rows)

    return Job(model, lambda: [(logits(), labels)])


def sample_in_pytorch(graph: tables.Graph) -> Callable[[], Iterator[Sample]]:
    sampler = Sampler(graph.edges, len(graph.x))

    def epoch() -> Iterator[Sample]:
        order = torch.randperm(len(graph.train_rows), device=graph.x.device)
        for seeds in graph.train_rows[order].split(network.BATCH_OF_SEEDS):
            yield seeds, *sampler.sample(seeds, network.FANOUTS)

    return epoch


def sample_with_loader(graph: tables.Graph) -> Callable[[], Iterator[Sample]]:
    """The loader sees only the edges, so the features stay on the device."""
    if not torch_geometric.typing.WITH_PYG_LIB:
        sys.exit("pyg-lib is not installed")
    loader = NeighborLoader(
        Data(edge_index=graph.edges.cpu(), num_nodes=len(graph.x)),
        network.FANOUTS,
        input_nodes=graph.train_rows.cpu(),
        batch_size=network.BATCH_OF_SEEDS,
        shuffle=True,
    )

    def epoch() -> Iterator[Sample]:
        for batch in loader:
            nodes, edges = batch.n_id.to(graph.x.device), batch.edge_index.to(graph.x.device)
            # Nodes and edges come hop by hop, so each layer needs only the first of them.
            seeds, near, _ = batch.num_sampled_nodes
            first_hop = edges[:, : batch.num_sampled_edges[0]]
            yield nodes[:seeds], nodes, [Block(edges, seeds + near), Block(first_hop, seeds)]

    return epoch


def sampled(graph: tables.Graph, mode: Mode, prepare: Prepare) -> Job:
    model = Network(geometric.SAGEConv(i, o) for i, o in pairwise(network.SAGE_WIDTHS))
    samples = (sample_with_loader if mode.has("loader") else sample_in_pytorch)(graph)

    @prepare
    def logits(x: Tensor, blocks: list[Block]) -> Tensor:
        def convolve(depth: int, layer: nn.Module, h: Tensor) -> Tensor:
            edges, count = blocks[depth]
            return layer((h, h[:count]), adjacency(edges, h, count, mode))

        return model(x, convolve)

    def epoch() -> Iterator[tuple[Tensor, Tensor]]:
        for seeds, nodes, blocks in samples():
            yield logits(graph.x.index_select(0, nodes), blocks), graph.y[seeds]

    return Job(model, epoch)


def load_molecules(folder: Path) -> DataLoader:
    graphs = [Data(kinds, edges, y=label) for kinds, edges, label in tables.read_molecules(folder)]
    return DataLoader(graphs, network.BATCH_OF_MOLECULES, shuffle=True)


def gps(folder: Path, device: str, prepare: Prepare) -> Job:
    layers = nn.ModuleList(
        geometric.GPSConv(64, geometric.GINConv(network.perceptron(64, True)), heads=4)
        for _ in range(4)
    )
    embedding, head, loader = nn.Embedding(37, 64), nn.Linear(64, 2), load_molecules(folder)

    @prepare
    def logits(kinds: Tensor, edges: Tensor, owners: Tensor, count: int) -> Tensor:
        h = embedding(kinds)
        for layer in layers:
            h = layer(h, edges, owners)
        return head(geometric.global_mean_pool(h, owners, count))

    return Job(nn.ModuleList([embedding, layers, head]), lambda: run_on(loader, device, logits))


def run_on(loader: DataLoader, device: str, logits: Function) -> Iterator[tuple[Tensor, Tensor]]:
    for batch in loader:
        batch.to(device)
        yield logits(batch.x, batch.edge_index, batch.batch, batch.num_graphs), batch.y


def gin(folder: Path, device: str, mode: Mode, prepare: Prepare) -> Job:
    layers = [geometric.GINConv(network.perceptron(64, True)) for _ in range(5)]
    body, head = Network(layers, nn.Embedding(37, 64), nn.Identity()), nn.Linear(64, 2)
    loader = load_molecules(folder)

    @prepare
    def logits(kinds: Tensor, edges: Tensor, owners: Tensor, count: int) -> Tensor:
        # Under autocast the layers' rows differ in type, and a sparse product casts nothing.
        bonds: dict[torch.dtype, Tensor] = {}

        def convolve(_: int, layer: nn.Module, h: Tensor) -> Tensor:
            if h.dtype not in bonds:
                bonds[h.dtype] = adjacency(edges, h, h.size(0), mode)
            return layer(h, bonds[h.dtype])

        atoms = body(kinds, convolve)
        return head(geometric.global_add_pool(atoms, owners, count))

    return Job(nn.ModuleList([body, head]), lambda: run_on(loader, device, logits))


def make_job(workload: Workload, folder: Path, device: str, mode: Mode) -> Job:
    def prepare(function: Function) -> Function:
        if mode.has("compile"):
            # conda-forge's PyTorch finds its headers by this, which only activation sets.
            os.environ.setdefault("CONDA_PREFIX", sys.prefix)
            # Otherwise its cache would serve loops that were compiled for fewer threads.
            options = {"cpp.threads": torch.get_num_threads()}
            function = torch.compile(function, dynamic=workload.varies, options=options)
        if mode.has("autocast"):
            # A CUDA graph must record the casts of the weights, so they may not be cached.
            function = torch.autocast(device, torch.bfloat16, cache_enabled=False)(function)
        return function

    if workload.name == "gin":
        return gin(folder, device, mode, prepare)
    if workload.name == "gps":
        return gps(folder, device, prepare)
    if workload.name in points.JOBS:
        return points.JOBS[workload.name](folder, device, prepare)
    graph = tables.read_graph(workload, folder).to(device)
    if workload.name == "sage-sampled":
        job = sampled(graph, mode, prepare)
    else:
        job = whole_graph(workload.name, graph, mode, prepare)
    if workload.name == "rgcn":
        # With pyg-lib, one call multiplies the edges of all relations. This saves PyG deciding so.
        torch_geometric.backend.use_segment_matmul = True
    if workload.name in ("rgcn", "sage-sampled") and not torch_geometric.typing.WITH_PYG_LIB:
        return job._replace(notes={"lacks": "pyg-lib"})
    return job
