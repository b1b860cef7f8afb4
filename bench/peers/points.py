"""The workloads on points in space, in plain PyTorch.

All graphs of a dataset have the same size, so neighbours come from a batch of distance matrices.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from peers import tables
from peers.network import Job, Prepare

CUTOFF, BASIS, NEIGHBOURS = 5, 20, 20


def read_floats(folder: Path, table: str, name: str, device: str) -> Tensor:
    return torch.from_numpy(tables.read_column(folder, table, name)).to(device)


def add_up(messages: Tensor, dst: Tensor, nodes: int) -> Tensor:
    return messages.new_zeros(nodes, *messages.shape[1:]).index_add_(0, dst, messages)


def batches(rows: Tensor, size: int) -> tuple[Tensor, ...]:
    return rows[torch.rand(len(rows), device=rows.device).argsort()].split(size)


def encoder(inputs: int) -> nn.Module:
    layers = [nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(128, 128), nn.LayerNorm(128))


def mesh(folder: Path, device: str, prepare: Prepare) -> Job:
    pos, x, y = (read_floats(folder, "point", name, device) for name in ("pos", "x", "y"))
    edges = tables.read_integers(folder, "side", "src", "dst").to(device)
    src, dst = edges[:, edges[1].argsort(stable=True)].contiguous()
    offsets = pos[src] - pos[dst]
    shapes = torch.cat([offsets, offsets.norm(dim=1, keepdim=True)], dim=1)
    on_edges = nn.ModuleList(map(encoder, [3, *[384] * 8]))
    on_nodes = nn.ModuleList(map(encoder, [4, *[256] * 8]))
    head = nn.Linear(128, 2)

    @prepare
    def predict() -> Tensor:
        h, state = on_nodes[0](x), on_edges[0](shapes)
        for depth in range(1, len(on_edges)):
            ends = (h.index_select(0, src), h.index_select(0, dst))
            change = on_edges[depth](torch.cat([state, *ends], dim=1))
            state = state + change
            h = h + on_nodes[depth](torch.cat([h, add_up(change, dst, len(h))], dim=1))
        return head(h)

    model = nn.ModuleList([on_edges, on_nodes, head])
    return Job(model, lambda: [(predict(), y)], nn.functional.mse_loss)


def smooth_perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class PaiNN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filter, self.send = nn.Linear(BASIS, 192), smooth_perceptron(64, 64, 192)
        self.mix, self.gate = nn.Linear(64, 128, bias=False), smooth_perceptron(128, 64, 192)

    def forward(
        self, s: Tensor, v: Tensor | None, edges: tuple[Tensor, ...]
    ) -> tuple[Tensor, Tensor]:
        src, dst, basis, envelope, direction = edges
        messages = self.send(s).index_select(0, src) * self.filter(basis) * envelope
        to_s, from_v, along = messages[:, None].chunk(3, dim=2)
        to_v = direction * along
        if v is not None:
            to_v = to_v + v.index_select(0, src) * from_v
        s = s + add_up(to_s[:, 0], dst, len(s))
        v = add_up(to_v, dst, len(s)) if v is None else v + add_up(to_v, dst, len(s))
        left, right = self.mix(v).chunk(2, dim=2)
        lengths = (right.square().sum(dim=1) + 1e-8).sqrt()
        shift, by_product, by_left = self.gate(torch.cat([s, lengths], dim=1)).chunk(3, dim=1)
        return s + shift + by_product * (left * right).sum(dim=1), v + by_left[:, None] * left


def radius_edges(pos: Tensor) -> tuple[Tensor, ...]:
    """From positions of shape [graphs, atoms, 3]."""
    atoms = pos.size(1)
    with torch.no_grad():
        others = ~torch.eye(atoms, dtype=torch.bool, device=pos.device)
        graph, dst, src = ((torch.cdist(pos, pos) < CUTOFF) & others).nonzero(as_tuple=True)
    src, dst, rows = src + atoms * graph, dst + atoms * graph, pos.view(-1, 3)
    offsets = rows.index_select(0, src) - rows.index_select(0, dst)
    lengths = offsets.norm(dim=1, keepdim=True)
    angles = lengths * (torch.pi / CUTOFF)
    basis = (angles * torch.arange(1, BASIS + 1, device=pos.device)).sin() / lengths
    return src, dst, basis, (angles.cos() + 1) / 2, (offsets / lengths)[:, :, None]


def forces(folder: Path, device: str, prepare: Prepare) -> Job:
    energy = read_floats(folder, "mol", "energy", device)[:, None]
    count = len(energy)
    kinds = tables.read_integers(folder, "atom", "kind").view(count, -1).to(device)
    pos = read_floats(folder, "atom", "pos", device).view(count, -1, 3)
    # A row has a graph's energy, and then the forces on its atoms.
    force = read_floats(folder, "atom", "force", device).view(count, -1)
    targets = torch.cat([energy, force], dim=1)
    train_rows = tables.read_train_rows(folder, "mol").to(device)
    layers = nn.ModuleList(PaiNN() for _ in range(3))
    embedding, head = nn.Embedding(3, 64), smooth_perceptron(64, 32, 1)

    @prepare
    def predict(rows: Tensor) -> Tensor:
        moving = pos[rows].requires_grad_()
        s, v, edges = embedding(kinds[rows].flatten()), None, radius_edges(moving)
        for layer in layers:
            s, v = layer(s, v, edges)
        energies = head(s).view(len(rows), -1).sum(dim=1, keepdim=True)
        (slopes,) = torch.autograd.grad(energies.sum(), moving, create_graph=True)
        return torch.cat([energies, -slopes.flatten(1)], dim=1)

    def epoch() -> Iterator[tuple[Tensor, Tensor]]:
        return ((predict(rows), targets[rows]) for rows in batches(train_rows, 10))

    def loss(prediction: Tensor, target: Tensor) -> Tensor:
        squares = (prediction - target).square()
        return 0.01 * squares[:, 0].mean() + 0.99 * squares[:, 1:].mean()

    return Job(nn.ModuleList([embedding, layers, head]), epoch, loss)


def dgcnn(folder: Path, device: str, prepare: Prepare) -> Job:
    labels = tables.read_integers(folder, "cloud", "y")[0].to(device)
    pos = read_floats(folder, "point", "pos", device).view(len(labels), -1, 3)
    train_rows = tables.read_train_rows(folder, "cloud").to(device)
    layers = nn.ModuleList(nn.Linear(2 * inputs, 64) for inputs in (3, 64, 64))
    head = nn.Linear(64, 4)

    @prepare
    def logits(h: Tensor) -> Tensor:
        count, points, _ = h.shape
        starts = points * torch.arange(count, device=h.device).view(-1, 1, 1)
        for layer in layers:
            # Greater for a nearer point. A point's own is the greatest.
            fixed = h.detach()
            nearness = torch.baddbmm(-fixed.square().sum(dim=2)[:, None] / 2, fixed, fixed.mT)
            src = nearness.topk(NEIGHBOURS + 1).indices[:, :, 1:] + starts
            there = h.flatten(0, 1).index_select(0, src.flatten()).view(*src.shape, -1)
            here = h[:, :, None].expand_as(there)
            h = layer(torch.cat([here, there - here], dim=3)).relu().max(dim=2).values
        return head(h.max(dim=1).values)

    def epoch() -> Iterator[tuple[Tensor, Tensor]]:
        return ((logits(pos[rows]), labels[rows]) for rows in batches(train_rows, 16))

    return Job(nn.ModuleList([layers, head]), epoch)


JOBS = {make.__name__: make for make in (mesh, forces, dgcnn)}
