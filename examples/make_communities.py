"""Writes a small graph of people in communities, as the tables that communities.gnn reads.

A person's own features say little about their community. Their friends' say much more.
"""

import argparse
import csv
import random
from collections.abc import Iterable, Sequence
from pathlib import Path

PEOPLE = 3000
COMMUNITIES = 5
FEATURES = 16
FRIENDS = 6


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    draw = random.Random(0)
    centres = [[draw.gauss(0, 0.3) for _ in range(FEATURES)] for _ in range(COMMUNITIES)]
    people, friendships = [], []
    for person in range(PEOPLE):
        community = person % COMMUNITIES
        split = draw.choices(["train", "val", "test"], [1, 1, 3])[0]
        features = [f"{draw.gauss(mean, 1):.3f}" for mean in centres[community]]
        people.append([person, community, split, *features])
        for _ in range(FRIENDS):
            among = range(community, PEOPLE, COMMUNITIES) if draw.random() < 0.6 else range(PEOPLE)
            friendships.append([person, draw.choice(among)])

    columns = ["id", "community", "split", *(f"x_{i}" for i in range(FEATURES))]
    write_table(folder / "person.csv", columns, people)
    write_table(folder / "knows.csv", ["src", "dst"], friendships)


if __name__ == "__main__":
    main()
