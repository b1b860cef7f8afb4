"""Times an epoch of a program of `families.py` in PyTorch:
cliffs.py FOLDER FAMILY WIDTH DEPTH CLASSES CATEGORIES."""

import itertools
import json
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric import nn as pyg
from torch_geometric.utils import scatter

EPOCHS = 4


class Graph(NamedTuple):
    x: Tensor
    pos: Tensor
    c: Tensor
    y: Tensor
    src: Tensor
    dst: Tensor
    w: Tensor


def mlp(*widths: int, act: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), act()]
    return nn.Sequential(*layers[:-1])


class Layer(nn.Module):
    """`state` is whatever the family carries beside `h`."""

    def __init__(self, family: str, w: int, categories: int) -> None:
        super().__init__()
        self.family = family
        makers = {
            "mlp": lambda: [nn.LayerNorm(w), mlp(w, w, w, act=nn.GELU)],
            "attention": lambda: [nn.Linear(w, 16), pyg.GATv2Conv(16, w // 16, heads=16)],
            "edge mlp": lambda: [mlp(64, w, 64)],
            "egnn": lambda: [
                mlp(*sizes, act=nn.SiLU) for sizes in ((2 * w + 1, w, w), (w, w, 1), (2 * w, w, w))
            ],
            "schnet": lambda: [pyg.models.schnet.InteractionBlock(w, 50, w, 5.0)],
            "nnconv": lambda: [pyg.NNConv(w, w, mlp(4, 32, w * w))],
            "linear attention": lambda: [nn.Linear(w, 3 * w)],
            # No one would multiply by a million columns in PyTorch.
            "one-hot": lambda: [nn.Embedding(categories, w)],
        }
        self.parts = nn.ModuleList(makers[family]())

    def forward(self, g: Graph, h: Tensor, state: list[Tensor]) -> Tensor:
        parts, edges = self.parts, torch.stack([g.src, g.dst])
        if self.family == "mlp":
            return h + parts[1](parts[0](h))
        if self.family == "attention":
            return parts[1](parts[0](h), edges)
        if self.family == "edge mlp":
            pairs = h.index_select(0, g.src) * h.index_select(0, g.dst)
            return scatter(parts[0](pairs), g.dst, dim_size=len(h), reduce="max")
        if self.family == "egnn":
            r = state[0].index_select(0, g.dst) - state[0].index_select(0, g.src)
            ends = [h.index_select(0, g.dst), h.index_select(0, g.src), (r * r).sum(1, True)]
            m = functional.silu(parts[0](torch.cat(ends, 1)))
            state[0] = state[0] + scatter(r * parts[1](m), g.dst, dim_size=len(h), reduce="mean")
            return h + parts[2](torch.cat([h, scatter(m, g.dst, dim_size=len(h))], 1))
        if self.family == "schnet":
            return h + parts[0](h, edges, state[1], state[2])
        if self.family == "nnconv":
            return parts[0](h, edges, g.w)
        if self.family == "linear attention":
            q, k, v = parts[0](h).chunk(3, 1)
            return h + q.sigmoid() @ (k.sigmoid().T @ v / len(h))
        return h + parts[0](g.c)


def main() -> None:
    folder, family = Path(sys.argv[1]), sys.argv[2]
    width, depth, classes, categories = map(int, sys.argv[3:])
    names = ("n.x", "n.pos", "n.c", "n.y", "e.src", "e.dst", "e.w")
    g = Graph(*(torch.from_numpy(np.load(folder / f"{name}.npy")) for name in names))
    inner = 64 if family == "edge mlp" else width
    first, last = nn.Linear(16, inner), nn.Linear(inner, classes)
    layers = nn.ModuleList(Layer(family, width, categories) for _ in range(depth))
    everything = nn.ModuleList([first, layers, last])
    optimizer = torch.optim.Adam(everything.parameters(), 1e-4, fused=True)
    # What the data alone decides is computed before the clock starts.
    distances = (g.pos[g.src] - g.pos[g.dst]).norm(dim=1)
    basis = (-10 * (distances[:, None] - torch.linspace(0, 5, 50)) ** 2).exp()
    seconds = []
    for _ in range(EPOCHS):
        start = time.perf_counter()
        h, state = first(g.x).relu(), [g.pos, distances, basis]
        for layer in layers:
            h = layer(g, h, state)
        optimizer.zero_grad()
        functional.cross_entropy(last(h), g.y).backward()
        optimizer.step()
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"epoch_seconds": statistics.median(seconds[1:])}))


if __name__ == "__main__":
    main()
