#!/usr/bin/env python3
"""Writes the benchmarks' table folders from a seed. Needs NumPy.

At scale 1 each has the sizes, the sparsity and roughly the degrees of a public dataset.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import wiring
from numpy.random import Generator

Columns = dict[str, np.ndarray]


class Recipe(NamedTuple):
    # Multiplies the rows of every table. Widths stay.
    scale: float = 1
    # Multiplies the edges again.
    edges: float = 1
    # `natural`, `even`, or `hub` for one node at an end of half the edges.
    degrees: str = "natural"
    seed: int = 0

    def node_count(self, full: int) -> int:
        return max(round(full * self.scale), 16)

    def edge_count(self, full: int) -> int:
        return max(round(full * self.scale * self.edges), 16)


def splits(draw: Generator, count: int, train: float, val: float, test: float) -> np.ndarray:
    ends = np.ceil(np.cumsum([train, val, test]) * count)
    names = np.array(["train", "val", "test", ""], dtype="S")
    return names[np.searchsorted(ends, draw.permutation(count), side="right")]


def noisy_features(draw: Generator, labels: np.ndarray, width: int) -> np.ndarray:
    centres = draw.standard_normal((labels.max() + 1, width), dtype=np.float32)
    return draw.standard_normal((len(labels), width), dtype=np.float32) + centres[labels] / 5


def pairs(
    draw: Generator,
    recipe: Recipe,
    labels: np.ndarray,
    count: int,
    shape: wiring.Quantiles,
    loyal: float,
) -> wiring.Edges:
    """Undirected edges, each in one direction."""
    count = recipe.edge_count(count)
    if recipe.degrees != "natural":
        return wiring.regular(draw, len(labels), count, hub=recipe.degrees == "hub")
    degrees = wiring.apportion(draw, shape, len(labels), 2 * count)
    return wiring.communities(draw, degrees, labels, loyal)


def citations(draw: Generator, recipe: Recipe) -> Columns:
    """Like Cora: 18 of 1,433 words in each paper, and few labels to train on."""
    count, words = recipe.node_count(2708), 1433
    labels = draw.integers(7, size=count)
    usage = wiring.apportion(draw, (1, 5, 8, 15, 36, 79, 253, 849, 1083), words, 49_216)
    topics = np.log(usage + 0.5) + 0.7 * draw.standard_normal((7, words))
    # The highest scores under Gumbel noise are a weighted draw without replacement.
    scores = topics[labels] + draw.gumbel(size=(count, words))
    lengths = wiring.apportion(draw, (1, 7, 17, 20, 22, 24, 26, 27, 30), count, round(18.2 * count))
    least = np.sort(scores)[np.arange(count), -np.maximum(lengths, 1)]
    src, dst = pairs(draw, recipe, labels, 5278, (1, 1, 2, 3, 5, 7, 19, 68, 168), 0.78)
    return {
        "paper.x": scores >= least[:, None],
        "paper.y": labels,
        "paper.split": splits(draw, count, 140 / 2708, 500 / 2708, 1000 / 2708),
        "cites.src": src,
        "cites.dst": dst,
    }


def large(draw: Generator, recipe: Recipe) -> Columns:
    """The size of ogbn-arxiv, with heavy-tailed degrees and a tenth of the nodes to train on."""
    labels = draw.integers(40, size=recipe.node_count(169_343))
    src, dst = pairs(draw, recipe, labels, 1_166_243, (1, 4, 6, 8, 13, 23, 94, 403, 5132), 0.65)
    return {
        "item.x": noisy_features(draw, labels, 128),
        "item.y": labels,
        "item.split": splits(draw, len(labels), 0.1, 0.05, 0.85),
        "link.src": np.concatenate([src, dst]),
        "link.dst": np.concatenate([dst, src]),
    }


def workers(draw: Generator, recipe: Recipe) -> Columns:
    """Like Tolokers: 88 neighbours on average, and few features."""
    labels = (draw.random(recipe.node_count(11_758)) < 0.22).astype(np.int64)
    src, dst = pairs(draw, recipe, labels, 519_000, (1, 3, 9, 30, 90, 235, 827, 1451, 2138), 0.1)
    return {
        "worker.x": noisy_features(draw, labels, 10),
        "worker.y": labels,
        "worker.split": splits(draw, len(labels), 0.5, 0.25, 0.25),
        "shares_task.src": src,
        "shares_task.dst": dst,
    }


def typed(draw: Generator, recipe: Recipe) -> Columns:
    """Like FB15k-237, also in how few distinct (node, relation) pairs each end has."""
    labels = draw.integers(8, size=recipe.node_count(14_505))
    count = recipe.edge_count(272_115)
    sizes = (37, 119, 179, 373, 859, 2693, 11_721, 15_258, 15_989)
    relations = wiring.owners(wiring.apportion(draw, sizes, 237, count))

    def ends(shape: wiring.Quantiles, cut: float) -> np.ndarray:
        degrees = wiring.apportion(draw, shape, len(labels), count)
        return wiring.clumped_ends(draw, degrees, relations, cut)

    if recipe.degrees == "natural":
        src = ends((0, 2, 5, 13, 23, 39, 105, 365, 1325), 0.38)
        dst = ends((0, 1, 3, 8, 18, 32, 171, 935, 6289), 0.23)
    else:
        src, dst = wiring.regular(draw, len(labels), count, hub=recipe.degrees == "hub")
    order = draw.permutation(count)
    return {
        "item.x": noisy_features(draw, labels, 64),
        "item.y": labels,
        "item.split": splits(draw, len(labels), 0.8, 0.05, 0.15),
        "link.src": src[order],
        "link.dst": dst[order],
        "link.rel": relations[order],
    }


def molecules(draw: Generator, recipe: Recipe) -> Columns:
    """Like NCI1: graphs of about 30 atoms, nearly all of three kinds."""
    count = recipe.node_count(4110)
    sizes = wiring.apportion(
        draw, (3, 17, 21, 27, 35, 46, 80, 105, 111), count, round(29.87 * count)
    )
    graph = wiring.owners(sizes)
    kinds = draw.choice(37, len(graph), p=[0.735, 0.15, 0.085, *[0.03 / 34] * 34])
    src, dst = wiring.chains(draw, sizes, rings=0.138)
    return {
        "mol.y": (np.bincount(graph, kinds == 1) > 0.15 * sizes).astype(np.int64),
        "mol.split": splits(draw, count, 0.8, 0.1, 0.1),
        "atom.graph": graph,
        "atom.kind": kinds,
        "bond.src": np.concatenate([src, dst]),
        "bond.dst": np.concatenate([dst, src]),
    }


def mesh(draw: Generator, recipe: Recipe) -> Columns:
    """A square of triangles, whose corners are a little off a grid."""
    across = round(recipe.node_count(4900) ** 0.5)
    places = np.argwhere(np.ones((across, across)))
    ends = []
    for step in ((0, 1), (1, 0), (1, 1)):
        first = np.flatnonzero((places + step < across).all(axis=1))
        ends.append(np.stack([first, first + step[0] * across + step[1]]))
    src, dst = np.concatenate(ends, axis=1)
    x = draw.standard_normal((len(places), 4), dtype=np.float32)
    return {
        "point.pos": draw.normal(places, 0.2).astype(np.float32),
        "point.x": x,
        "point.y": np.sin(x[:, :2] + x[:, 2:]),
        "point.split": splits(draw, len(places), 1, 0, 0),
        "side.src": np.concatenate([src, dst]),
        "side.dst": np.concatenate([dst, src]),
    }


def frames(draw: Generator, recipe: Recipe) -> Columns:
    """Like rMD17's ethanol: nine atoms that shake. Springs join every pair."""
    count, kinds = recipe.node_count(1000), np.array([0, 0, 1, 2, 2, 2, 2, 2, 2])
    rest = 1.2 * np.argwhere(np.ones((3, 3, 2)))[::2]
    pos = draw.normal(rest, 0.08, (count, *rest.shape))
    offsets = pos[:, :, None] - pos[:, None]
    lengths = np.linalg.norm(offsets, axis=-1, keepdims=True)
    stretch = lengths - np.linalg.norm(rest[:, None] - rest, axis=-1, keepdims=True)
    forces = -(stretch * offsets / np.maximum(lengths, 1e-9)).sum(axis=2)
    return {
        "mol.energy": (np.square(stretch).sum(axis=(1, 2, 3)) / 4).astype(np.float32),
        "mol.split": splits(draw, count, 0.95, 0.05, 0),
        "atom.graph": np.repeat(np.arange(count), len(kinds)),
        "atom.kind": np.tile(kinds, count),
        "atom.pos": pos.reshape(-1, 3).astype(np.float32),
        "atom.force": forces.reshape(-1, 3).astype(np.float32),
    }


