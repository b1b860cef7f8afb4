"""Builds the edge sets that depend on values, by trying every pair.

Each function gives the maps of the edges, in order of destination and then of source.
"""

import itertools

import numpy as np


def _ends(joined):
    """From a matrix with a row for each destination."""
    dst, src = np.nonzero(joined)
    return {"src": src, "dst": dst}


def _only(maps, chosen):
    return {kind: index[chosen] for kind, index in maps.items()}


def places_in_groups(groups, keys):
    """How many rows of each row's group have a lower key, or an equal one and come earlier."""
    order = np.lexsort((keys, groups))
    places = np.empty(len(groups), dtype=np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


def complete(groups):
    return _ends(groups[:, None] == groups)


def _other_pairs(groups, points):
    """The pairs of different rows, and their squared distances."""
    pairs = complete(groups)
    pairs = _only(pairs, pairs["src"] != pairs["dst"])
    apart = points[pairs["src"]] - points[pairs["dst"]]
    return pairs, (apart**2).sum(axis=tuple(range(1, apart.ndim)))


def knn(groups, points, count):
    pairs, squares = _other_pairs(groups, points)
    return _only(pairs, places_in_groups(pairs["dst"], squares) < count)


def radius(groups, points, reach):
    pairs, squares = _other_pairs(groups, points)
    return _only(pairs, squares < reach**2)


def periodic_radius(groups, points, reach, cells):
    """`cells` has one for each row. The map "images" has three whole numbers for each edge."""
    pairs = complete(groups)
    src, dst = pairs["src"], pairs["dst"]
    apart = points[src] - points[dst]
    # A cell of zeros has a pseudo-inverse of zeros, which leaves only the image at 0.
    duals = np.linalg.pinv(cells)
    cells, spans = cells[dst], reach * np.linalg.norm(duals, axis=1)[dst]
    centres = -np.einsum("ei,eij->ej", apart, duals[dst])
    lowest, highest = np.ceil(centres - spans - 1e-6), np.floor(centres + spans + 1e-6)
    counts = (highest - lowest + 1).max(axis=0, initial=1).astype(int)
    found = []
    for offset in itertools.product(*map(range, counts)):
        (tried,) = np.nonzero((lowest + offset <= highest).all(axis=1))
        images = lowest[tried] + offset
        moved = apart[tried] + np.einsum("ei,eij->ej", images, cells[tried])
        is_other = (src[tried] != dst[tried]) | images.any(axis=1)
        near = ((moved**2).sum(axis=1) < reach**2) & is_other
        found.append((tried[near], images[near].astype(np.int64)))
    pair, images = map(np.concatenate, zip(*found))
    return _only(_only(pairs, pair) | {"images": images}, np.argsort(pair, kind="stable"))


def keep(base, order, flags):
    """`order` has the base's edges by destination."""
    kept = order[flags[order] != 0]
    return {"src": base["src"][kept], "dst": base["dst"][kept], "origin": kept}


def turns(base, order):
    src, dst = base["src"][order], base["dst"][order]
    ends = _ends((src[:, None] == dst) & (dst[:, None] != src))
    return {end: order[index] for end, index in ends.items()}


def shuffle(groups, order, draws):
    """The n-th row of a group takes the place of the one with its n-th greatest draw."""
    groups, draws = groups[order], draws[order]
    src = np.empty_like(order)
    src[np.argsort(groups, kind="stable")] = order[np.lexsort((-draws, groups))]
    return {"src": src, "dst": order}
