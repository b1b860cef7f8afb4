"""Draws the edges of random graphs with given degrees."""

import numpy as np
from numpy.random import Generator

# The values at these shares of a sorted population describe its shape.
SHARES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1)
Quantiles = tuple[float, ...]
Edges = tuple[np.ndarray, np.ndarray]


def apportion(draw: Generator, shape: Quantiles, count: int, total: int) -> np.ndarray:
    """`count` whole numbers of that shape, in random order, that add up to `total`."""
    # Tails fall like powers, so they are straight between logarithms.
    rarity = -np.log(1 + 1 / count - np.array(SHARES))
    places = -np.log(1 + 1 / count - np.linspace(0, 1, count))
    weights = np.expm1(np.interp(places, rarity, np.log1p(shape)))
    ends = np.rint(np.cumsum(weights) * total / weights.sum()).astype(np.int64)
    return draw.permutation(np.diff(ends, prepend=0))


def owners(counts: np.ndarray) -> np.ndarray:
    """Each position, as many times as its count."""
    return np.repeat(np.arange(len(counts)), counts)


def communities(draw: Generator, degrees: np.ndarray, labels: np.ndarray, loyal: float) -> Edges:
    """Pairs, the lower node first. The share `loyal` of them stay within a label on purpose."""
    ends = owners(degrees)
    pool = np.where(draw.random(len(ends)) < loyal, labels[ends], -1)
    pairs = ends[np.argsort(pool + draw.random(len(ends)))].reshape(-1, 2)
    # Loops and repeats get a new end. A few stay if the graph is nearly complete.
    for _ in range(3):
        pairs.sort(axis=1)
        spoilt = np.ones(len(pairs), bool)
        spoilt[np.unique(pairs[:, 0] * len(degrees) + pairs[:, 1], return_index=True)[1]] = False
        rows = np.flatnonzero(spoilt | (pairs[:, 0] == pairs[:, 1]))
        kept = pairs[rows, draw.integers(2, size=len(rows))]
        other = (kept + draw.integers(1, len(degrees), len(rows))) % len(degrees)
        pairs[rows] = np.stack([kept, other], axis=1)
    pairs.sort(axis=1)
    return pairs[:, 0], pairs[:, 1]


def clumped_ends(
    draw: Generator, degrees: np.ndarray, relations: np.ndarray, cut: float
) -> np.ndarray:
    """One end for each of the sorted `relations`, such that a node takes part in few of them.

    A node's ends stay together, except that each starts a new clump with probability `cut`.
    """
    ends = owners(degrees)
    clumps = np.cumsum((np.diff(ends, prepend=-1) > 0) | (draw.random(len(ends)) < cut))
    ends = ends[np.argsort(draw.random(clumps[-1] + 1)[clumps])]
    return ends[np.argsort(relations + draw.random(len(ends)))]


def regular(draw: Generator, nodes: int, count: int, hub: bool) -> Edges:
    """Edges spread evenly, the higher node first. With `hub`, half of them end at node 0."""
    first = draw.permutation(count) % nodes
    second = (first + draw.integers(1, nodes, count)) % nodes
    if hub:
        first[::2], second[::2] = 0, np.maximum(second[::2], 1)
    return np.maximum(first, second), np.minimum(first, second)


def chains(draw: Generator, sizes: np.ndarray, rings: float) -> Edges:
    """Branched chains of these sizes, in which the share `rings` of the nodes close a ring of 6."""
    node = np.arange(sizes.sum())
    place = node - (np.cumsum(sizes) - sizes)[owners(sizes)]
    back = np.minimum(draw.choice([1, 2, 3], len(node), p=[0.65, 0.25, 0.1]), place)
    closing = node[(place >= 5) & (draw.random(len(node)) < rings)]
    joined = node[place > 0]
    return np.concatenate([joined, closing]), np.concatenate([joined - back[joined], closing - 5])
