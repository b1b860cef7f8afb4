#!/usr/bin/env python3
"""Times `gnnc import` on generated heterogeneous tables with text ids.

    bench/import_scale.py --edges 20_000_000 200_000_000 --memory 4GiB

For each size it writes the tables, imports them with no model, opens the store, and deletes
both. 200 million edges need about 12 GB of disk. Needs NumPy.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import trainers
from numpy.typing import NDArray

Column = NDArray[np.uint8]

CHUNK = 1 << 20
# Each set's rows, as a share of all edges.
NODES = {"user": 0.07, "item": 0.025, "shop": 0.005}
EDGES = {
    "buys": ("user", "item", 0.6),
    "follows": ("user", "user", 0.3),
    "sells": ("shop", "item", 0.1),
}
HEX = np.array([list(b"%04x" % number) for number in range(1 << 16)], dtype=np.uint8)


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_mib: int
    output: str


def constant(text: str, count: int) -> Column:
    return np.broadcast_to(np.frombuffer(text.encode(), np.uint8), (count, len(text)))


def ids(kind: str, rows: NDArray[np.int64]) -> list[Column]:
    """An odd multiplier keeps the ids distinct and hides the rows' order."""
    mixed = rows.astype(np.uint32) * np.uint32(2654435761)
    return [constant(f"{kind}-", len(rows)), HEX[mixed >> 16], HEX[mixed & 0xFFFF]]


def digits(rng: np.random.Generator, count: int, below: int, width: int = 1) -> Column:
    return rng.integers(ord("0"), ord("0") + below, (count, width), dtype=np.uint8)


def lines(*cells: list[Column]) -> bytes:
    count = len(cells[0][0])
    pieces = [piece for cell in cells for piece in (*cell, constant(",", count))]
    return np.hstack([*pieces[:-1], constant("\n", count)]).tobytes()


def chunks(count: int) -> Iterator[NDArray[np.int64]]:
    for start in range(0, count, CHUNK):
        yield np.arange(start, min(start + CHUNK, count))


def generate(folder: Path, edges: int) -> None:
    rng = np.random.default_rng(0)
    sizes = {kind: max(int(edges * share), 1) for kind, share in NODES.items()}
    for kind, size in sizes.items():
        with (folder / f"{kind}.csv").open("wb") as file:
            file.write(b"id,score,y\n")
            for rows in chunks(size):
                score = [constant("0.", len(rows)), digits(rng, len(rows), 10, 4)]
                file.write(lines(ids(kind, rows), score, [digits(rng, len(rows), 5)]))
    for name, (source, destination, share) in EDGES.items():
        with (folder / f"{name}.csv").open("wb") as file:
            file.write(b"src,dst\n")
            for rows in chunks(round(edges * share)):
                src = rng.integers(sizes[source], size=len(rows))
                # Cubing gives a few destinations most of the edges.
                dst = (rng.random(len(rows)) ** 3 * sizes[destination]).astype(np.int64)
                file.write(lines(ids(source, src), ids(destination, dst)))


def measure(*command: str | Path) -> Usage:
    with trainers.PeakMemory() as peak:
        start, before = time.perf_counter(), sum(os.times()[2:4])
        output = trainers.call(*peak.launcher, *command)
        cpu = sum(os.times()[2:4]) - before
        return Usage(time.perf_counter() - start, cpu, round(peak.mib()), output)


def run(options: argparse.Namespace, edges: int) -> str:
    with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
        tables, store = Path(scratch, "tables"), Path(options.keep or scratch, f"{edges}.store")
        tables.mkdir()
        generate(tables, edges)
        done = measure(options.gnnc, "import", tables, "-o", store, "--memory", options.memory)
        for name, (_, _, share) in EDGES.items():
            if f" {round(edges * share)} edges\n" not in done.output:
                sys.exit(f"the store has the wrong number of {name}:\n{done.output}")
        opened = measure(options.gnnc, "import", store)
        text_gib = sum(file.stat().st_size for file in tables.iterdir()) / 2**30
        return (
            f"| {edges:,} | {text_gib:.2f} | {store.stat().st_size / 2**30:.2f} | {done.wall:.1f} "
            f"| {done.cpu:.1f} | {done.cpu / edges * 1e9:.0f} | {done.peak_mib} "
            f"| {opened.wall:.3f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--edges", type=int, nargs="+", default=[20_000_000, 200_000_000])
    parser.add_argument("--memory", default="4GiB", help="the import's budget")
    parser.add_argument("--gnnc", type=Path, default=trainers.GNNC)
    parser.add_argument("--scratch", type=Path, help="where the data goes")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the stores, as EDGES.store")
    options = parser.parse_args()
    rows = [run(options, edges) for edges in options.edges]
    print("| Edges | CSV, GiB | Store, GiB | Wall, s | CPU, s | ns an edge | Peak, MiB | Open, s |")
    print("|---|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