def clouds(draw: Generator, recipe: Recipe) -> Columns:
    """Like ModelNet's: 1,024 points on a surface, here that of a box in one of four shapes."""
    count, points = recipe.node_count(64), max(round(1024 * min(recipe.scale, 1) ** 0.5), 32)
    labels = draw.integers(4, size=count)
    pos = draw.standard_normal((count, points, 3))
    pos /= np.abs(pos).max(axis=2, keepdims=True)
    pos[:, :, 0] *= 1 + labels[:, None] / 2
    return {
        "cloud.y": labels,
        "cloud.split": splits(draw, count, 1, 0, 0),
        "point.graph": np.repeat(np.arange(count), points),
        "point.pos": pos.reshape(-1, 3).astype(np.float32),
    }


# These take a recipe's `edges` and `degrees`. In the others, geometry decides the edges.
REWIRED = (citations, large, workers, typed)
DATASETS: dict[str, Callable[[Generator, Recipe], Columns]] = {
    make.__name__: make for make in (*REWIRED, molecules, mesh, frames, clouds)
}


def write_column(stem: Path, values: np.ndarray) -> None:
    """A matrix of truth values is sparse, and goes into a Matrix Market file."""
    if values.dtype != bool:
        np.save(f"{stem}.npy", values)
        return
    ones = np.argwhere(values) + 1
    header = "%%MatrixMarket matrix coordinate pattern general\n{} {} {}"
    np.savetxt(
        f"{stem}.mtx", ones, "%d", header=header.format(*values.shape, len(ones)), comments=""
    )


def write(dataset: str, recipe: Recipe, parent: Path) -> Path:
    """Gives a table folder inside `parent`, which is named for the recipe and written only once."""
    folder = parent / "{}-scale{:g}-edges{:g}-{}-seed{}".format(dataset, *recipe)
    if DATASETS[dataset] not in REWIRED and (recipe.edges, recipe.degrees) != (1, "natural"):
        raise ValueError(f"{dataset} has no other number or spread of edges")
    if not folder.exists():
        parent.mkdir(parents=True, exist_ok=True)
        columns = DATASETS[dataset](np.random.default_rng(recipe.seed), recipe)
        with tempfile.TemporaryDirectory(dir=parent) as scratch:
            partial = Path(scratch, dataset)
            partial.mkdir()
            for name, values in columns.items():
                write_column(partial / name, values)
            partial.rename(folder)
    return folder


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", type=positive, default=1, help="multiplies the data's rows")
    parser.add_argument("--seed", type=int, default=0, help="of the generated data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--datasets", nargs="+", choices=list(DATASETS), default=list(DATASETS))
    add_options(parser)
    args = parser.parse_args()
    for dataset in args.datasets:
        print(write(dataset, Recipe(args.scale, seed=args.seed), args.out))


if __name__ == "__main__":
    main()
