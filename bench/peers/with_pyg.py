"""Each workload from PyTorch Geometric's layers."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch_geometric import nn as geometric
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from workloads import Workload

from peers import network, tables
from peers.network import Job, Network
from peers.sampler import Block, Sampler

Function = Callable[..., Tensor]


def whole_graph_model(name: str) -> Network:
    if name in network.GCN_WIDTHS:
        widths = pairwise(network.GCN_WIDTHS[name])
        layers = [geometric.GCNConv(i, o, normalize=False) for i, o in widths]
        return Network(layers, dropout=0.5 if name == "gcn-cora" else 0)
    if name == "rgcn":
        layers = [geometric.RGCNConv(64, 64, 237, aggr="sum", is_sorted=True) for _ in range(2)]
        return Network(layers, last=nn.Linear(64, 8))
    if name == "edgeconv":
        return network.on_workers(lambda: geometric.EdgeConv(network.perceptron(128, False)), 64)
    attention = {"gat": geometric.GATConv, "gatv2": geometric.GATv2Conv}[name]
    return network.on_workers(lambda: attention(128, 32, heads=4, add_self_loops=False), 128)


def whole_graph(name: str, graph: tables.Graph, prepare: Callable[[Function], Function]) -> Job:
    model = whole_graph_model(name)
    structure = (graph.edges, graph.relations) if name == "rgcn" else (graph.edges,)
    if name in network.GCN_WIDTHS:
        structure = gcn_norm(graph.edges, num_nodes=len(graph.x))
    labels = graph.y[graph.train_rows]

    @prepare
    def logits() -> Tensor:
        return model(graph.x, lambda _, layer, h: layer(h, *structure))[graph.train_rows]

    return Job(model, lambda: [(logits(), labels)])


def sampled(graph: tables.Graph, prepare: Callable[[Function], Function]) -> Job:
    model = Network(geometric.SAGEConv(i, o) for i, o in pairwise(network.SAGE_WIDTHS))
    sampler = Sampler(graph.edges, len(graph.x))

    @prepare
    def logits(x: Tensor, blocks: list[Block]) -> Tensor:
        return model(
            x, lambda i, layer, h: layer((h, h[: blocks[i].destinations]), blocks[i].edges)
        )

    def epoch() -> Iterator[tuple[Tensor, Tensor]]:
        order = torch.randperm(len(graph.train_rows), device=graph.x.device)
        for seeds in graph.train_rows[order].split(network.BATCH_OF_SEEDS):
            nodes, blocks = sampler.sample(seeds, network.FANOUTS)
            yield logits(graph.x[nodes], blocks), graph.y[seeds]

    return Job(model, epoch)


def molecules(folder: Path, device: str, prepare: Callable[[Function], Function]) -> Job:
    layers = [geometric.GINConv(network.perceptron(64, True)) for _ in range(5)]
    body, head = Network(layers, nn.Embedding(37, 64), nn.Identity()), nn.Linear(64, 2)
    graphs = [Data(kinds, edges, y=label) for kinds, edges, label in tables.read_molecules(folder)]
    loader = DataLoader(graphs, network.BATCH_OF_MOLECULES, shuffle=True)

    @prepare
    def logits(kinds: Tensor, edges: Tensor, owners: Tensor, count: int) -> Tensor:
        atoms = body(kinds, lambda _, layer, h: layer(h, edges))
        return head(geometric.global_add_pool(atoms, owners, count))

    def epoch() -> Iterator[tuple[Tensor, Tensor]]:
        for batch in loader:
            batch.to(device)
            yield logits(batch.x, batch.edge_index, batch.batch, batch.num_graphs), batch.y

    return Job(nn.ModuleList([body, head]), epoch)


def make_job(workload: Workload, folder: Path, device: str, compiled: bool) -> Job:
    def prepare(function: Function) -> Function:
        return torch.compile(function, dynamic=workload.batched) if compiled else function

    if workload.name == "gin":
        return molecules(folder, device, prepare)
    graph = tables.read_graph(workload, folder).to(device)
    if workload.name == "sage-sampled":
        return sampled(graph, prepare)
    return whole_graph(workload.name, graph, prepare)
