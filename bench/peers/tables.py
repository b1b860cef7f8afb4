"""Reads a workload's table folder into tensors."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from workloads import Workload


class Graph(NamedTuple):
    x: Tensor
    y: Tensor
    # Sources in the first row, and destinations in the second.
    edges: Tensor
    train_rows: Tensor
    # Empty, or else the edges are sorted by it.
    relations: Tensor

    def to(self, device: str) -> "Graph":
        return Graph(*(tensor.to(device) for tensor in self))


class Molecule(NamedTuple):
    kinds: Tensor
    edges: Tensor
    label: Tensor


def read_matrix_market(path: Path) -> np.ndarray:
    lines = [line for line in path.read_text().splitlines() if not line.startswith("%")]
    matrix = np.zeros([int(size) for size in lines[0].split()[:2]], np.float32)
    entries = np.loadtxt(lines[1:], ndmin=2)
    rows, columns = entries[:, :2].astype(np.int64).T - 1
    matrix[rows, columns] = entries[:, 2] if entries.shape[1] > 2 else 1
    return matrix


def read_column(folder: Path, table: str, name: str) -> np.ndarray:
    """From a file of its own, or from the table's CSV. Ids must be row numbers."""
    if (path := folder / f"{table}.{name}.npy").exists():
        return np.load(path)
    if (path := folder / f"{table}.{name}.mtx").exists():
        return read_matrix_market(path)
    with (folder / f"{table}.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    if any(row.get("id", str(number)) != str(number) for number, row in enumerate(rows)):
        raise ValueError(f"the peers need the ids of {table} to be its row numbers")
    return np.array([row[name] for row in rows])


def read_integers(folder: Path, table: str, *names: str) -> Tensor:
    columns = [read_column(folder, table, name).astype(np.int64) for name in names]
    return torch.from_numpy(np.stack(columns))


def read_train_rows(folder: Path, table: str) -> Tensor:
    return torch.from_numpy(
        np.flatnonzero(read_column(folder, table, "split").astype(str) == "train")
    )


def undirected(edges: Tensor, nodes: int) -> Tensor:
    src, dst = edges
    one_way = ~torch.isin(dst * nodes + src, src * nodes + dst)
    return torch.cat([edges, edges[:, one_way].flip(0)], dim=1)


def read_graph(workload: Workload, folder: Path) -> Graph:
    """Also does whatever the model computes from the data alone."""
    x = torch.from_numpy(read_column(folder, workload.nodes, "x").astype(np.float32, copy=False))
    edges = read_integers(folder, workload.edges, "src", "dst")
    relations = torch.empty(0)
    if workload.dataset == "citations":
        x /= x.sum(1, keepdim=True).clamp(min=1)
    if workload.dataset in ("citations", "workers"):
        edges = undirected(edges, len(x))
    # Gathers and scatters run fastest on sorted edges.
    edges = edges[:, (order := edges[1].argsort(stable=True))]
    if workload.dataset == "typed":
        relations, order = read_integers(folder, workload.edges, "rel")[0, order].sort(stable=True)
        edges = edges[:, order]
    y = read_integers(folder, workload.nodes, "y")[0]
    return Graph(x, y, edges, read_train_rows(folder, workload.nodes), relations)


def read_molecules(folder: Path) -> Iterator[Molecule]:
    """Those for training. The atoms must be sorted by molecule."""
    labels = read_integers(folder, "mol", "y")[0]
    owners, kinds = read_integers(folder, "atom", "graph", "kind")
    bonds = read_integers(folder, "bond", "src", "dst")
    bonds = bonds[:, bonds[1].argsort(stable=True)]
    first_atom = torch.searchsorted(owners, torch.arange(len(labels) + 1))
    first_bond = torch.searchsorted(bonds[1], first_atom)
    for i in read_train_rows(folder, "mol").tolist():
        own = bonds[:, first_bond[i] : first_bond[i + 1]] - first_atom[i]
        yield Molecule(kinds[first_atom[i] : first_atom[i + 1]], own, labels[i])
