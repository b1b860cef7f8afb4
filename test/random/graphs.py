"""Awkward data: hubs, isolated nodes, duplicates, loops, empty graphs and empty sets."""

import zlib

import numpy as np

from e2e import support
from values import RowSet, fields_of

HUB_FROM = 1500


def choose_tables(random, widest, chance_of_graphs):
    """The declared sets. The first node set is never empty. Wide programs get few rows."""
    if widest > 1000:
        most_nodes, most_edges = 9, 24
    else:
        most_nodes = random.choice([6, 40, 40, 150] + [700, 3000] * (widest <= 40))
        most_edges = min(most_nodes * random.choice([1, 4, 12]), 60_000 // widest, 5000)
    in_graphs = random.random() < chance_of_graphs
    graphs = RowSet("g", random.randint(1, most_nodes // 3)) if in_graphs else None
    nodes = [RowSet("a", random.randint(most_nodes // 2, most_nodes), graphs)]
    for name in "bc"[: random.choice([0, 0, 1, 2])]:
        size = random.choices([0, 1, random.randint(2, most_nodes)], [1, 1, 8])[0]
        nodes.append(RowSet(name, size, graphs))
    ends = [(nodes[0], nodes[0])] * random.choice([1, 1, 2])
    ends += [tuple(random.sample([node, nodes[0]], 2)) for node in nodes[1:]]
    edges = []
    for number, (source, destination) in enumerate(ends):
        sizes = [0, random.randint(most_edges // 2, most_edges), random.randint(HUB_FROM, 5000)]
        size = random.choices(sizes, [1, 14, 4 * (widest <= 140)])[0]
        size *= bool(source.size and destination.size)
        edges.append(RowSet(f"e{number}", size, None, source, destination))
    return tuple(filter(None, [graphs, *nodes, *edges]))


def random_for(seed, name):
    """A stream for each column, so that dropping one leaves the others as they were."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def _draw_edges(random, size, source_graphs, destination_graphs):
    """Edges stay within their graphs, given as each node's graph number."""
    sources = np.flatnonzero(np.isin(source_graphs, destination_graphs))
    if not len(sources):
        return [], []
    # Squaring skews the degrees and leaves some nodes isolated.
    src = random.permutation(sources)[(random.random(size) ** 2 * len(sources)).astype(int)]
    choice = random.random(size) ** 2
    if size >= HUB_FROM:
        src[random.random(size) < 0.4] = src[0]
        choice[random.random(size) < 0.5] = choice[0]
    members = {g: np.flatnonzero(destination_graphs == g) for g in set(source_graphs[src])}
    pools = [members[graph] for graph in source_graphs[src]]
    dst = np.array([pool[int(at * len(pool))] for pool, at in zip(pools, choice)], dtype=int)
    if source_graphs is destination_graphs:
        dst = np.where(random.random(size) < 0.05, src, dst)
        turned = np.flatnonzero(random.random(size) < 0.1)
        src[turned], dst[turned] = dst[turned - 1], src[turned - 1]
    copies = np.flatnonzero(random.random(size) < 0.05)
    src[copies], dst[copies] = src[copies // 2], dst[copies // 2]
    return src.tolist(), dst.tolist()


def _draw_cells(random, rows):
    """Skewed and rotated lattices of either hand. A few are zeros, and so not periodic."""
    sides = np.eye(3) * random.uniform(1.5, 3, (rows, 1, 3))
    skews = np.eye(3) + np.tril(random.uniform(-1.5, 1.5, (rows, 3, 3)), -1)
    turns = np.linalg.qr(random.standard_normal((rows, 3, 3)))[0]
    cells = np.where(random.random((rows, 1, 1)) < 0.2, 2 * np.eye(3), skews @ sides @ turns)
    return (cells * (random.random((rows, 1, 1)) > 0.15)).reshape(rows, 9).round(5)


def _draw_field(random, field, rows):
    """The field's columns."""
    if field.content == "cell":
        values = _draw_cells(random, rows)
    elif field.content == "category":
        # The last category is rare, and often absent.
        values = (random.random((rows, 1)) ** 2 * (field.size - 0.8)).astype(int)
    else:
        values = random.standard_normal((rows, field.size)).round(5)
        values = {
            "normal": values,
            "positive": (abs(values) + 0.25).round(5),
            "binary": 1 * (values > 0),
            "sparse": np.where(values > 2, values, 0),
            "grid": values.round(),
        }[field.content]
    cells = np.where(random.random(values.shape) < field.holes, None, values)
    if field.content == "category":
        return {field.name: cells[:, 0]}
    return {f"{field.name}_{i}": cells[:, i] for i in range(field.size)}


def write_data(folder, seed, tables, roots, most_rows=None):
    columns, graph_of = {}, {}
    for table in tables:
        random = random_for(seed, table.text)
        rows = min(table.size, most_rows or table.size)
        if table.source:
            ends = _draw_edges(random, rows, graph_of[table.source], graph_of[table.destination])
            own = dict(zip(("src", "dst"), ends))
            rows = len(own["src"])
        else:
            own = {"id": range(rows)}
            graph_of[table] = np.zeros(rows, dtype=int)
        if table.text == "g":
            graph_of[table] = np.arange(rows)
        if table.graphs:
            drawn = random.integers(len(graph_of[table.graphs]), size=rows)
            own["graph"] = graph_of[table] = np.sort(drawn) if random.random() < 0.5 else drawn
        else:
            splits = random.choice(["train", "val", "test", ""], rows, p=[0.6, 0.15, 0.15, 0.1])
            own["split"] = ["train", "train", "val", "test", *splits][:rows]
        for field in fields_of(roots, table):
            own |= _draw_field(random_for(seed, field.name), field, rows)
        columns[table.text] = own
    support.write_tables(folder, **columns)


def draw_weights(seed, declared, data):
    """Weights that keep values near 1. The runtime is left to find what `standardize` needs."""
    found = {entry[key] for entry in declared["Standardizations"] for key in ("Mean", "Deviation")}
    weights = {}
    for parameter in declared["Parameters"]:
        name, shape, table = parameter["Name"], parameter["Shape"], parameter["Table"]
        rows = [data.tables[table].size] if table else []
        values = random_for(seed, name).standard_normal(rows + shape)
        if not parameter["Learned"]:
            values = abs(values) + 0.5
        elif len(shape) > 1 and not table:
            values /= np.sqrt(shape[-2])
        if name not in found:
            weights[name] = values.astype(np.float32).astype(float)
    return weights
