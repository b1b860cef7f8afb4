"""Writes the tables for an example that has no public dataset."""

import argparse
import array
import csv
import math
import random
import struct
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import shop


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def write_npy(path: Path, values: "array.array[float]", width: int) -> None:
    shape = (len(values) // width, width)
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()
    path.write_bytes(start + values.tobytes())


def communities(folder: Path, draw: random.Random) -> None:
    """A person's own features say little about their community. Their friends' say much more."""
    count, kinds, width, friends = 3000, 5, 16, 6
    centres = [[draw.gauss(0, 0.3) for _ in range(width)] for _ in range(kinds)]
    people, friendships = [], []
    for person in range(count):
        community = person % kinds
        split = draw.choices(["train", "val", "test"], [1, 1, 3])[0]
        features = [f"{draw.gauss(mean, 1):.3f}" for mean in centres[community]]
        people.append([person, community, split, *features])
        for _ in range(friends):
            among = range(community, count, kinds) if draw.random() < 0.6 else range(count)
            friendships.append([person, draw.choice(among)])
    columns = ["id", "community", "split", *(f"x_{i}" for i in range(width))]
    write_table(folder / "person.csv", columns, people)
    write_table(folder / "knows.csv", ["src", "dst"], friendships)


def fraud(folder: Path, draw: random.Random) -> None:
    """A fraud looks like any payment, but unlike those that its card has made before."""
    count, cards, shops, width = 20_000, 400, 100, 4
    habits = [[draw.gauss(0, 1) for _ in range(width)] for _ in range(cards)]
    payments, paid_by, paid_at = [], [], []
    for number in range(count):
        card, is_fraud = draw.randrange(cards), draw.random() < 0.02
        habit = draw.choice(habits) if is_fraud else habits[card]
        features = [f"{draw.gauss(mean, 0.2):.3f}" for mean in habit]
        split = ["train", "val", "test"][(number > 0.7 * count) + (number > 0.85 * count)]
        payments.append(
            [f"p{number}", 1_700_000_000 + 60 * number, int(is_fraud), split, *features]
        )
        paid_by.append([f"p{number}", f"c{card}"])
        paid_at.append([f"p{number}", f"s{draw.randrange(shops)}"])
    columns = ["id", "at", "fraud", "split", *(f"x_{i}" for i in range(width))]
    write_table(folder / "payment.csv", columns, payments)
    write_table(folder / "shop.csv", ["id", "kind"], ([f"s{i}", i % 8] for i in range(shops)))
    write_table(folder / "paid_by.csv", ["src", "dst"], paid_by)
    write_table(folder / "paid_at.csv", ["src", "dst"], paid_at)


def churn(folder: Path, draw: random.Random, customers: int = 20_000) -> None:
    """Two exports of a shop's database, in `first` and `later`."""
    simulated = shop.simulate(draw, customers)
    for name, today in (("first", shop.FIRST), ("later", shop.LATER)):
        (folder / name).mkdir(exist_ok=True)
        for table, rows in simulated.export(today).items():
            write_table(folder / name / f"{table}.csv", shop.HEADERS[table], rows)


def draw_split(draw: random.Random) -> str:
    return draw.choices(["train", "val", "test"], [8, 1, 1])[0]


def lightgcn(folder: Path, draw: random.Random) -> None:
    """Most of a user's purchases are among the items of their taste."""
    users, items, tastes, purchases = 2000, 1000, 25, 15
    rows = []
    for user in range(users):
        liked = range(user % tastes, items, tastes)
        bought = {
            draw.choice(liked if draw.random() < 0.8 else range(items)) for _ in range(purchases)
        }
        rows += [[f"u{user}", f"i{item}", draw_split(draw)] for item in sorted(bought)]
    write_table(folder / "buys.csv", ["src", "dst", "split"], rows)


def subgraphs_rgcn(folder: Path, draw: random.Random) -> None:
    """Relation r mostly joins items whose kinds, which their features hint at, are r apart."""
    graphs, nodes, edges, width, kinds = 300, 31_167, 191_860, 700, 6
    starts = [graph * nodes // graphs for graph in range(graphs + 1)]
    parts = [range(starts[graph], starts[graph + 1]) for graph in range(graphs)]
    features = array.array("f", bytes(4 * nodes * width))
    for node in range(nodes):
        for _ in range(20):
            among = range(node % kinds, width, kinds) if draw.random() < 0.5 else range(width)
            features[node * width + draw.choice(among)] = 1
    rows = []
    for edge in range(edges):
        part, relation = parts[edge % graphs], draw.randrange(3)
        source = draw.choice(part)
        partners = part[(source + relation - part.start) % kinds :: kinds]
        target = draw.choice(partners if draw.random() < 0.9 else part)
        rows.append([source, target, relation, draw_split(draw)])
    members = ([node, graph] for graph, part in enumerate(parts) for node in part)
    write_table(folder / "item.csv", ["id", "graph"], members)
    write_npy(folder / "item.x.npy", features, width)
    write_table(folder / "link.csv", ["src", "dst", "rel", "split"], rows)


def surface_point(shape: str, draw: random.Random) -> tuple[float, float, float]:
    """Every shape stands on the third axis, and reaches from -1 to 1 along it."""
    angle, height = draw.uniform(0, math.tau), draw.uniform(-1, 1)
    x, y = math.cos(angle), math.sin(angle)
    radius = {
        "sphere": math.sqrt(1 - height**2),
        "tube": 0.8,
        "box": 0.7 / max(abs(x), abs(y)),
        "cone": 0.6 * (1 - height),
    }[shape]
    return radius * x, radius * y, height


def shapes_dgcnn(folder: Path, draw: random.Random) -> None:
    """Points on four surfaces, each stretched and turned about its axis at random."""
    shapes, points = [], []
    for cloud in range(400):
        shape = draw.choice(["sphere", "tube", "box", "cone"])
        shapes.append([cloud, shape, draw_split(draw)])
        turn, stretch = draw.uniform(0, math.tau), [draw.uniform(0.8, 1.2) for _ in range(3)]
        cos, sin = math.cos(turn), math.sin(turn)
        for _ in range(128):
            x, y, z = (by * at for by, at in zip(stretch, surface_point(shape, draw)))
            pos = (cos * x - sin * y, sin * x + cos * y, z)
            points.append([cloud, *(f"{draw.gauss(at, 0.02):.3f}" for at in pos)])
    write_table(folder / "cloud.csv", ["id", "shape", "split"], shapes)
    write_table(folder / "point.csv", ["graph", "pos_0", "pos_1", "pos_2"], points)


def main() -> None:
    makers: dict[str, Callable[[Path, random.Random], None]] = {
        maker.__name__: maker
        for maker in (churn, communities, fraud, lightgcn, shapes_dgcnn, subgraphs_rgcn)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=list(makers))
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    makers[args.example](args.folder, random.Random(0))


if __name__ == "__main__":
    main()
