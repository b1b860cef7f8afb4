"""A plain PyTorch training loop over one of PyG's layers, in one mode. Prints a line of JSON."""

import functools
import itertools
import json
import re
import resource
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import torch_geometric.nn as gnn
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import to_undirected

import gnnc.torch

EDGE_WIDTH, HEADS, GRAPHS_IN_BATCH = 8, 4, 128


def convolution(kind: str, first: int, width: int) -> nn.Module:
    if kind == "gatv2":
        return gnn.GATv2Conv(first, width // HEADS, HEADS)
    if kind == "transformer":
        return gnn.TransformerConv(first, width // HEADS, HEADS, edge_dim=EDGE_WIDTH)
    if kind == "gcn":
        return gnn.GCNConv(first, width)
    inputs = 2 * first if kind == "edgeconv" else first
    mlp = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width))
    return gnn.EdgeConv(mlp) if kind == "edgeconv" else gnn.GINConv(mlp)


class Network(nn.Module):
    def __init__(self, kind: str, first: int, width: int, depth: int) -> None:
        super().__init__()
        self.kind, self.head = kind, nn.Linear(width, 2)
        self.layers = nn.ModuleList(
            convolution(kind, width if number else first, width) for number in range(depth)
        )

    def forward(self, x: Tensor, edges: Tensor, e: Tensor, batch: Tensor | None, size: int) -> Any:
        for layer in self.layers:
            x = (layer(x, edges, e) if self.kind == "transformer" else layer(x, edges)).relu()
        return self.head(x if batch is None else gnn.global_add_pool(x, batch, size))


def read(folder: Path, table: str, *columns: str) -> Tensor:
    """The columns that match these patterns. Ids must be row numbers."""
    frame = pd.read_csv(next(folder.glob(f"{table}.csv*")))
    names = [name for name in frame if any(re.fullmatch(each, name) for each in columns)]
    return torch.tensor(frame[names].to_numpy())


def one_graph(folder: Path) -> Iterator[tuple[Any, ...]]:
    """Gathers and scatters run fastest on edges that are sorted by destination."""
    x, y = read(folder, "worker", r"x_\d+").float(), read(folder, "worker", "y")[:, 0]
    edges = to_undirected(read(folder, "shares_task", "src", "dst").T).flip(0).contiguous()
    return itertools.repeat((x, edges, torch.randn(edges.shape[1], EDGE_WIDTH), None, 0, y))


def batches(folder: Path) -> Iterator[tuple[Any, ...]]:
    """They are shuffled, so no graph comes twice."""
    owners, kinds = read(folder, "atom", "graph", "kind").T
    bonds, y = read(folder, "bond", "src", "dst").T, read(folder, "mol", "y")
    bonds = bonds[:, bonds[1].argsort(stable=True)]
    atoms = torch.searchsorted(owners.contiguous(), torch.arange(len(y) + 1))
    ends = torch.searchsorted(bonds[1].contiguous(), atoms)
    x, e = nn.functional.one_hot(kinds).float(), torch.randn(bonds.shape[1], EDGE_WIDTH)
    graphs = [
        Data(x[first:last], bonds[:, start:end] - first, e[start:end], label)
        for (first, last), (start, end), label in zip(
            itertools.pairwise(atoms), itertools.pairwise(ends), y
        )
    ]
    while True:
        for b in DataLoader(graphs, GRAPHS_IN_BATCH, shuffle=True):
            yield b.x, b.edge_index, b.edge_attr, b.batch, b.num_graphs, b.y


def tensor_peak(work: Callable[[], object]) -> float:
    """The most MiB that it holds at once from PyTorch's allocator."""
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
    sizes = (each.nbytes() for each in sorted(events, key=lambda each: each.start_ns()))
    return float(max(itertools.accumulate(sizes)) / 2**20)


def train(kind: str, mode: str, data: str, folder: Path, steps: int) -> dict[str, Any]:
    source = one_graph(folder) if data == "graph" else batches(folder)
    given = next(source)
    width = 128 if data == "graph" and kind != "edgeconv" else 64
    network = model = Network(kind, given[0].shape[1], width, 2 if data == "graph" else 3)
    if mode == "fused":
        gnnc.torch.fuse(network)
    elif mode == "compiled":
        model = torch.compile(network, dynamic=data != "graph")
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)

    def step(*batch: Any) -> tuple[float, float]:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(*batch[:-1]), batch[-1])
        loss.backward()
        optimizer.step()
        return time.perf_counter() - start, loss.item()

    seconds, losses = zip(*(step(*batch) for batch in itertools.islice(source, steps + 2)))
    if mode == "fused" and set(gnnc.torch.report(network).values()) != {"fused"}:
        sys.exit(str(gnnc.torch.report(network)))
    process = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    # The graph's index then counts too.
    gnnc.torch.forget_graphs()
    tensors = tensor_peak(functools.partial(step, *next(source)))
    median = statistics.median(seconds[2:])
    return {"seconds": median, "tensors": tensors, "process": process, "losses": losses[:3]}


def calls() -> dict[str, float]:
    """Microseconds on a graph so small that its kernels take none."""
    x, edges = torch.randn(4, 8, requires_grad=True), torch.tensor([[0, 1, 2], [1, 2, 3]])
    module = gnnc.torch.Module.from_text(
        "data { nodes n { x: float[8] }; edges e: n -> n }\n"
        "model { over e { output y = sum(n.x[src]) } }"
    )
    plain, fused = gnn.SimpleConv(), gnnc.torch.fuse(gnn.SimpleConv())
    ways = {
        "`Module`": lambda: module({"n.x": x, "e": edges}),
        "The same sum in PyTorch": lambda: torch.zeros_like(x).index_add(0, edges[1], x[edges[0]]),
        "A fused layer": lambda: fused(x, edges),
        "The same layer in PyG": lambda: plain(x, edges),
    }
    return {
        name: 1e3 * statistics.median(timeit.repeat(call, number=1000, repeat=9))
        for name, call in ways.items()
    }


if __name__ == "__main__":
    torch.manual_seed(0)
    words = sys.argv[1:]
    found = train(words[0], words[1], words[2], Path(words[3]), int(words[4])) if words else calls()
    print(json.dumps(found))
